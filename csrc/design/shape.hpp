// What is known of the table [X | 1 | targets] whether or not its rows are at hand.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/index.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

struct FactorColumns {
  Range columns;
  bool are_indicators;  // Whether they hold only zeros and ones.
};

class Shape {
 public:
  // `epsilons` are the relative precisions in which X's columns are stored.
  Shape(Index rows, Vector epsilons, Index targets, bool has_intercept)
      : centre(has_intercept), rows_(rows), targets_(targets), epsilons_(std::move(epsilons)) {}

  Index rows() const { return rows_; }
  Index features() const { return std::ssize(epsilons_); }
  Index target_count() const { return targets_; }
  const Vector& epsilons() const { return epsilons_; }

  // Positions in the table.
  Index ones() const { return features(); }
  Index target(Index k) const { return features() + 1 + k; }
  Index width() const { return target(targets_); }

  Index levels() const {
    Index total = 0;
    for (const FactorColumns& factor : factors) total += factor.columns.size();
    return total;
  }

  // A flag for each column of [X | 1].
  std::vector<char> indicator_columns() const {
    std::vector<char> flags(features() + 1);
    for (const auto& [columns, are_indicators] : factors)
      std::fill_n(&flags[columns.begin], columns.size(), are_indicators);
    return flags;
  }

  bool centre;  // Whether the model has an intercept, so that columns may be shifted.
  std::vector<FactorColumns> factors;

 private:
  Index rows_;
  Index targets_;
  Vector epsilons_;
};

}  // namespace fastfit
