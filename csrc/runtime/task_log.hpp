// When each job, task and merge of a thread began and ended, for benchmarks/test_cores.py.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

enum class Mark : std::uint8_t { job, task, merge, with_gil, without_gil, end };

struct LogEntry {
  Mark mark;
  Index number;    // A job's count of tasks, a task's number, or the first chunk that is merged in.
  double seconds;  // Since the start of the log, whose own end is the last entry.
};

// Until the log is taken, this thread does all its tasks itself, so that none slows another.
void start_task_log();
std::vector<LogEntry> take_task_log();
bool is_logging_tasks();

// Logs its own beginning and end, if this thread keeps a log.
class LoggedScope {
 public:
  LoggedScope(Mark mark, Index number);
  ~LoggedScope();
  LoggedScope(const LoggedScope&) = delete;
  LoggedScope& operator=(const LoggedScope&) = delete;
};

}  // namespace fastfit
