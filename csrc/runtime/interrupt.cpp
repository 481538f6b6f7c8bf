#include "runtime/interrupt.hpp"

#include <chrono>
#include <exception>

#include "runtime/job.hpp"

namespace fastfit {
namespace {

using Clock = std::chrono::steady_clock;

// A poll can wait 5 ms for Python's lock, so this costs a busy program 5% at most.
constexpr auto kPollInterval = std::chrono::milliseconds(100);

thread_local InterruptScope::Poll current_poll = nullptr;
thread_local Clock::time_point next_poll;

}  // namespace

InterruptScope::InterruptScope(Poll poll) : outer_(current_poll) {
  current_poll = poll;
  if (poll != nullptr) next_poll = Clock::now() + kPollInterval;
}

InterruptScope::~InterruptScope() {
  current_poll = outer_;
}

void check_interrupt() {
  // The job that failed already holds the exception that its caller will get.
  if (const Job* job = Job::current(); job != nullptr && job->is_abandoned())
    throw std::exception();
  if (current_poll == nullptr || Clock::now() < next_poll) return;
  current_poll();
  next_poll = Clock::now() + kPollInterval;
}

}  // namespace fastfit
