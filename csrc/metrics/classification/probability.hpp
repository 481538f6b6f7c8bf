// How far predicted probabilities are from the true classes, in one threaded pass.
#pragma once

#include <vector>

#include "metrics/labels/labels.hpp"

namespace fastfit {

struct ProbabilityLoss {
  double loss = 0;
  double weight = 0;
  bool labels_known = true;  // The coding has every row's label.
  bool in_range = true;      // Every probability lies in [0, 1].
  bool sums_to_one = true;   // In every row, to within √eps.

  void merge(const ProbabilityLoss& other);
};

// Σ weight·−ln(the true class's probability, kept `eps` away from 0 and 1) or, if `squared`,
// Σ weight·‖probabilities − the one-hot class‖². There is a column for each class, or just the
// second of two.
ProbabilityLoss sum_probability_loss(const CodedLabels& truth,
                                     const std::vector<Column>& probabilities,
                                     const Weights& weights, double eps, bool squared);

}  // namespace fastfit
