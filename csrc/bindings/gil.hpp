// Runs core code without Python's lock, and lets it call back.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>

#include "runtime/index.hpp"

namespace fastfit {

// Releases the GIL around `work`, which Ctrl-C can stop.
void run_without_gil(const std::function<void()>& work);

// Takes the GIL around `work`, on a thread that is inside run_without_gil() or on a worker.
void run_with_gil(const std::function<void()>& work);

// Calls function(number) with the GIL, on any thread that does not hold it.
void call_from_task(pybind11::handle function, Index number);

template <class Work>
auto without_gil(const Work& work) {
  decltype(work()) result{};
  run_without_gil([&] { result = work(); });
  return result;
}

}  // namespace fastfit
