// Works the pool from several threads, with nesting, failures and changing limits. For
// ThreadSanitizer.
#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

bool round_is_right(Index round) {
  set_thread_count(1 + round % 5);
  const Index size = 100 + round;
  const auto sum_chunk = [](Range chunk) {
    std::vector<Index> values(chunk.size());
    parallel_for(chunk.size(), [&](Index i) { values[i] = chunk.begin + i; });
    Index sum = 0;
    for (const Index value : values) sum += value;
    return sum;
  };
  const Index total =
      reduce_chunks({size, 7}, sum_chunk, [](Index& sum, Index part) { sum += part; });
  try {
    parallel_for(50, [&](Index i) {
      if (i % 20 == round % 20) throw std::runtime_error("on purpose");
    });
  } catch (const std::runtime_error&) {
    return total == size * (size - 1) / 2;
  }
  return false;
}

}  // namespace
}  // namespace fastfit

int main() {
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> callers(3);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 1000; ++round) wrong += !fastfit::round_is_right(round);
      });
    }
  }
  std::printf("pool: %d of 3000 rounds wrong\n", wrong.load());
  return wrong > 0;
}
