#include "bindings/gil.hpp"

#include <chrono>
#include <exception>
#include <thread>

#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

thread_local PyThreadState* saved_state = nullptr;

void release() {
  saved_state = PyEval_SaveThread();
}

// At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
// which aborts in C++ frames. Such a thread waits here instead, as it does from 3.14 on.
void acquire() {
  try {
    PyEval_RestoreThread(saved_state);
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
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

void poll_signals() {
  run_with_gil([] {
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
  });
}

}  // namespace

void run_without_gil(const std::function<void()>& work) {
  const InterruptScope scope(poll_signals);
  run_between(release, work, acquire);
}

void run_with_gil(const std::function<void()>& work) {
  run_between(acquire, work, release);
}

}  // namespace fastfit
