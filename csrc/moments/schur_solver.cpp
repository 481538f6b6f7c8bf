#include "moments/schur_solver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/preconditioned_cg.hpp"
#include "linalg/triangular.hpp"

namespace fastfit {
namespace {

// No solve takes fewer steps, so a factor that costs less is made at once.
constexpr Index kFewSteps = 15;
constexpr Index kMostSteps = 10'000;

// Where the eliminated levels explain this much of the average level, a few products dominate.
constexpr double kShareForForest = 0.4;

}  // namespace

SchurSolver::SchurSolver(std::shared_ptr<const SparseGram> gram, std::span<const double> ridge,
                         double jitter)
    : gram_(std::move(gram)),
      pattern_(*gram_->pattern),
      jitter_(jitter),
      diagonal_(pattern_.size()),
      inverse_(pattern_.size()) {
  for (Index at = 0; at < pattern_.size(); ++at) {
    const double sum = gram_->diagonal[at] + ridge[pattern_.columns[at]];
    const bool is_held = std::isinf(sum) || !(sum > 1e-300);
    diagonal_[at] = is_held ? 0 : sum;
    inverse_[at] = is_held ? 0 : 1 / sum;
  }

  // Nanoseconds, at one an entry of a list and 20 multiply-adds of a Cholesky factor.
  const auto size = static_cast<double>(pattern_.diagonal_from);
  const auto [by_lists, by_tiles] = elimination_costs(pattern_.diagonal_from);
  dense_cost_ = pattern_.diagonal_from > kMostSchurColumns
                    ? INFINITY
                    : std::min(by_lists, by_tiles) + size * size * (size / 120 + 6);
  step_cost_ = 2.0 * std::ssize(gram_->values) + 8.0 * pattern_.size() + 1e4;
  if ((dense_cost_ <= kFewSteps * step_cost_ || pattern_.corner == pattern_.diagonal_from) &&
      factor_whole())
    return;

  make_preconditioner();
}

void SchurSolver::make_preconditioner() {
  factor(pattern_.corner);
  const Index size = pattern_.diagonal_from;
  const std::vector<Range> factors = pattern_.middle_factors();
  // What D explains of each level, and then of each factor's sum of levels.
  const auto sum_squares = [&](Range chunk) {
    Vector sums(size + factors.size());
    const std::int32_t* positions = pattern_.positions.data();
    const Range own = gram_->lists_of(eliminated(), chunk);
    for (Index at = own.begin; at < own.end; ++at) {
      const Range list = gram_->next_list(at);
      Index e = list.end - 1;
      for (Index f = std::ssize(factors) - 1; f >= 0; --f) {
        double total = 0;
        for (; e >= list.begin && positions[e] >= factors[f].begin; --e) {
          sums[positions[e]] += square(gram_->values[e]) * inverse_[at];
          total += diagonal_[positions[e]] > 0 ? gram_->values[e] : 0;
        }
        sums[size + f] += square(total) * inverse_[at];
      }
    }
    return sums;
  };
  const Vector explained = reduce_chunks(gram_->chunks_of(eliminated()), sum_squares, add_vector);
  for (Index f = 0; f < std::ssize(factors); ++f) {
    double whole = 0;
    double left = 0;
    double shares = 0;
    for (Index at = factors[f].begin; at < factors[f].end; ++at) {
      if (diagonal_[at] == 0) continue;
      const double own = std::max(diagonal_[at] - explained[at], 0.0) + jitter_ * diagonal_[at];
      inverse_[at] = 1 / own;
      whole += diagonal_[at];
      left += own;
      shares += explained[at] / diagonal_[at];
    }
    // With less it is a dependency, along which a right-hand side has only rounding.
    const double curvature = whole - explained[size + f];
    if (curvature > 100 * jitter_ * whole && curvature < left)
      shared_moves_.push_back({factors[f], 1 / curvature - 1 / left});
    if (f + 1 == std::ssize(factors) && shares > kShareForForest * factors[f].size())
      forest_.emplace(*gram_, factors[f], diagonal_, jitter_);
  }
}

Vector SchurSolver::multiply_complement(const Vector& v) const {
  Vector product = gram_->multiply(v, diagonal_);
  gram_->add_lists(
      eliminated(), [&](Index at) { return -inverse_[at] * gram_->list_product(at, v); }, product);
  for (Index at = 0; at < pattern_.diagonal_from; ++at)
    product[at] += jitter_ * diagonal_[at] * v[at];
  return product;
}

Vector SchurSolver::multiply(std::span<const double> v) const {
  const Vector product = gram_->multiply(by_position(v), diagonal_);
  Vector result(v.size());
  to_columns(product, result);
  return result;
}

Vector SchurSolver::precondition(Vector v) const {
  if (has_band_ && !has_dense_factor()) {
    for (Index at = 0; at < pattern_.diagonal_from; ++at) v[at] *= inverse_[at] > 0;
    band_->solve(v);
    return v;
  }
  Vector solved(v.size());
  for (Index at = 0; at < pattern_.diagonal_from; ++at)
    solved[at] = v[at] * (at < factor_.cols() ? inverse_[at] > 0 : inverse_[at]);
  solve_normal(factor_, std::span(solved).first(factor_.cols()));
  if (has_dense_factor()) return solved;
  if (forest_) forest_->solve(v, solved);
  for (const auto& [levels, inverse] : shared_moves_) {
    double total = 0;
    for (Index at = levels.begin; at < levels.end; ++at) total += inverse_[at] > 0 ? v[at] : 0;
    for (Index at = levels.begin; at < levels.end; ++at)
      solved[at] += inverse_[at] > 0 ? inverse * total : 0;
  }
  return solved;
}

Vector SchurSolver::solve_complement(const Vector& v, double tolerance, double outside) {
  if (is_factored()) return precondition(v);
  const auto goes_on = [&](Index steps, double digits_gained) {
    // Well connected levels gain a digit in two or three steps, or in ten where a few products
    // dominate. The search for a band costs five.
    const bool is_slow = forest_ ? steps >= 30 && 12 * digits_gained < steps
                                 : steps >= 6 && 4 * digits_gained < steps;
    if (!band_ && is_slow) {
      band_ = std::make_unique<BandedComplement>(*gram_);
      band_cost_ = band_->cost();
    }
    spent_ += step_cost_;
    return spent_ < std::min(dense_cost_, band_cost_);
  };
  CgResult found = preconditioned_cg([&](const Vector& d) { return multiply_complement(d); },
                                     [&](const Vector& r) { return precondition(r); }, v,
                                     {tolerance, kMostSteps, outside, goes_on});
  if (found.converged || found.steps == kMostSteps) return std::move(found.x);
  if (band_cost_ < dense_cost_) {
    band_->factor(diagonal_, inverse_, jitter_);
    has_band_ = true;
  } else {
    factor_whole();
  }
  return precondition(v);
}

void SchurSolver::solve(std::span<double> v, double tolerance) {
  Vector x = by_position(v);
  Vector reduced(x.begin(), x.begin() + pattern_.diagonal_from);
  gram_->add_lists(eliminated(), [&](Index at) { return -inverse_[at] * x[at]; }, reduced);
  double outside = 0;
  for (Index at = eliminated().begin; at < eliminated().end; ++at)
    outside += square(x[at]) * inverse_[at];
  std::ranges::copy(solve_complement(reduced, tolerance, outside), x.begin());
  for_each_chunk(gram_->chunks_of(eliminated()), [&](Range chunk) {
    const Range own = gram_->lists_of(eliminated(), chunk);
    for (Index at = own.begin; at < own.end; ++at)
      x[at] = (x[at] - gram_->list_product(at, x)) * inverse_[at];
  });
  to_columns(x, v);
}

// Of Bᵀ·D⁻¹·B on the first `size` positions, in nanoseconds, from a sample of the lists.
SchurSolver::Costs SchurSolver::elimination_costs(Index size) const {
  const Index every = eliminated().size() / 512 + 1;
  const std::int32_t* positions = pattern_.positions.data();
  double squares = 0;
  for (Index at = eliminated().begin + every / 2; at < eliminated().end; at += every) {
    const Range list = pattern_.entries(at);
    const std::int32_t* first = positions + list.begin;
    squares += square(
        static_cast<double>(std::lower_bound(first, positions + list.end, size) - first + 4));
  }
  const auto width = static_cast<double>(size);
  return {0.5 * squares * every, eliminated().size() * (width + width * width / 45)};
}

// The upper triangle of S's first `size` columns, less C's diagonal.
Matrix SchurSolver::dense_complement(Index size) const {
  Matrix s(size, size);
  for (Index j = 0; j < size; ++j) {
    if (j < pattern_.corner) {
      std::ranges::copy(gram_->corner.column(j).first(j), &s(0, j));
      continue;
    }
    for (Index e = pattern_.entries(j).begin; e < pattern_.entries(j).end; ++e)
      s(pattern_.positions[e], j) = gram_->values[e];
  }
  if (const auto [by_lists, by_tiles] = elimination_costs(size); by_tiles < by_lists) {
    const Matrix products = gram_->gram_of_lists(eliminated(), size, &inverse_[eliminated().begin]);
    for (Index j = 0; j < size; ++j) axpy(-1, products.column(j).first(j + 1), s.column(j));
    return s;
  }
  // Tasks own columns, so that how many there are changes no sum.
  const Index tasks = std::ssize(gram_->values) > 20'000 ? thread_count() : 1;
  std::vector<Index> owners(size);
  for (Index j = 0; j < size; ++j) owners[j] = j % tasks;
  parallel_for(tasks, [&](Index task) {
    for (Index at = eliminated().begin; at < eliminated().end; ++at) {
      const Range list = gram_->next_list(at);
      const std::int32_t* positions = pattern_.positions.data() + list.begin;
      const double* values = gram_->values.data() + list.begin;
      for (Index b = 0; b < list.size() && positions[b] < size; ++b) {
        if (owners[positions[b]] != task) continue;
        const double factor = values[b] * inverse_[at];
        double* column = &s(0, positions[b]);
        for (Index a = 0; a <= b; ++a) column[positions[a]] -= factor * values[a];
      }
    }
  });
  return s;
}

void SchurSolver::factor(Index size) {
  for (double jitter = jitter_;; jitter *= 100) {
    factor_ = Matrix();
    // Only NaN takes the jitter to 100.
    factor_ = jitter < 100 ? dense_complement(size) : Matrix(size, size);
    for (Index j = 0; j < size; ++j) {
      factor_(j, j) += diagonal_[j] * (1 + jitter);
      if (inverse_[j] > 0) continue;
      for (Index i = 0; i < size; ++i) factor_(std::min(i, j), std::max(i, j)) = i == j;
    }
    if (cholesky(factor_)) return;
  }
}

bool SchurSolver::factor_whole() {
  const Index size = pattern_.diagonal_from;
  if (!has_dense_factor() && size <= std::max(kMostSchurColumns, pattern_.corner)) factor(size);
  return has_dense_factor();
}

Vector SchurSolver::by_position(std::span<const double> v) const {
  Vector ordered(pattern_.size());
  for (Index at = 0; at < pattern_.size(); ++at)
    ordered[at] = inverse_[at] > 0 ? v[pattern_.columns[at]] : 0;
  return ordered;
}

void SchurSolver::to_columns(const Vector& by_position, std::span<double> v) const {
  for (Index at = 0; at < pattern_.size(); ++at)
    v[pattern_.columns[at]] = inverse_[at] > 0 ? by_position[at] : 0;
}

}  // namespace fastfit
