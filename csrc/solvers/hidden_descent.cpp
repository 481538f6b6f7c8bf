#include "solvers/hidden_descent.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "linalg/cholesky.hpp"
#include "linalg/gram.hpp"
#include "linalg/normal_factor.hpp"
#include "linalg/triangular.hpp"
#include "solvers/quasi_newton.hpp"
#include "solvers/working_set.hpp"

namespace fastfit {
namespace {

// A combination of standardised columns with less spread than this has a curvature within a hundred
// times the solvers' jitter.
constexpr double kLeastSpread = 3e-6;
constexpr Index kMostColumns = 2500;  // Their factor takes a fraction of a second.

// The columns whose penalty is too weak to hold back such a combination.
std::vector<Index> loose_columns(const Problem& problem, double derivative_size) {
  std::vector<Index> columns;
  for (Index j = 0; j < problem.coordinates.features(); ++j) {
    if (problem.coordinates.is_free(j) && problem.penalty.l1[j] < kLeastSpread * derivative_size &&
        problem.penalty.l2[j] * problem.z_scale < square(kLeastSpread) * derivative_size) {
      columns.push_back(j);
    }
  }
  return columns;
}

Matrix products_of(const Problem& problem, const Dataset* rows, const std::vector<Index>& columns,
                   Index every) {
  if (rows == nullptr) return problem.objective.hessian(Vector(problem.coordinates.size()), 1);
  const WorkingSet set(*rows, problem.coordinates, columns);
  Matrix gram =
      gram_matrix(set.data(), set.coordinates().scaling(), {{0, rows->rows()}, every}, nullptr);
  set.coordinates().transform_gram(gram);
  return gram;
}

// The factor of the columns' products, if they are nearly dependent.
std::optional<Matrix> weak_factor(const Problem& problem, const Dataset* rows,
                                  const std::vector<Index>& columns, Index every) {
  const Index count = std::ssize(columns);
  if (count < 2 || count > kMostColumns) return std::nullopt;
  const Matrix all = products_of(problem, rows, columns, every);
  const auto place = [&](Index j) { return rows ? j : columns[j]; };
  Matrix products(count, count);
  Vector lengths(count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i <= j; ++i) products(i, j) = all(place(i), place(j));
    // A column that a sample missed may depend on any.
    lengths[j] = products(j, j) > 0 ? std::sqrt(products(j, j)) : 1 / square(kLeastSpread);
  }
  Matrix factor = regularized_cholesky(products, 1e-13);
  if (smallest_singular_value(factor, lengths) > kLeastSpread) return std::nullopt;
  return factor;
}

// The part of the way downhill that the factor all but annihilates, by inverse iteration.
Vector weak_direction(const Problem& problem, const Point& point, const Matrix& factor,
                      const std::vector<Index>& columns) {
  Vector direction(point.x.size());
  Vector part(columns.size());
  for (Index first = 0; first < std::ssize(direction); first += problem.coordinates.stride()) {
    for (Index i = 0; i < std::ssize(part); ++i) {
      const Index at = first + columns[i];
      part[i] = -problem.penalty.violation(at, point.x[at], point.gradient[at]);
    }
    for (int round = 0; round < 3; ++round) solve_normal(factor, part);
    for (Index i = 0; i < std::ssize(part); ++i) direction[first + columns[i]] = part[i];
  }
  const double length = largest_magnitude(direction);
  if (length > 0) scale_by(1 / length, direction);
  return direction;
}

// The objective's rate of fall, less what the rounding of X could make of it.
double sure_fall(const Problem& problem, const Dataset& data, const Point& point,
                 const Vector& direction) {
  const Coordinates& coordinates = problem.coordinates;
  const Vector noise = column_noise(data, coordinates.summary(), false);
  double fall = 0;
  for (Index at = 0; at < std::ssize(direction); ++at) {
    if (direction[at] == 0) continue;
    const Index j = at % coordinates.stride();
    const double side = point.x[at] == 0 ? direction[at] : point.x[at];
    const double doubt =
        noise[j] / std::sqrt(coordinates.summary().squares[j]) * point.derivative_rms;
    fall -= (point.gradient[at] + std::copysign(problem.penalty.l1[at], side)) * direction[at] +
            doubt * std::abs(direction[at]);
  }
  return fall;
}

}  // namespace

void check_hidden_descent(const Problem& problem, const Dataset& data, bool has_rows, double tol,
                          Result& fit) {
  if (fit.stop != Stop::converged && fit.stop != Stop::stalled) return;
  const Dataset* rows = has_rows ? &data : nullptr;
  const Penalty& penalty = problem.penalty;
  std::vector<Index> columns = loose_columns(problem, fit.derivative_rms);
  // A sample of the rows clears most data.
  const Index every = sampling_interval(problem);
  std::optional<Matrix> factor = weak_factor(problem, rows, columns, every);
  if (!factor) return;
  const Point point = problem.at(fit.x);
  const auto held = [&](Index j) {
    return penalty.positive[j] && point.x[j] == 0 && point.gradient[j] >= 0;
  };
  const bool fewer = problem.coordinates.outputs() == 1 && std::erase_if(columns, held) > 0;
  if (fewer || every > 1) factor = weak_factor(problem, rows, columns, 1);
  if (!factor) return;

  const Vector direction = weak_direction(problem, point, *factor, columns);
  const double fall = sure_fall(problem, data, point, direction);
  // A gradient from moments is rounded in every direction alike.
  if (!(fall > (has_rows ? 0 : 1e-14 * problem.loss.curvature * norm(point.x)))) return;
  // The least gain that matters, since a convex objective gives a small one first.
  const double before = point.value + penalty.l1_value(point.x);
  const double gain =
      std::max((tol > 1e-6 ? tol : 1e-8) * std::abs(before), 10 * problem.noise(point));
  Vector x = moved(point.x, 2 * gain / fall, direction);
  for (Index at = 0; at < std::ssize(x); ++at) x[at] = penalty.prox(at, x[at], 0);
  if (!(problem.at(x).value + penalty.l1_value(x) < before - gain)) return;

  fit.stop = Stop::nearly_dependent;
  for (const Index j : columns) {
    bool takes_part = false;
    for (Index at = j; at < std::ssize(x); at += problem.coordinates.stride())
      takes_part |= std::abs(direction[at]) > 0.01;
    if (takes_part) fit.blamed.push_back(j);
  }
}

}  // namespace fastfit
