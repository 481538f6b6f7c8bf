#include "bindings/gil.hpp"

#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "runtime/interrupt.hpp"
#include "runtime/task_log.hpp"

namespace fastfit {
namespace {

thread_local PyThreadState* saved_state = nullptr;

void release() {
  saved_state = PyEval_SaveThread();
}

// At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
// which aborts in C++ frames. Such a thread waits here instead, as it does from 3.14 on.
template <class Call>
void wait_if_ended(const Call& call) {
  try {
    call();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void acquire() {
  wait_if_ended([] { PyEval_RestoreThread(saved_state); });
}

void run_between(void (*enter)(), const std::function<void()>& work, void (*leave)()) {
  std::exception_ptr error;
  enter();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  leave();
  if (error) std::rethrow_exception(error);
}

// PyGILState_Ensure() would make a worker's state, under a lock of Python's own but not the GIL.
// Python 3.11 hangs in a child that is forked while that lock is held, so forks wait for this.
std::mutex making_state;

#ifndef _WIN32
const int kForksWait = pthread_atfork([] { making_state.lock(); }, [] { making_state.unlock(); },
                                      [] { making_state.unlock(); });
#endif

void give_thread_a_state() {
  if (!Py_IsInitialized() || PyGILState_GetThisThreadState() != nullptr) return;
  const std::scoped_lock lock(making_state);
  PyThreadState_New(PyInterpreterState_Main());
}

void poll_signals() {
  run_with_gil([] {
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  });
}

}  // namespace

void run_without_gil(const std::function<void()>& work) {
  const InterruptScope scope(poll_signals);
  const LoggedScope logged(Mark::without_gil, 0);
  run_between(release, work, acquire);
}

void run_with_gil(const std::function<void()>& work) {
  const InterruptScope no_polls(nullptr);  // A poll would wait for the lock that this thread holds.
  const LoggedScope logged(Mark::with_gil, 0);
  if (saved_state == nullptr) {
    give_thread_a_state();
    saved_state = PyGILState_GetThisThreadState();
  }
  run_between(acquire, work, release);
}

void call_from_task(pybind11::handle function, Index number) {
  const InterruptScope no_polls(nullptr);
  const LoggedScope logged(Mark::with_gil, 0);
  give_thread_a_state();
  PyGILState_STATE state{};
  PyObject* result = nullptr;
  wait_if_ended([&] {
    state = PyGILState_Ensure();
    result = PyObject_CallFunction(function.ptr(), "n", static_cast<Py_ssize_t>(number));
  });
  const std::exception_ptr error =
      result == nullptr ? std::make_exception_ptr(pybind11::error_already_set()) : nullptr;
  Py_XDECREF(result);
  PyGILState_Release(state);
  if (error) std::rethrow_exception(error);
}

}  // namespace fastfit
