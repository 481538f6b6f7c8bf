#include <pybind11/pybind11.h>

#include <algorithm>

#include "bindings/gil.hpp"
#include "runtime/blas.hpp"
#include "runtime/errors.hpp"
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
    const py::dict addresses = py::module_::import("fastfit._runtime").attr("blas_addresses")();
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

}  // namespace

void bind_runtime(py::module_& module) {
  set_blas_loader(load_blas);
  py::register_exception<NonFinite>(module, "NonFiniteError", PyExc_ValueError);
  py::register_exception<TooLarge>(module, "TooLargeError", PyExc_MemoryError);

  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("work_alone", work_alone);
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
