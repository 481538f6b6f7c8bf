#include "solvers/descent/group_face.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/entries.hpp"
#include "linalg/preconditioned_cg.hpp"

namespace fastfit {
namespace {

constexpr Index kMostInBlock = 128;    // A larger group is preconditioned by its diagonal.
constexpr Index kMostFactored = 2500;  // 50 MB.
constexpr Index kMostSteps = 500;

}  // namespace

GroupFace::GroupFace(const ModelHessian& hessian, const GroupPenalty& penalty,
                     const Coordinates& coordinates, const Vector& x, const Vector& ridge,
                     FaceMemory& memory)
    : hessian_(hessian),
      ridge_blocks_(penalty.ridge_blocks()),
      memory_(memory),
      point_size_(std::ssize(x)) {
  const auto add = [&](Index j, double curvature, double radial) {
    if (penalty.singles().is_at_kink(j, x[j])) return;
    variables_.push_back(j);
    ridge_.push_back(ridge[j] + curvature);
    radial_.push_back(radial);
  };
  for (const Group& group : penalty.groups()) {
    const double length = group.length(x);
    if (length == 0) continue;
    const Index first = size();
    const double curvature = group.level / length;
    for (Index i = 0; i < std::ssize(group.variables); ++i) {
      const Index j = group.variables[i];
      const double share = square(group.weights[i]);
      add(j, curvature * share, std::sqrt(curvature) * share * x[j] / length);
    }
    if (size() > first) runs_.push_back({{first, size()}, &group});
  }
  for (const Index j : penalty.ungrouped()) {
    if (coordinates.is_free(j % coordinates.stride())) add(j, 0, 0);
  }
}

std::span<const Index> GroupFace::variables_of(Range places) const {
  return std::span(variables_).subspan(places.begin, places.size());
}

Vector GroupFace::scattered(const Vector& v) const {
  Vector whole(point_size_);
  for (Index i = 0; i < size(); ++i) whole[variables_[i]] = v[i];
  return whole;
}

Vector GroupFace::multiply(const Vector& v) const {
  const Vector whole = scattered(v);
  Vector image = product_(whole);
  ridge_blocks_.add_product(whole, image);
  Vector product = entries_at(image, variables_);
  for (Index i = 0; i < size(); ++i) product[i] += ridge_[i] * v[i];
  for (const Run& run : runs_) {
    const auto radial = std::span(radial_).subspan(run.places.begin, run.places.size());
    axpy(-dot(radial, std::span(v).subspan(run.places.begin)), radial,
         std::span(product).subspan(run.places.begin));
  }
  return product;
}

// The Hessian's, on the group's variables that are off their bounds.
Matrix GroupFace::group_block(const Run& run) const {
  const std::vector<Index>& all = run.group->variables;
  const Matrix& whole = memory_.blocks.at(all.front());
  std::vector<Index> places;
  for (Index i = 0; std::ssize(places) < run.places.size(); ++i) {
    if (all[i] == variables_[run.places.begin + std::ssize(places)]) places.push_back(i);
  }
  Matrix upper(run.places.size(), run.places.size());
  for (Index j = 0; j < upper.cols(); ++j) {
    for (Index i = 0; i <= j; ++i) upper(i, j) = whole(places[i], places[j]);
  }
  return upper;
}

// Adds the penalty's curvature to the Hessian's block on these places, which hold these runs.
GroupFace::Factor GroupFace::factor(Range places, Matrix upper, std::span<const Run> runs) const {
  ridge_blocks_.add_to(upper, variables_of(places));
  for (Index j = 0; j < upper.cols(); ++j) upper(j, j) += ridge_[places.begin + j];
  for (const Run& run : runs) {
    for (Index j = run.places.begin; j < run.places.end; ++j) {
      for (Index i = run.places.begin; i <= j; ++i)
        upper(i - places.begin, j - places.begin) -= radial_[i] * radial_[j];
    }
  }
  return {places, regularized_cholesky(upper, 1e-13)};
}

void GroupFace::factor_groups() {
  inverse_diagonal_.resize(size());
  for (Index i = 0; i < size(); ++i) {
    const Index j = variables_[i];
    const double diagonal = hessian_.diagonal(j) + ridge_blocks_.diagonal(j) + ridge_[i];
    inverse_diagonal_[i] = diagonal > 0 ? 1 / diagonal : 0;
  }
  std::vector<Run> small;
  std::vector<std::pair<const Group*, Matrix*>> missing;
  for (const Run& run : runs_) {
    if (std::ssize(run.group->variables) > kMostInBlock) continue;
    small.push_back(run);
    std::fill_n(&inverse_diagonal_[run.places.begin], run.places.size(), 1.0);
    const auto [entry, is_new] = memory_.blocks.try_emplace(run.group->variables.front());
    if (is_new) missing.emplace_back(run.group, &entry->second);
  }
  for_each_chunk({std::ssize(missing), 8}, [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k)
      *missing[k].second = hessian_.block(missing[k].first->variables);
  });
  factors_.resize(small.size());
  for_each_chunk({std::ssize(small), 64}, [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k)
      factors_[k] = factor(small[k].places, group_block(small[k]), {&small[k], 1});
  });
}

Vector GroupFace::precondition(Vector v) const {
  if (own_solver_) {
    Vector whole = scattered(v);
    own_solver_->solve(whole);
    return entries_at(whole, variables_);
  }
  for (Index i = 0; i < std::ssize(inverse_diagonal_); ++i) v[i] *= inverse_diagonal_[i];
  for (const auto& [places, r] : factors_)
    solve_normal(r, std::span(v).subspan(places.begin, places.size()));
  return v;
}

Vector GroupFace::step(const Vector& violations, double tolerance) {
  if (size() == 0) return Vector(point_size_);
  Vector downhill = entries_at(violations, variables_);
  scale_by(-1, downhill);
  product_ = hessian_.multiply_on(variables_);
  const auto iterate = [&](Index most_steps) {
    return preconditioned_cg([&](const Vector& v) { return multiply(v); },
                             [&](Vector v) { return precondition(std::move(v)); }, downhill,
                             {tolerance, most_steps});
  };
  Vector all_ridge(point_size_, INFINITY);
  for (Index i = 0; i < size(); ++i) all_ridge[variables_[i]] = ridge_[i];
  own_solver_ = hessian_.solver(all_ridge, ridge_blocks_);
  if (own_solver_) return scattered(iterate(kMostSteps).x);

  // A step also has about 30 ns of work a variable.
  const double factoring = hessian_.block_cost(size()) + std::pow(size(), 3) / 50;
  const double worth = size() > kMostFactored
                           ? INFINITY
                           : factoring / (hessian_.product_cost(size()) + 30.0 * size());
  if (worth > std::max(memory_.slow_steps, 5.0)) {
    factor_groups();
    const CgResult found = iterate(static_cast<Index>(std::min<double>(worth, kMostSteps)));
    if (found.converged || worth > kMostSteps) return scattered(found.x);
    memory_.slow_steps = 2 * worth;
  }
  was_factored_ = true;
  inverse_diagonal_.clear();
  factors_.clear();
  factors_.push_back(factor({0, size()}, hessian_.block(variables_), runs_));
  return scattered(iterate(kMostSteps).x);
}

}  // namespace fastfit
