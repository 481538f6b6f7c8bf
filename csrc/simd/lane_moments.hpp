// Chan's merge of moments, lane by lane. Nothing is ever subtracted, so a row that is left out
// leaves no rounding error behind.
#pragma once

#include "simd/lane_numbers.hpp"

namespace fastfit {
namespace {

// With kIsRow, b is one row, and has no factors.
template <Index kParts, bool kIsRow>
void merge_lanes_as(LaneShape shape, ScaledLanes a, ScaledLanes b, double* out, Index lane) {
  using E = Entries<kParts>;
  using Number = E::Number;
  const double* from_a = a.moments + lane;
  const double* from_b = b.moments + lane;
  out += lane;
  const Number zero{};
  const Number factor_a = E::of(load(a.factors + lane));
  const Number factor_b = kIsRow ? zero : E::of(load(b.factors + lane));
  const auto of_b = [&](Index row_entry, Index moment_entry) {
    return kIsRow ? E::of(Plain::get(from_b, row_entry)) : E::get(from_b, moment_entry);
  };

  const Number weight_a = E::get(from_a, kLaneWeight) * factor_a;
  const Number weight_b = kIsRow ? of_b(kRowWeight, 0) : E::get(from_b, kLaneWeight) * factor_b;
  const Number weight = weight_a + weight_b;
  E::put(out, kLaneWeight, weight);
  E::put(out, kLaneRows, E::get(from_a, kLaneRows) + of_b(kRowCount, kLaneRows));

  // The mean moves from the heavier side's, so that the step's rounding is small beside the spread.
  const Mask from_later = rounded(weight_b) > rounded(weight_a);
  const Number share = choose(from_later, weight_a, weight_b) /
                       choose(rounded(weight) > 0, weight, E::of(broadcast(1)));
  const Number step = choose(from_later, -share, share);
  Number gaps[kMostLaneFeatures + 1];
  for (Index j = 0; j < shape.width; ++j) {
    const Index at = kLaneMeans + j;
    const Index rest_at = at + shape.width;
    const Number mean_b = of_b(kRowValues + j, at);
    if (!shape.centre) {
      gaps[j] = mean_b;
      continue;
    }
    const Number mean_a = E::get(from_a, at);
    const Number rest_a = E::get(from_a, rest_at);
    const Number rest_b = kIsRow ? zero : E::get(from_b, rest_at);
    gaps[j] = (mean_b - mean_a) + (rest_b - rest_a);
    const Number base = choose(from_later, mean_b, mean_a);
    const Number rest = fma(gaps[j], step, choose(from_later, rest_b, rest_a));
    const Number mean = base + rest;
    E::put(out, at, mean);
    E::put(out, rest_at, (base - mean) + rest);
  }

  const Number between = shape.centre ? share * choose(from_later, weight_b, weight_a) : weight_b;
  Index at = kLaneMeans + 2 * shape.width;
  for (Index i = 0; i < shape.width; ++i) {
    const Number weighted_gap = between * gaps[i];
    for (Index j = 0; j <= i; ++j, ++at) {
      Number product = fma(weighted_gap, gaps[j], E::get(from_a, at) * factor_a);
      if constexpr (!kIsRow) product = fma(E::get(from_b, at), factor_b, product);
      E::put(out, at, product);
    }
  }
}

inline void add_lane_row(LaneShape shape, ScaledLanes so_far, const double* row, double* out) {
  const auto add = shape.parts == 1 ? merge_lanes_as<1, true> : merge_lanes_as<2, true>;
  for (Index lane = 0; lane < kStrip; lane += kLanes) add(shape, so_far, {row, nullptr}, out, lane);
}

inline void merge_lanes(LaneShape shape, ScaledLanes a, ScaledLanes b, double* out) {
  const auto merge = shape.parts == 1 ? merge_lanes_as<1, false> : merge_lanes_as<2, false>;
  for (Index lane = 0; lane < kStrip; lane += kLanes) merge(shape, a, b, out, lane);
}

}  // namespace
}  // namespace fastfit
