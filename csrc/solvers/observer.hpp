// Lets the host follow a fit. It has no effect on the result.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

namespace fastfit {

enum class FitEvent : std::uint8_t { iteration_done, alpha_done };

// While it lives, notify() on this thread calls `observe`, which may throw to stop the fit.
class FitObserver {
 public:
  explicit FitObserver(std::function<void(FitEvent)> observe)
      : observe_(std::move(observe)), outer_(std::exchange(current_, this)) {}
  ~FitObserver() { current_ = outer_; }
  FitObserver(const FitObserver&) = delete;
  FitObserver& operator=(const FitObserver&) = delete;

  static void notify(FitEvent event) {
    if (current_ != nullptr) current_->observe_(event);
  }

 private:
  static inline thread_local const FitObserver* current_ = nullptr;
  std::function<void(FitEvent)> observe_;
  const FitObserver* outer_;
};

}  // namespace fastfit
