#include "runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

#include "runtime/interrupt.hpp"
#include "runtime/job.hpp"
#include "runtime/task_log.hpp"

namespace fastfit {
namespace {

using Clock = std::chrono::steady_clock;

// Waking a sleeping thread takes some 50 µs, as long as a pass over a small X. Spinning for a few
// times that bridges the serial step between two passes of a solver.
constexpr auto kSpinTime = std::chrono::microseconds(200);

// An owner that has had nothing to do for this long looks again at intervals, which add 1% at most.
constexpr auto kLongWait = std::chrono::milliseconds(20);
constexpr auto kLookInterval = std::chrono::microseconds(100);

class Pool {
 public:
  // Returns when all of the job's tasks have ended.
  void run(Job& job, int threads) {
    open(job, threads);
    job.run_tasks(job.count());
    close(job);
    wait_for_helpers(job);
    if (!job.is_nested()) leave();
  }

 private:
  // It is held for a few instructions, by many threads at once. Those that slept on it would wake
  // one after another.
  std::unique_lock<std::mutex> take_lock() {
    while (!mutex_.try_lock()) std::this_thread::yield();
    return {mutex_, std::adopt_lock};
  }

  void open(Job& job, int threads) {
    auto lock = take_lock();
    open_.push_back(&job);
    ++changes_;
    limit_ = threads;
    if (!job.is_nested()) ++busy_;
    Index tasks = 0;
    for (const Job* other : open_) tasks += other->tasks_left();
    const auto wanted = static_cast<int>(std::min<Index>(tasks - 1, limit_ - busy_));
    spawn(wanted);
    const int to_wake = wanted - spinning_;
    const bool wake_all = to_wake >= idle_ - spinning_;
    lock.unlock();
    if (to_wake > 0 && wake_all) return wake_.notify_all();
    for (int k = 0; k < to_wake; ++k) wake_.notify_one();
  }

  void spawn(int wanted) {
    try {
      for (; idle_ < wanted; ++idle_) std::thread(&Pool::work, this).detach();
    } catch (const std::exception&) {
      return;  // The system has no more threads to give; those we have do the work.
    }
  }

  void close(Job& job) {
    const auto lock = take_lock();
    std::erase(open_, &job);
  }

  // A caller's share of the limit passes to a worker, if another caller has tasks left.
  void leave() {
    const auto lock = take_lock();
    --busy_;
    if (open_.empty()) return;
    ++changes_;
    wake_.notify_one();
  }

  // Joins the oldest job that has tasks left, which is the outermost. Needs the lock.
  Job* join(const Job* inside) {
    for (Job* job : open_) {
      if (job->tasks_left() == 0 || (inside != nullptr && !job->is_inside(*inside))) continue;
      ++job->helpers;
      return job;
    }
    return nullptr;
  }

  // Meanwhile the owner helps with the jobs that its own tasks have begun. Any other task could
  // keep it for long, or need a lock that it holds.
  void wait_for_helpers(Job& job) {
    std::uint64_t seen = 0;
    auto idle_since = Clock::now();
    while (job.helpers > 0) {
      job.attempt(check_interrupt);
      if (const std::uint64_t changes = changes_; changes != seen) {
        if (help_inside(job)) {
          idle_since = Clock::now();
        } else {
          seen = changes;
        }
      } else if (Clock::now() < idle_since + kLongWait) {
        std::this_thread::yield();
      } else {
        std::this_thread::sleep_for(kLookInterval);
      }
    }
  }

  // One task, with no poll of the host: the inner job's owner may hold the host's lock.
  bool help_inside(const Job& job) {
    auto lock = take_lock();
    Job* inner = join(&job);
    lock.unlock();
    if (inner == nullptr) return false;
    const InterruptScope no_polls(nullptr);
    inner->run_tasks(1);
    --inner->helpers;
    return true;
  }

  void work() {
    auto lock = take_lock();
    auto deadline = Clock::now();
    for (;;) {
      if (Job* job = busy_ < limit_ ? join(nullptr) : nullptr) {
        ++busy_;
        --idle_;
        lock.unlock();
        job->run_tasks(job->count());
        lock = take_lock();
        --busy_;
        ++idle_;
        --job->helpers;  // Only now, or the owner's next job could find no idle worker and add one.
        deadline = Clock::now() + kSpinTime;
      } else if (Clock::now() < deadline) {
        const std::uint64_t seen = changes_;
        ++spinning_;
        lock.unlock();
        while (changes_ == seen && Clock::now() < deadline) std::this_thread::yield();
        lock = take_lock();
        --spinning_;
      } else {
        wake_.wait(lock);
        // One that wakes too late for a short job is in time for the next.
        if (busy_ < limit_) deadline = Clock::now() + kSpinTime;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Job*> open_;
  int limit_ = 0;                                      // For busy_.
  int busy_ = 0;                                       // Callers, and workers in a job.
  int idle_ = 0;                                       // The other workers.
  int spinning_ = 0;                                   // Those of them that need no waking.
  alignas(64) std::atomic<std::uint64_t> changes_{0};  // Counts the reasons to look for a job.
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
  const LoggedScope logged(Mark::job, count);
  Job job(count, task);
  const int threads = count > 1 && !works_alone && !is_logging_tasks() ? thread_count() : 1;
  if (threads > 1) {
    pool->run(job, threads);
  } else {
    job.run_tasks(count);
  }
  job.rethrow();
}

}  // namespace fastfit
