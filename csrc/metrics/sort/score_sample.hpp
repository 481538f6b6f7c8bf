// What a sample suggests about the scores. It only chooses a method, and never decides an answer.
#pragma once

#include <cstdint>
#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

struct ScoreSample {
  // Ascending, and with kTopBit among them: the least rank of each bucket but the first. Buckets
  // are of about equal size, except that a score that fills more than one has one to itself.
  std::vector<std::uint64_t> splitters;
  Index distinct;      // An estimate of the number of distinct scores.
  bool rises = false;  // Whether each sampled score is at least the one before.
  bool falls = false;
};

// Few rows are not sampled: they count as distinct and in no order. Throws NonFinite on a NaN.
ScoreSample sample_scores(const Column& scores);

}  // namespace fastfit
