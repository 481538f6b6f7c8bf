// Data known by its digest. For a quadratic loss that is enough; others need passes over its parts.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "model/objectives/part_sums.hpp"
#include "model/objectives/quadratic_objective.hpp"
#include "model/sources/source.hpp"

namespace fastfit {

class DigestSource : public Source {
 public:
  explicit DigestSource(Digest digest, std::vector<FactorColumns> factors = {})
      : digest_(std::move(digest)), shape_(digest_.shape()) {
    shape_.factors = std::move(factors);
  }

  const Shape& shape() const override { return shape_; }
  const Digest* digest() const override { return &digest_; }

  ColumnSummary summarize() const override {
    ColumnSummary summary = digest_.moments.columns;
    // A part that cannot take a shift makes it an offset, in sum_part().
    std::fill_n(summary.scaling.shiftable.begin(), digest_.ones(), digest_.centre);
    // Sparse Hessians are added as they are, so all parts must read the levels alike.
    for (const FactorColumns& factor : shape_.factors) {
      for (Index j = factor.columns.begin; j < factor.columns.end; ++j) {
        summary.offset[j] = summary.scaled_mean(j);
        summary.scaling.shift[j] = 0;
        summary.scaling.shiftable[j] = 0;
      }
    }
    return summary;
  }

  Baseline baseline(const ColumnSummary& summary, const Family& /*family*/) const override {
    return mean_baseline(shape_, summary);
  }

  std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                       const Family& family) const override {
    if (!family.traits.is_quadratic) throw std::invalid_argument("this loss needs the rows of X");
    return std::make_unique<QuadraticObjective>(digest_.moments, coordinates);
  }

 private:
  Digest digest_;
  Shape shape_;
};

// Its digest needs no cross products. The constants and y's scales come from the host's first pass.
// A curvature of zero stands for the family's own.
class PartsSource final : public DigestSource {
 public:
  PartsSource(Digest digest, std::vector<FactorColumns> factors, RunPass run_pass,
              Baseline baseline)
      : DigestSource(std::move(digest), std::move(factors)),
        run_pass_(std::move(run_pass)),
        baseline_(std::move(baseline)) {}

  Baseline baseline(const ColumnSummary& /*summary*/, const Family& family) const override {
    Baseline found = baseline_;
    if (found.start.curvature == 0) found.start.curvature = family.traits.curvature;
    return found;
  }

  std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                       const Family& family) const override {
    return summed_objective(run_pass_, shape(), coordinates, family);
  }

 private:
  RunPass run_pass_;
  Baseline baseline_;
};

}  // namespace fastfit
