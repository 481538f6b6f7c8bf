// What a fit is asked to do, and what it learns of the data before any solver runs.
#pragma once

#include <optional>
#include <vector>

#include "solvers/methods.hpp"

namespace fastfit {

// The caller has checked that the method suits the loss and the penalty.
struct Request {
  std::string method = "auto";
  Options options;
  Strength unit{0, 0};       // The penalty's at alpha = 1.
  bool standardize = false;  // Penalise each coefficient times its column's standard deviation.
  std::optional<LinearModel> start;
  std::function<bool(const Fit&)> callback;
  std::vector<FactorColumns> categories = {};  // Their levels are standardised alike.
};

class Setup {
 public:
  // Keeps references. The dataset's targets are y and any offset. Any `given` moments replace its
  // rows in coordinate descent, which takes no offset with a quadratic loss. Throws NonFinite.
  Setup(const Source& source, const Family& family, const PenaltyForm& penalty,
        const Request& asked, Index strengths, std::optional<Moments> given = std::nullopt);

  Plan plan_of_path(Index strengths) const;

  // In which a ridge of this strength counts as spread.
  Coordinates coordinates(double l2) const;

  // The request's options, with its callback on points of these coordinates. Keeps a reference.
  Options options_in(const Coordinates& coordinates) const;

  // The best constants, or zeros where the user's own learning rate asks for the textbook's start.
  LinearModel null_model() const;

  bool is_descent() const { return !method.solver; }

  const Request& request;
  const Plan plan;
  const Method method;
  const bool moments_were_given;
  std::optional<Moments> moments;
  const std::shared_ptr<const ColumnSummary> shared_summary;
  const ColumnSummary& summary = *shared_summary;
  const Baseline baseline;
  const Task task;  // At alpha = 1.

 private:
  std::shared_ptr<const ColumnSummary> with_coupled_constants(const Coordinates& plain) const;

  Vector deviations_;  // Empty unless the penalty is standardised.
};

}  // namespace fastfit
