// The sums behind the classification metrics, each in one threaded pass.
#pragma once

#include <vector>

#include "metrics/labels.hpp"

namespace fastfit {

struct Agreement {
  double right = 0;  // Weight of the rows whose two codes are equal.
  double wrong = 0;

  void merge(const Agreement& other);
};

Agreement count_agreement(const CodedLabels& truth, const CodedLabels& prediction,
                          const Weights& weights);

struct ProbabilityLoss {
  double loss = 0;
  double weight = 0;
  bool in_range = true;     // Every probability lies in [0, 1].
  bool sums_to_one = true;  // In every row, to within √eps.

  void merge(const ProbabilityLoss& other);
};

// Σ weight·−ln(the true class's probability, kept `eps` away from 0 and 1). There is a column for
// each class, or just the second of two.
ProbabilityLoss sum_log_loss(const CodedLabels& truth, const std::vector<Column>& probabilities,
                             const Weights& weights, double eps);

}  // namespace fastfit
