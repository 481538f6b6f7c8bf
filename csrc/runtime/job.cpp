#include "runtime/job.hpp"

#include <utility>

#include "runtime/interrupt.hpp"
#include "runtime/task_log.hpp"

namespace fastfit {
namespace {

thread_local const Job* current_job = nullptr;

}  // namespace

const Job* Job::current() {
  return current_job;
}

void Job::run_tasks(Index most) {
  const Job* before = std::exchange(current_job, this);
  attempt([&] {
    for (Index done = 0; done < most && !failed_; ++done) {
      const Index number = next_++;
      if (number >= count_) break;
      const LoggedScope logged(Mark::task, number);
      task_(number);
      check_interrupt();
    }
  });
  current_job = before;
}

bool Job::is_inside(const Job& other) const {
  return outer_ != nullptr && (outer_ == &other || outer_->is_inside(other));
}

bool Job::is_abandoned() const {
  return failed_ || (outer_ != nullptr && outer_->is_abandoned());
}

}  // namespace fastfit
