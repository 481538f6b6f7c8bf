#include "solvers/diagnostics/root_step.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/qr.hpp"
#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

Matrix root_of_blocks(const RidgeBlocks& blocks, const std::vector<StepVariable>& variables) {
  const Index size = std::ssize(variables);
  std::vector<Index> places(size);
  Vector floors(size);
  for (Index i = 0; i < size; ++i) {
    places[i] = variables[i].place;
    floors[i] = 1e-13 * blocks.diagonal(places[i]);
  }
  Matrix upper(size, size);
  blocks.add_to(upper, places);
  return semidefinite_root(std::move(upper), floors);
}

// The triangle of the whole smooth part, with the variables in order. The noise on its diagonal
// keeps it invertible.
Matrix ordered_triangle(const Matrix& root, const std::vector<StepVariable>& variables,
                        const SeparablePenalty& penalty) {
  const Index size = std::ssize(variables);
  Matrix ordered(root.rows(), size);
  Matrix diagonal(size, size);
  for (Index i = 0; i < size; ++i) {
    const StepVariable& variable = variables[i];
    std::ranges::copy(root.column(variable.column), &ordered(0, i));
    diagonal(i, i) = std::hypot(std::sqrt(penalty.ridge()[variable.place]), variable.column_noise);
  }
  QrAccumulator both(size);
  both.update(ordered);
  both.update(diagonal);
  if (!penalty.ridge_blocks().empty()) {
    Matrix coupling = root_of_blocks(penalty.ridge_blocks(), variables);
    both.update(coupling);
  }
  return both.triangle();
}

// The first `active_` variables are solved for, each between two of its kinks. The rest stay.
class ActiveSet {
 public:
  ActiveSet(Matrix triangle, std::vector<StepVariable> variables, Index active,
            const SeparablePenalty& penalty, const Point& from)
      : r_(std::move(triangle)),
        variables_(std::move(variables)),
        active_(active),
        penalty_(penalty),
        from_(from),
        step_(from.x.size()),
        values_(from.x),
        pieces_(from.x.size()),
        refused_(from.x.size()),
        image_(variables_.size()) {
    for (Index i = 0; i < active_; ++i) {
      const Index place = variables_[i].place;
      pieces_[place] = penalty.piece(place, from.x[place]);
    }
  }

  Vector solve() {
    // A variable that nearly depends on those before it has to show that its gradient is no noise.
    for (Index i = 0; i < active_;) {
      if (std::abs(r_(i, i)) < kLeastForCholesky * norm(column(i))) {
        deactivate(i);
      } else {
        ++i;
      }
    }
    // Each round lowers the model, so only rounding could make the rounds repeat.
    for (Index round = 0; round < 10 * size() + 100; ++round) {
      while (!step_on_active()) check_interrupt();
      if (!activate_one()) break;
      check_interrupt();
    }
    return std::move(step_);
  }

  double gain() const { return gain_; }

 private:
  Index size() const { return std::ssize(variables_); }
  std::span<const double> column(Index i) const { return r_.column(i).first(i + 1); }

  double gradient(Index i) const {
    return from_.gradient[variables_[i].place] + dot(column(i), image_);
  }

  // Exchanges the variables at i and i + 1, and makes r_ a triangle again by one rotation.
  void exchange(Index i) {
    std::swap(variables_[i], variables_[i + 1]);
    std::ranges::swap_ranges(r_.column(i).first(i + 2), r_.column(i + 1));
    const double length = std::hypot(r_(i, i), r_(i + 1, i));
    const double cosine = r_(i, i) / length;
    const double sine = r_(i + 1, i) / length;
    const auto rotate = [&](double& upper, double& lower) {
      const double old_upper = upper;
      upper = cosine * old_upper + sine * lower;
      lower = cosine * lower - sine * old_upper;
    };
    for (Index j = i; j < size(); ++j) rotate(r_(i, j), r_(i + 1, j));
    rotate(image_[i], image_[i + 1]);
    r_(i + 1, i) = 0;
  }

  void deactivate(Index i) {
    for (--active_; i < active_; ++i) exchange(i);
  }

  // Heads for the minimum over the active variables. Returns false if one met its kink on the way.
  bool step_on_active() {
    Vector whitened(active_);
    for (Index i = 0; i < active_; ++i) {
      const Index place = variables_[i].place;
      whitened[i] = -gradient(i) - pieces_[place].slope;
    }
    solve_upper_transposed(r_, whitened);
    Vector change = whitened;
    solve_upper(r_, change);
    double share = 1;
    Index blocked = -1;
    for (Index i = 0; i < active_; ++i) {
      const Index place = variables_[i].place;
      const double reach = pieces_[place].reach(values_[place], change[i]);
      if (!(reach < share)) continue;
      share = reach;
      blocked = i;
    }
    for (Index i = 0; i < active_; ++i) {
      const Index place = variables_[i].place;
      step_[place] += share * change[i];
      values_[place] = from_.x[place] + step_[place];
    }
    axpy(share, whitened, image_);
    gain_ += share * (1 - share / 2) * dot(whitened, whitened);
    if (blocked < 0) return true;
    const Index place = variables_[blocked].place;
    values_[place] = pieces_[place].end(change[blocked]);
    step_[place] = values_[place] - from_.x[place];
    refused_[place] = static_cast<char>(share == 0 && blocked + 1 == active_);
    deactivate(blocked);
    return false;
  }

  // Whether the variable's violation, with the active ones solved for, is more than rounding, and
  // its column more than a rounded copy of theirs.
  bool is_worth_moving(Index i, double violation) const {
    Vector combination(column(i).begin(), column(i).begin() + active_);
    solve_upper(r_, combination);
    const StepVariable& variable = variables_[i];
    double gradient_noise = square(variable.gradient_noise);
    double storage_noise = square(variable.storage_noise);
    for (Index k = 0; k < active_; ++k) {
      gradient_noise += square(combination[k] * variables_[k].gradient_noise);
      storage_noise += square(combination[k] * variables_[k].storage_noise);
    }
    // A penalised problem has one solution whatever the input's precision.
    const bool penalised = penalty_.l1()[variable.place] > 0 ||
                           penalty_.ridge()[variable.place] > 0 ||
                           penalty_.ridge_blocks().couples(variable.place);
    const double own_part = norm(column(i).subspan(active_));
    return square(violation) > gradient_noise &&
           (penalised || square(own_part) > 2 * storage_noise);
  }

  // Takes the variable with the largest violation for its length. Returns false if there is none.
  bool activate_one() {
    Vector violations(size());
    Vector scores(size());
    for (Index i = active_; i < size(); ++i) {
      const Index place = variables_[i].place;
      if (refused_[place]) continue;
      violations[i] = penalty_.violation(place, values_[place], gradient(i));
      scores[i] = std::abs(violations[i]) / norm(column(i));
    }
    for (;;) {
      Index best = std::ranges::max_element(scores) - scores.begin();
      if (!(scores[best] > 0)) return false;
      const Index place = variables_[best].place;
      if (is_worth_moving(best, violations[best])) {
        pieces_[place] = penalty_.piece(place, values_[place], -violations[best]);
        for (; best > active_; --best) exchange(best - 1);
        ++active_;
        return true;
      }
      refused_[place] = 1;
      scores[best] = 0;
    }
  }

  Matrix r_;
  std::vector<StepVariable> variables_;  // In the order of r_'s columns.
  Index active_;
  const SeparablePenalty& penalty_;
  const Point& from_;
  // These four have an entry for each variable of the point.
  Vector step_;
  Vector values_;  // After the step: exact at a kink, which the sum may miss.
  std::vector<Piece> pieces_;
  std::vector<char> refused_;  // Those whose violation is rounding.
  Vector image_;               // r_·step_, summed as it grows: the product would cancel.
  double gain_ = 0;
};

}  // namespace

RootStep root_step(const Matrix& root, std::vector<StepVariable> variables,
                   const SeparablePenalty& penalty, const Point& from) {
  const auto is_at_kink = [&](const StepVariable& variable) {
    return penalty.is_at_kink(variable.place, from.x[variable.place]);
  };
  std::vector<StepVariable> at_kinks;
  std::ranges::copy_if(variables, std::back_inserter(at_kinks), is_at_kink);
  std::erase_if(variables, is_at_kink);
  const Index active = std::ssize(variables);
  variables.insert(variables.end(), at_kinks.begin(), at_kinks.end());
  Matrix triangle = ordered_triangle(root, variables, penalty);
  RootStep step{{}, 0, Vector(from.x.size())};
  for (Index i = 0; i < active; ++i) step.pivots[variables[i].place] = std::abs(triangle(i, i));
  ActiveSet set(std::move(triangle), std::move(variables), active, penalty, from);
  step.direction = set.solve();
  step.gain = set.gain();
  return step;
}

}  // namespace fastfit
