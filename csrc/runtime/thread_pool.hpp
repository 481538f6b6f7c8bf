// The process's one thread pool.
#pragma once

#include <functional>

#include "runtime/index.hpp"

namespace fastfit {

// The limit that was set or, without one, the number of CPUs this process may run on.
int thread_count();

// Zero removes the limit.
void set_thread_count(int count);

// Sets whether the calling thread does all its tasks itself, and returns the last setting.
bool work_alone(bool alone);

// Calls task(0) … task(count − 1), each once, on the caller and the pool's workers. The first
// exception stops the rest and reaches the caller. A task may call this too, and so may other
// threads: all their tasks share the workers.
void parallel_for(Index count, const std::function<void(Index)>& task);

}  // namespace fastfit
