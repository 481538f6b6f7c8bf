#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// Waking a sleeping thread takes some 50 µs, as long as a pass over a small X. Spinning for a few
// times that bridges the serial step between two passes of a solver.
constexpr auto kSpinTime = std::chrono::microseconds(200);

class Job {
 public:
  Job(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  // Runs `step`, and keeps the first exception of any thread for the caller.
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void drain() {
    attempt([this] {
      for (Index i = next_++; i < count_ && !failed_; i = next_++) {
        task_(i);
        check_interrupt();
      }
    });
  }

  bool failed() const { return failed_; }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const Index count_;
  const std::function<void(Index)>& task_;
  std::atomic<Index> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

thread_local const Job* worker_job = nullptr;

// A worker's interrupt check: it leaves a long task once another thread has failed.
void leave_failed_job() {
  if (worker_job->failed()) throw std::exception();
}

class Pool {
 public:
  // Returns false, having done nothing, if the pool is taken.
  bool run(Job& job, int helpers) {
    if (taken_.exchange(true)) return false;
    spawn(helpers);
    publish(&job, helpers);
    wake_.notify_all();
    job.drain();
    publish(nullptr, 0);
    while (working_ > 0) {
      job.attempt(check_interrupt);
      std::this_thread::yield();
    }
    taken_ = false;
    return true;
  }

 private:
  void spawn(int helpers) {
    try {
      for (; spawned_ < helpers; ++spawned_) std::thread(&Pool::work, this, spawned_).detach();
    } catch (const std::exception&) {
      return;  // The system has no more threads to give; those we have do the work.
    }
  }

  void publish(Job* job, int helpers) {
    const std::scoped_lock lock(mutex_);
    job_ = job;
    helpers_ = helpers;
    if (job != nullptr) ++generation_;
  }

  void work(int id) {
    std::uint64_t seen = 0;
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return generation_ != seen && id < helpers_; });
      seen = generation_;
      Job* job = job_;
      ++working_;
      lock.unlock();
      {
        worker_job = job;
        const InterruptScope scope(leave_failed_job);
        job->drain();
      }
      --working_;
      const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      while (generation_ == seen && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      }
    }
  }

  std::atomic<bool> taken_{false};
  int spawned_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  Job* job_ = nullptr;
  int helpers_ = 0;
  std::atomic<std::uint64_t> generation_{0};
  std::atomic<int> working_{0};
};

// Pools are never destroyed: workers sleep in one until the process ends, and a forked child
// inherits one whose threads are gone and whose lock may be held.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

std::atomic<int> thread_limit{0};
thread_local bool works_alone = false;

int available_cpus() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int thread_count() {
  const int limit = thread_limit;
  return limit > 0 ? limit : available_cpus();
}

void set_thread_count(int count) {
  thread_limit = count;
}

bool work_alone(bool alone) {
  return std::exchange(works_alone, alone);
}

void parallel_for(Index count, const std::function<void(Index)>& task) {
  Job job(count, task);
  const int helpers =
      count > 1 && !works_alone ? static_cast<int>(std::min<Index>(thread_count(), count)) - 1 : 0;
  if (helpers == 0 || !pool->run(job, helpers)) job.drain();
  job.rethrow();
}

}  // namespace fastfit
