// Works the pool from several threads, with nesting, failures and changing limits. For
// ThreadSanitizer.
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Counts the most of its kind that have lived at once.
class Counted {
 public:
  Counted(std::atomic<int>& alive, std::atomic<int>& most) : alive_(alive) {
    const int now = ++alive_;
    for (int seen = most; seen < now && !most.compare_exchange_weak(seen, now);) continue;
  }
  ~Counted() { --alive_; }

 private:
  std::atomic<int>& alive_;
};

bool nested_sum_is_right(Index size) {
  const auto sum_chunk = [](Range chunk) {
    std::vector<Index> values(chunk.size());
    parallel_for(chunk.size(), [&](Index i) { values[i] = chunk.begin + i; });
    Index sum = 0;
    for (const Index value : values) sum += value;
    return sum;
  };
  return reduce_chunks({size, 7}, sum_chunk, [](Index& sum, Index part) { sum += part; }) ==
         size * (size - 1) / 2;
}

std::string tree_of(Index first, Index count) {
  if (count == 1) return std::to_string(first);
  const auto half = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(count - 1)));
  return "(" + tree_of(first, half) + " " + tree_of(first + half, count - half) + ")";
}

bool merges_follow_the_tree(Index count) {
  return tree_of(0, count) ==
         reduce_chunks(
             {count, 1}, [](Range chunk) { return std::to_string(chunk.begin); },
             [](std::string& all, const std::string& part) { all = "(" + all + " " + part + ")"; });
}

// The other tasks end only by noticing the failure, from inside jobs of their own.
bool a_failure_stops_the_rest() {
  try {
    parallel_for(50, [](Index i) {
      parallel_for(3, [i](Index k) {
        if (i == 0 && k == 0) throw std::runtime_error("on purpose");
        for (;; std::this_thread::yield()) check_interrupt();
      });
    });
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

bool a_failed_merge_reaches_the_caller(Index count) {
  try {
    reduce_chunks(
        {count, 1}, [](Range chunk) { return chunk.begin; },
        [count](Index& /*all*/, Index part) {
          if (part == count / 2) throw std::runtime_error("on purpose");
        });
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

bool the_log_is_complete() {
  start_task_log();
  merges_follow_the_tree(5);
  // A job, five tasks and four merges, each with its end, and the log's own.
  return take_task_log().size() == 21 && take_task_log().empty();
}

bool round_is_right(Index round) {
  set_thread_count(1 + round % 5);
  return nested_sum_is_right(100 + round) && merges_follow_the_tree(1 + round % 70) &&
         a_failure_stops_the_rest() && a_failed_merge_reaches_the_caller(2 + round % 30) &&
         the_log_is_complete();
}

// Two tasks begin jobs whose tasks end only once `threads` threads are in them.
bool inner_jobs_use_exactly(int threads) {
  set_thread_count(threads);
  std::atomic<int> alive{0};
  std::atomic<int> most{0};
  parallel_for(2, [&](Index) {
    parallel_for(40, [&](Index) {
      const Counted counted(alive, most);
      while (most < threads) std::this_thread::yield();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    });
  });
  return most == threads;
}

// The first chunk outlasts all the others.
bool few_parts_wait() {
  constexpr int kLevels = 10;
  set_thread_count(2);
  std::atomic<int> alive{0};
  std::atomic<int> most{0};
  std::atomic<int> begun{0};
  const auto compute = [&](Range chunk) {
    ++begun;
    while (chunk.begin == 0 && begun < 1 << kLevels) std::this_thread::yield();
    return std::make_unique<Counted>(alive, most);
  };
  reduce_chunks({1 << kLevels, 1}, compute, [](auto& /*all*/, const auto& /*part*/) {});
  return most <= 2 * kLevels && alive == 0;
}

}  // namespace
}  // namespace fastfit

int main() {
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 500; ++round) wrong += !fastfit::round_is_right(round);
      });
    }
  }
  for (const int threads : {2, 7, 32, 3}) wrong += !fastfit::inner_jobs_use_exactly(threads);
  wrong += !fastfit::few_parts_wait();
  std::printf("pool: %d checks wrong\n", wrong.load());
  return wrong > 0;
}
