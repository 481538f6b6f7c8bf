#include "runtime/task_log.hpp"

#include <chrono>
#include <memory>
#include <utility>

namespace fastfit {
namespace {

using Clock = std::chrono::steady_clock;

thread_local std::vector<LogEntry>* entries = nullptr;
thread_local Clock::time_point start;

void add_entry(Mark mark, Index number) {
  entries->push_back({mark, number, std::chrono::duration<double>(Clock::now() - start).count()});
}

}  // namespace

void start_task_log() {
  take_task_log();
  entries = new std::vector<LogEntry>;
  entries->reserve(1 << 20);  // Growing would count as part of a task.
  start = Clock::now();
}

std::vector<LogEntry> take_task_log() {
  if (entries == nullptr) return {};
  add_entry(Mark::end, 0);
  const std::unique_ptr<std::vector<LogEntry>> taken(std::exchange(entries, nullptr));
  return std::move(*taken);
}

bool is_logging_tasks() {
  return entries != nullptr;
}

LoggedScope::LoggedScope(Mark mark, Index number) {
  if (entries != nullptr) add_entry(mark, number);
}

LoggedScope::~LoggedScope() {
  if (entries != nullptr) add_entry(Mark::end, 0);
}

}  // namespace fastfit
