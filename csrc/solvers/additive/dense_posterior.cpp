#include "solvers/additive/dense_posterior.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "linalg/triangular_inverse.hpp"

namespace fastfit::additive {
namespace {

Range largest_diagonal(const Layout& layout) {
  Range found;
  for (const Place& term : std::span(layout.terms).subspan(1)) {
    if (layout.outputs == 1 && term.grid.diagonals() == 1 && term.size > found.size())
      found = {term.first, term.first + term.size};
  }
  return found;
}

Lanes ones_in(const Layout& layout, Range variables) {
  Lanes x = layout.zeros();
  for (Index j = variables.begin; j < variables.end; ++j) x(0, j) = 1;
  return x;
}

}  // namespace

DensePosterior::DensePosterior(const Equations& equations, const Layout& layout)
    : equations_(equations), layout_(layout), eliminated_(largest_diagonal(layout)) {}

Index DensePosterior::dense_size(const Layout& layout) {
  return layout.size - largest_diagonal(layout).size();
}

Lanes DensePosterior::unit_vectors(Range dense) const {
  Lanes x = layout_.zeros();
  for (Index j = dense.begin; j < dense.end; ++j) x(j - dense.begin, variable(j)) = 1;
  return x;
}

void DensePosterior::read_gram() {
  const Index size = dense_size(layout_);
  gram_ = Matrix(size, size);
  crossed_.assign(eliminated_.size(), {});
  for_each_block({0, size}, kStrip, [&](Range cols) {
    const Lanes product = equations_.gram_product(unit_vectors(cols));
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = 0; i <= j; ++i) gram_(i, j) = product(j - cols.begin, variable(i));
    }
    for (Index level = 0; level < eliminated_.size(); ++level) {
      for (Index j = cols.begin; j < cols.end; ++j) {
        const double value = product(j - cols.begin, eliminated_.begin + level);
        if (value != 0) crossed_[level].push_back({j, value});
      }
    }
  });
  const Lanes sums = equations_.gram_product(ones_in(layout_, eliminated_));
  level_gram_.resize(eliminated_.size());
  for (Index level = 0; level < eliminated_.size(); ++level)
    level_gram_[level] = sums(0, eliminated_.begin + level);
}

void DensePosterior::factor() {
  Matrix complement = gram_;
  for_each_chunk({gram_.cols(), kStrip}, [&](Range cols) {
    Lanes product = layout_.zeros();
    equations_.add_prior_product(unit_vectors(cols), product);
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = 0; i <= j; ++i) complement(i, j) += product(j - cols.begin, variable(i));
    }
  });
  // Several classes' intercepts may all move together. This fixes their sum, and nothing else.
  for (Index j = 0; layout_.outputs > 1 && j < layout_.outputs; ++j) {
    for (Index i = 0; i <= j; ++i) complement(i, j) += 1;
  }
  Lanes strengths = layout_.zeros();
  equations_.add_prior_product(ones_in(layout_, eliminated_), strengths);
  level_pivots_ = level_gram_;
  for (Index level = 0; level < eliminated_.size(); ++level) {
    level_pivots_[level] += strengths(0, eliminated_.begin + level);
    const std::vector<Entry>& entries = crossed_[level];
    for (Index b = 0; b < std::ssize(entries); ++b) {
      const double share = entries[b].value / level_pivots_[level];
      double* column = &complement(0, entries[b].dense);
      for (Index a = 0; a <= b; ++a) column[entries[a].dense] -= share * entries[a].value;
    }
  }
  root_ = regularized_cholesky(complement, 1e-14);
  inverse_root_ = triangular_inverse(root_);
}

Lanes DensePosterior::solve(const Lanes& r) const {
  Vector dense(gram_.cols());
  for (Index j = 0; j < gram_.cols(); ++j) dense[j] = r(0, variable(j));
  for (Index level = 0; level < eliminated_.size(); ++level) {
    const double share = r(0, eliminated_.begin + level) / level_pivots_[level];
    for (const auto& [j, value] : crossed_[level]) dense[j] -= share * value;
  }
  solve_normal(root_, dense);
  Lanes x = layout_.zeros();
  for (Index j = 0; j < gram_.cols(); ++j) x(0, variable(j)) = dense[j];
  for (Index level = 0; level < eliminated_.size(); ++level) {
    double rest = r(0, eliminated_.begin + level);
    for (const auto& [j, value] : crossed_[level]) rest -= value * dense[j];
    x(0, eliminated_.begin + level) = rest / level_pivots_[level];
  }
  return x;
}

Index DensePosterior::root_batches() const {
  return ceil_div(layout_.size, kStrip);
}

// First come the columns of the dense factor's inverse, which the eliminated levels follow, and
// then what is uncertain of each level alone.
Lanes DensePosterior::roots(Index batch) const {
  const Index size = gram_.cols();
  const Range own{batch * kStrip, std::min((batch + 1) * kStrip, layout_.size)};
  Lanes x = layout_.zeros();
  for (Index j = own.begin; j < std::min(own.end, size); ++j) {
    for (Index i = 0; i <= j; ++i) x(j - own.begin, variable(i)) = inverse_root_(i, j);
  }
  for (Index level = 0; own.begin < size && level < eliminated_.size(); ++level) {
    ByLane total = {};
    for (const auto& [j, value] : crossed_[level]) {
      if (j >= own.end) break;
      for (Index lane = 0; lane < kStrip; ++lane) total[lane] += value * x(lane, variable(j));
    }
    axpy(-1 / level_pivots_[level], total, x.column(eliminated_.begin + level));
  }
  for (Index j = std::max(own.begin, size); j < own.end; ++j)
    x(j - own.begin, eliminated_.begin + j - size) = 1 / std::sqrt(level_pivots_[j - size]);
  return x;
}

}  // namespace fastfit::additive
