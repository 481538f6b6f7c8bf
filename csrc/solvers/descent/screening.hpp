// Follows a path on a broad X by solving on the columns that look like mattering. Several penalties
// share a working set, and one pass over X then checks them all, so a wrong guess only costs time.
#pragma once

#include <functional>
#include <vector>

#include "solvers/descent/certificate.hpp"
#include "solvers/descent/working_set.hpp"
#include "solvers/task.hpp"

namespace fastfit {

// For each feature, the l1 at which its gradient would make it leave zero, with any group that it
// is in; infinite if it has no L1 penalty. `unit` is the penalty with l1 = 1.
Vector entry_levels(const Coordinates& coordinates, const Penalty& unit_penalty,
                    const Vector& gradient);

class Screening {
 public:
  // Keeps references. The task has its rows.
  Screening(const Task& task, const Coordinates& coordinates, Vector start);

  // Solves at each (l1, l2) in turn, and calls report(its position, its result) from any thread.
  // A result's gradient is that of the loss alone.
  // It stops where a working set would exceed `most_columns`, and returns how many it has solved.
  Index solve(std::span<const Strength> strengths, const Certificate& certificate,
              const Options& options, Index most_columns,
              const std::function<void(Index, Result)>& report);

  const Vector& point() const { return x_; }
  const Evaluation& evaluation() const { return loss_at_x_; }

 private:
  struct Trial {
    Result result;
    Evaluation loss;               // With the gradient over all columns.
    std::vector<Index> violators;  // Columns outside the set that would leave zero.
  };

  std::vector<Index> choose_columns(double l1, double last_l1) const;
  std::vector<Trial> solve_on(const WorkingSet& set, std::span<const Strength> batch,
                              const Certificate& certificate, const Options& options,
                              Matrix& derivatives) const;
  void check(std::span<const Strength> batch, const WorkingSet& set, const Matrix& derivatives,
             std::vector<Trial>& trials) const;
  double measure(const Trial& trial, Strength strength, const Certificate& certificate) const;

  const Dataset& data_;
  const Coordinates& coordinates_;
  const Task& task_;
  std::unique_ptr<Penalty> unit_;
  Vector x_;
  Evaluation loss_at_x_;
  Vector earlier_gradient_;  // At the point before x_ on the path.
  double l1_at_x_ = 0;
  double earlier_l1_ = 0;
  std::vector<char> wanted_;  // Columns of the set, and those that a failed check asks for.
};

}  // namespace fastfit
