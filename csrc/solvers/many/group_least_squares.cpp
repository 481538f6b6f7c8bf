#include "solvers/many/group_least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

#include "design/columns/group_tasks.hpp"
#include "model/families/family_registry.hpp"
#include "model/prediction/predict.hpp"
#include "moments/covariance.hpp"
#include "moments/lane_moments.hpp"
#include "runtime/errors.hpp"
#include "solvers/least_squares/least_squares.hpp"

namespace fastfit {
namespace {

// Beyond this many rows times products, a group's own Gram pass is quicker than a lane.
constexpr Index kMostLaneWork = 16'000;

struct Problems {
  const Dataset& data;
  const LevelRows& groups;
  std::span<const double> alphas;
  GroupFits& fits;
};

Index weighted_rows(const Dataset& data) {
  if (!data.weights) return data.rows();
  Index count = 0;
  for_each_block({0, data.rows()}, kMaxBlockRows, [&](Range rows) {
    double scratch[kMaxBlockRows];
    const double* weights = data.weights->read(rows, scratch);
    count += std::count_if(weights, weights + rows.size(), [](double w) { return w > 0; });
  });
  return count;
}

GroupStatus status_of(const Shape& shape, Index rows, bool has_dependent_columns, double alpha) {
  if (alpha > 0) return GroupStatus::ok;
  if (rows - shape.centre < shape.features()) return GroupStatus::too_few_rows;
  return has_dependent_columns ? GroupStatus::dependent_columns : GroupStatus::ok;
}

void store_errors(const Dataset& data, const LinearModel& model, Index rows, double* errors) {
  const Covariance covariance =
      coefficient_covariance({data.x, {}, data.weights, data.centre}, std::nullopt, 0, 0);
  const Index freedom = rows - covariance.root.cols();
  if (freedom <= 0) return;
  Buffer<double> fitted(data.rows());
  predict_means({data.x, model, *make_family({"squared"})}, false, fitted.data());
  double squares = 0;
  for_each_block({0, data.rows()}, kMaxBlockRows, [&](Range block) {
    double scratch[2][kMaxBlockRows];
    squares += kernels().sum_errors({ErrorKind::squared}, data.targets[0].read(block, scratch[0]),
                                    &fitted[block.begin],
                                    read_weights(data.weights, block, scratch[1]), block.size());
  });
  for (Index j = 0; j < data.features() + data.centre; ++j) {
    double deviation = 0;
    for (Index k = 0; k < covariance.root.cols(); ++k)
      deviation = std::hypot(deviation, covariance.root(j, k));
    errors[j] = deviation * std::sqrt(squares / freedom);
  }
  for (const Index j : covariance.aliased) errors[j] = std::numeric_limits<double>::quiet_NaN();
}

void fit_alone(const Problems& problems, Index group) {
  GroupFits& fits = problems.fits;
  fits.attempt(group, [&] {
    const TakenRows taken(problems.data, problems.groups.of(group));
    const Dataset& data = taken.data();
    const double alpha = problems.alphas[group];
    LeastSquaresOptions options;
    options.alphas = {alpha};
    const LeastSquaresResult found = solve_least_squares(*SourceForFit(taken.source()), options);
    const Index rows = weighted_rows(data);
    // An iterative fit has too many columns for a covariance matrix.
    if (!fits.errors.empty() && found.rank >= 0 &&
        data.features() <= data.x.cell_limits().gram_columns)
      store_errors(data, {found.coef, found.intercept}, rows,
                   &fits.errors[group * (data.features() + 1)]);
    std::ranges::copy(found.coef.values(), &fits.coef[group * data.features()]);
    fits.intercept[group] = found.intercept[0];
    if (found.shortfall > 0) return GroupStatus::not_converged;
    return status_of(data, rows, !found.dependent.empty(), alpha);
  });
}

// Fits kStrip groups at a time, on one thread.
class LaneFitter {
 public:
  explicit LaneFitter(const Problems& problems)
      : problems_(problems),
        features_(problems.data.features()),
        rows_(features_),
        moments_({features_ + 1, problems.data.centre}),
        solver_(problems.data, moments_.shape()) {}

  void fit(RowList groups) {
    sum_small_groups(groups);
    LaneValues alphas{};
    for (Index lane = 0; lane < std::ssize(groups); ++lane) {
      alphas[lane] = problems_.alphas[groups[lane]];
      if (!is_small(groups[lane])) sum_large_group(groups[lane], lane);
    }
    solver_.solve(moments_, alphas);
    for (Index lane = 0; lane < std::ssize(groups); ++lane) {
      is_trusted(lane) ? store(groups[lane], lane) : fit_alone(problems_, groups[lane]);
    }
  }

 private:
  bool is_small(Index group) const {
    return problems_.groups.size(group) * LaneMoments::lane_size(moments_.shape()) <= kMostLaneWork;
  }

  void sum_small_groups(RowList groups) {
    moments_.clear();
    listed_.clear();
    std::array<Range, kStrip> ranges{};
    for (Index lane = 0; lane < std::ssize(groups); ++lane) {
      const RowList own = is_small(groups[lane]) ? problems_.groups.of(groups[lane]) : RowList();
      ranges[lane] = {std::ssize(listed_), std::ssize(listed_) + std::ssize(own)};
      listed_.insert(listed_.end(), own.begin(), own.end());
    }
    if (listed_.empty()) return;
    const TakenRows taken(problems_.data, listed_);
    const Index longest = std::ranges::max(ranges, {}, &Range::size).size();
    for_each_block({0, longest}, LaneRows::kMostSteps, [&](Range steps) {
      rows_.clear(steps.size());
      for (Index lane = 0; lane < kStrip; ++lane) {
        const auto [begin, end] = ranges[lane];
        rows_.read(taken.data(), {begin + steps.begin, std::min(begin + steps.end, end)}, lane, 0);
      }
      for (Index step = 0; step < steps.size(); ++step)
        moments_.set_with_row(moments_, kUnscaled, rows_.at(step));
    });
  }

  void sum_large_group(Index group, Index lane) {
    const TakenRows taken(problems_.data, problems_.groups.of(group));
    try {
      moments_.load_lane(lane, taken.data(), compute_moments(taken.data()),
                         weighted_rows(taken.data()));
    } catch (const NonFinite&) {
      return;  // A lane without rows is not trusted.
    } catch (const std::invalid_argument&) {
      return;
    }
  }

  bool is_trusted(Index lane) const {
    for (Index j = 0; j <= features_; ++j) {
      // A column whose squares have underflowed would pass for a constant.
      const double size = std::abs(moments_.mean(j, lane)) + std::sqrt(moments_.squares(j, lane));
      if (size > 0 && size < 1 / kLargestLaneValue) return false;
    }
    const bool keeps_residuals =
        solver_.get(kResidualError, lane) <= 1e-8 * solver_.get(kResidualSquares, lane);
    return moments_.rows(lane) > 0 && solver_.get(kOthersIndependent, lane) > 0 &&
           solver_.get(kAccurate, lane) > 0 && (keeps_residuals || problems_.fits.errors.empty());
  }

  void store(Index group, Index lane) {
    const Shape& shape = problems_.data;
    GroupFits& fits = problems_.fits;
    const auto rows = static_cast<Index>(moments_.rows(lane));
    const auto constants = static_cast<Index>(solver_.get(kConstantColumns, lane));
    for (Index j = 0; j < features_; ++j) fits.coef[group * features_ + j] = solver_.coef(j, lane);
    fits.intercept[group] = solver_.get(kIntercept, lane);
    fits.status[group] = status_of(shape, rows, constants > 0, problems_.alphas[group]);

    const Index freedom = rows - shape.centre - (features_ - constants);
    if (fits.errors.empty() || freedom <= 0) return;
    const double noise = solver_.get(kResidualSquares, lane) / freedom;
    double* errors = &fits.errors[group * (features_ + 1)];
    for (Index j = 0; j < features_; ++j) {
      if (solver_.variance(j, lane) > 0) errors[j] = std::sqrt(noise * solver_.variance(j, lane));
    }
    if (shape.centre) errors[features_] = std::sqrt(noise * solver_.get(kInterceptVariance, lane));
  }

  const Problems& problems_;
  Index features_;
  std::vector<std::int32_t> listed_;
  LaneRows rows_;
  LaneMoments moments_;
  LaneFits solver_;
};

}  // namespace

GroupFits group_least_squares(const Dataset& data, const LevelRows& groups,
                              std::span<const double> alphas, bool with_errors) {
  GroupFits fits(groups.count(), 1, data.features(), with_errors);
  const Problems problems{data, groups, alphas, fits};
  const bool suits_lanes = data.features() <= kMostLaneFeatures && !has_tiny_column(data);
  for_each_batch(groups, [&](RowList batch) {
    std::vector<std::int32_t> wanted;
    std::ranges::copy_if(batch, std::back_inserter(wanted),
                         [&](Index g) { return !std::isnan(alphas[g]); });
    if (!suits_lanes) {
      for (const Index group : wanted) fit_alone(problems, group);
      return;
    }
    LaneFitter fitter(problems);
    for_each_block({0, std::ssize(wanted)}, kStrip, [&](Range some) {
      fitter.fit(RowList(wanted).subspan(some.begin, some.size()));
    });
  });
  return fits;
}

}  // namespace fastfit
