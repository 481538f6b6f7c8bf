// Lets the host, or a failure on another thread, stop long work.
#pragma once

namespace fastfit {

// While it lives, check_interrupt() on this thread calls `poll` now and then. `poll` throws to
// stop. Null suspends the polls of an outer scope.
class InterruptScope {
 public:
  using Poll = void (*)();

  explicit InterruptScope(Poll poll);
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  Poll outer_;
};

// Costs one clock read. Call it between steps of any loop that can run for long. It also throws in
// a task of the pool whose result is no longer wanted.
void check_interrupt();

}  // namespace fastfit
