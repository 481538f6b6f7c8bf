// The pairs of two factors' levels that rows with weight have. Factors are counted as in
// Shape::factors, and may be the same. each(f, g, visit) calls visit(code of f, code of g), with −1
// for no level, until it returns false. A pair may come many times, and (−1, −1) of two may not.
#pragma once

#include <algorithm>
#include <vector>

#include "design/dataset.hpp"
#include "design/passes/sparse_gram.hpp"

namespace fastfit {

class PairsInRows {
 public:
  explicit PairsInRows(const Dataset& data) : data_(data) {}

  template <class Visit>
  void each(Index f, Index g, const Visit& visit) const {
    const std::int32_t* a = data_.x.factors()[f].codes;
    const std::int32_t* b = data_.x.factors()[g].codes;
    double scratch[kMaxBlockRows];
    for (Index first = 0; first < data_.rows(); first += kMaxBlockRows) {
      const Range rows{first, std::min(first + kMaxBlockRows, data_.rows())};
      const double* weights = read_weights(data_.weights, rows, scratch);
      for (Index i = 0; i < rows.size(); ++i) {
        if ((!weights || weights[i] > 0) && !visit(a[first + i], b[first + i])) return;
      }
    }
  }

 private:
  const Dataset& data_;
};

// The matrix is of unshifted indicators. Rows in no level are the weight that the levels leave.
class PairsInGram {
 public:
  PairsInGram(const Shape& shape, const SparseGram& gram, const Scaling& scaling)
      : shape_(shape), gram_(gram), scaling_(scaling), positions_(gram.pattern->size()) {
    for (Index at = 0; at < std::ssize(positions_); ++at)
      positions_[gram.pattern->columns[at]] = at;
  }

  template <class Visit>
  void each(Index f, Index g, const Visit& visit) const {
    const Range a = positions_of(f);
    const Range b = positions_of(g);
    if (f == g) {
      double covered = 0;
      for (Index at = a.begin; at < a.end; ++at) {
        covered += weight(at);
        if (weight(at) > 0) visit(at - a.begin, at - a.begin);
      }
      if (leaves_rows(covered, positions_[shape_.ones()])) visit(-1, -1);
    } else if (a.begin < b.begin) {
      each_ordered(a, b, visit);
    } else {
      each_ordered(b, a, [&](Index earlier, Index later) { visit(later, earlier); });
    }
  }

 private:
  Range positions_of(Index f) const {
    const Range columns = shape_.factors[f].columns;
    return {positions_[columns.begin], positions_[columns.begin] + columns.size()};
  }
  double scale(Index at) const { return scaling_.scale[gram_.pattern->columns[at]]; }
  double weight(Index at) const { return gram_.diagonal[at] / scale(at) / scale(at); }
  // Less than this share may be the rounding of the sums.
  bool leaves_rows(double covered, Index at) const { return covered < (1 - 1e-11) * weight(at); }

  template <class Visit>
  void each_ordered(Range earlier, Range later, const Visit& visit) const {
    const GramPattern& pattern = *gram_.pattern;
    Vector covered(earlier.size());
    for (Index at = later.begin; at < later.end; ++at) {
      double own_covered = 0;
      const auto add = [&](Index other, double product) {
        if (other < earlier.begin || other >= earlier.end || !(product > 0)) return;
        const double shared = product / scale(at) / scale(other);
        own_covered += shared;
        covered[other - earlier.begin] += shared;
        visit(other - earlier.begin, at - later.begin);
      };
      if (at < pattern.corner) {
        for (Index other = earlier.begin; other < earlier.end; ++other)
          add(other, gram_.corner(other, at));
      } else {
        for (Index e = pattern.entries(at).begin; e < pattern.entries(at).end; ++e)
          add(pattern.positions[e], gram_.values[e]);
      }
      if (leaves_rows(own_covered, at)) visit(-1, at - later.begin);
    }
    for (Index k = 0; k < earlier.size(); ++k) {
      if (leaves_rows(covered[k], earlier.begin + k)) visit(k, -1);
    }
  }

  const Shape& shape_;
  const SparseGram& gram_;
  const Scaling& scaling_;
  std::vector<Index> positions_;  // By column.
};

}  // namespace fastfit
