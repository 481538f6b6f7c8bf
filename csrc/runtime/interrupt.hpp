// Lets the host stop long work.
#pragma once

namespace fastfit {

// While it lives, check_interrupt() on this thread calls `poll` now and then. `poll` throws to
// stop.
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

// Costs one clock read. Call it between steps of any loop that can run for long.
void check_interrupt();

}  // namespace fastfit
