// The tasks of one parallel_for(), which any number of threads take in order.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <functional>

#include "runtime/index.hpp"

namespace fastfit {

class Job {
 public:
  Job(Index count, const std::function<void(Index)>& task) : count_(count), task_(task) {}

  // That of the task which this thread is in, or null.
  static const Job* current();

  // Runs up to `most` of the tasks that no thread has taken.
  void run_tasks(Index most);

  // Runs `step`, and keeps the first exception of any thread for rethrow().
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

  Index count() const { return count_; }
  Index tasks_left() const { return failed_ ? 0 : std::max<Index>(count_ - next_, 0); }
  bool is_nested() const { return outer_ != nullptr; }

  // Whether a task of `other` began this job, at any depth.
  bool is_inside(const Job& other) const;

  // Whether this job has failed, or one that it is inside.
  bool is_abandoned() const;

  std::atomic<int> helpers{0};  // The threads in run_tasks(), beside the one that owns the job.

 private:
  const Index count_;
  const std::function<void(Index)>& task_;
  const Job* const outer_ = current();
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  alignas(64) std::atomic<Index> next_{0};  // Every task writes it, and reads the members above.
};

}  // namespace fastfit
