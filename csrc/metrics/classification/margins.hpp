// How each row's score for its own class stands among those for the others, in one threaded pass.
#pragma once

#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

struct MarginSums {
  double hinge = 0;   // Σ weight·max(0, 1 − (the own score − the best other)).
  double in_top = 0;  // The weight of the rows whose own class is among the top ones.
  double weight = 0;

  void merge(const MarginSums& other) {
    hinge += other.hinge;
    in_top += other.in_top;
    weight += other.weight;
  }
};

// `codes` are positions in `scores`. Of equal scores the later class ranks higher. Throws
// NonFinite.
MarginSums sum_margins(const Column& codes, const std::vector<Column>& scores,
                       const Weights& weights, Index top);

}  // namespace fastfit
