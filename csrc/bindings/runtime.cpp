#include <pybind11/pybind11.h>

#include <algorithm>

#include "bindings/gil.hpp"
#include "runtime/blas.hpp"
#include "runtime/errors.hpp"
#include "runtime/task_log.hpp"
#include "runtime/thread_pool.hpp"
#include "simd/kernels.hpp"

// threadpoolctl finds these by name.
extern "C" PYBIND11_EXPORT int fastfit_get_num_threads() {
  return fastfit::thread_count();
}
extern "C" PYBIND11_EXPORT void fastfit_set_num_threads(int count) {
  fastfit::set_thread_count(count);
}

namespace fastfit {
namespace {

namespace py = pybind11;

Blas load_blas() {
  Blas table{};
  run_with_gil([&] {
    const py::dict addresses =
        py::module_::import("fastfit._common.runtime").attr("blas_addresses")();
    const auto fill = [&]<class Routine>(Routine& routine, const char* name) {
      routine = reinterpret_cast<Routine>(PyLong_AsVoidPtr(addresses[name].ptr()));
    };
    fill(table.dsyrk, "dsyrk");
    fill(table.dgemm, "dgemm");
    fill(table.dtrsm, "dtrsm");
    fill(table.dpotrf, "dpotrf");
    fill(table.dgesdd, "dgesdd");
    fill(table.dsyevd, "dsyevd");
  });
  return table;
}

void run_python_tasks(Index count, const py::function& task) {
  run_without_gil(
      [&] { parallel_for(count, [&](Index number) { call_from_task(task, number); }); });
}

py::list task_log_entries() {
  const char* const names[] = {"job", "task", "merge", "with_gil", "without_gil", "end"};
  py::list entries;
  for (const auto& [mark, number, seconds] : take_task_log())
    entries.append(py::make_tuple(names[static_cast<int>(mark)], number, seconds));
  return entries;
}

}  // namespace

void bind_runtime(py::module_& module) {
  set_blas_loader(load_blas);
  py::register_exception<NonFinite>(module, "NonFiniteError", PyExc_ValueError);
  py::register_exception<TooLarge>(module, "TooLargeError", PyExc_MemoryError);

  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("work_alone", work_alone);
  module.def("run_tasks", run_python_tasks);
  module.def("start_task_log", start_task_log);
  module.def("take_task_log", task_log_entries);
  module.def("best_instruction_set", [] { return static_cast<int>(best_instruction_set()); });
  module.def("instruction_set", [] { return static_cast<int>(kernels().instruction_set); });
  module.def("select_kernels",
             [](int cap) { select_kernels(InstructionSet(std::clamp(cap, 0, 2))); });
#ifdef __clang__
  module.attr("compiler") = "Clang " __clang_version__;
#else
  module.attr("compiler") = "GCC " __VERSION__;
#endif
}

}  // namespace fastfit
