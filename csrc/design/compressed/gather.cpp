#include "design/compressed/gather.hpp"

#include <algorithm>
#include <ranges>

namespace fastfit {
namespace {

// In nanoseconds. Passes follow each other while the workers still spin, so tasks may be short.
constexpr double kLeastTaskTime = 30'000;
constexpr double kMostTasks = 256;

Index count_tasks(double time) {
  return static_cast<Index>(std::clamp(time / kLeastTaskTime, 1.0, kMostTasks));
}

}  // namespace

Gather::Gather(CompressedLines lines, Index width)
    : lines_(lines),
      width_(width),
      block_lines_(std::clamp<Index>(padded(1024 / width), kStrip, 512)),
      cuts_{0} {
  const auto time_before = [&](Index line) {
    return (0.7 + 0.1 * width) * (lines.starts[line] - lines.starts[0]) + (2.0 + width) * line;
  };
  const double time = time_before(lines.count);
  const Index tasks = count_tasks(time);
  const auto all = std::views::iota(Index{0}, lines.count + 1);
  for (Index task = 1; task < tasks; ++task) {
    const Index cut = *std::ranges::partition_point(
        all, [&](Index line) { return time_before(line) < time * task / tasks; });
    if (cut > cuts_.back() && cut < lines.count) cuts_.push_back(cut);
  }
  cuts_.push_back(lines.count);
}

CompressedLines Gather::part(Range lines) const {
  CompressedLines some = lines_;
  some.starts += lines.begin;
  some.count = lines.size();
  if (some.line_shift) some.line_shift += lines.begin;
  return some;
}

void Gather::multiply(Range lines, const double* table, double* out) const {
  kernels().gather_lines(part(lines), table, width_, out);
}

void Gather::multiply_squares(Range lines, const double* table, double* out) const {
  CompressedLines squares = part(lines);
  squares.squared = true;
  kernels().gather_lines(squares, table, width_, out);
}

Gather::Totals Gather::sum(const Needs& needs, const Visit& visit) const {
  return sum_tasks(cuts_, needs, visit);
}

std::vector<Range> Gather::blocks() const {
  std::vector<Range> all;
  for (Index task = 0; task + 1 < std::ssize(cuts_); ++task) {
    for_each_block({cuts_[task], cuts_[task + 1]}, block_lines_,
                   [&](Range lines) { all.push_back(lines); });
  }
  return all;
}

Gather::Totals Gather::sum_evenly(const Needs& needs, const Visit& visit) const {
  const Index tasks = std::min(count_tasks(needs.value_time * width_ * count()), count());
  std::vector<Index> cuts(tasks + 1);
  for (Index task = 0; task <= tasks; ++task) cuts[task] = count() * task / tasks;
  return sum_tasks(cuts, needs, visit);
}

Gather::Totals Gather::sum_tasks(std::span<const Index> cuts, const Needs& needs,
                                 const Visit& visit) const {
  const Index tasks = std::ssize(cuts) - 1;
  Matrix parts(padded(needs.sums + 1), tasks);  // No two share a cache line.
  parallel_for(tasks, [&](Index task) {
    Buffer<double> scratch(needs.scratch_tables * block_lines_ * width_);
    for_each_block({cuts[task], cuts[task + 1]}, block_lines_, [&](Range lines) {
      visit({lines, &parts(0, task), parts(needs.sums, task), scratch.data()});
    });
  });
  Totals totals{Vector(needs.sums)};
  for (Index task = 0; task < tasks; ++task) {
    axpy(1, parts.column(task).first(needs.sums), totals.sums);
    totals.largest = std::max(totals.largest, parts(needs.sums, task));
  }
  return totals;
}

}  // namespace fastfit
