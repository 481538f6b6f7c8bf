#include "solvers/many/group_least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>
#include <vector>

#include "design/columns/group_tasks.hpp"
#include "moments/lane_moments.hpp"
#include "runtime/errors.hpp"
#include "solvers/many/group_moments.hpp"
#include "solvers/many/standard_errors.hpp"

namespace fastfit {
namespace {

// Beyond this many rows times products, a group's own Gram pass is quicker than a lane.
constexpr Index kMostLaneWork = 16'000;

struct Problems : GroupedRows {
  std::span<const double> alphas;
  std::map<Index, Moments> summed;
  GroupFits& fits;
};

Index weighted_rows(const Problems& problems, Index group) {
  if (!problems.data.weights) return problems.groups.size(group);
  TakenColumns storage;
  const Column weights = storage.take(*problems.data.weights, problems.groups.of(group));
  Index count = 0;
  for_each_block({0, weights.size}, kMaxBlockRows, [&](Range rows) {
    double scratch[kMaxBlockRows];
    const double* own = weights.read(rows, scratch);
    count += std::count_if(own, own + rows.size(), [](double w) { return w > 0; });
  });
  return count;
}

GroupStatus status_of(const Problems& problems, Index group, Index rows, bool is_dependent) {
  const Index features = problems.features_of(group);
  if (problems.alphas[group] > 0 || features == 0) return GroupStatus::ok;
  if (rows - problems.data.centre < features) return GroupStatus::too_few_rows;
  return is_dependent ? GroupStatus::dependent_columns : GroupStatus::ok;
}

void fit_alone(const Problems& problems, std::int32_t group) {
  GroupFits& fits = problems.fits;
  fits.attempt(group, [&] {
    const std::vector<Index> columns = problems.columns_of({&group, 1});
    const OwnRows taken(problems.data, problems.groups.of(group), columns);
    const SourceForFit stored(taken.source());
    LeastSquaresOptions options;
    options.alphas = {problems.alphas[group]};
    const LeastSquaresResult found = solve_least_squares(*stored, options);
    const Index rows = weighted_rows(problems, group);
    if (!fits.errors.empty()) {
      const Vector errors = standard_errors((*stored).required_rows(), found, rows);
      double* own = &fits.errors[group * (fits.features + 1)];
      for (Index j = 0; j < std::ssize(columns); ++j) own[columns[j]] = errors[j];
      own[fits.features] = errors.back();
    }
    fits.store_coef(group, columns, found.coef.values());
    fits.intercept[group] = found.intercept[0];
    if (found.shortfall > 0) return GroupStatus::not_converged;
    return status_of(problems, group, rows, !found.dependent.empty());
  });
}

Shape shape_of(const Dataset& data, std::span<const Index> columns) {
  Vector epsilons;
  for (const Index j : columns) epsilons.push_back(data.epsilons()[j]);
  return {data.rows(), std::move(epsilons), 1, data.centre};
}

// Fits kStrip groups at a time, on one thread. A column that a group lacks is a constant to it.
class LaneFitter {
 public:
  LaneFitter(const Problems& problems, std::vector<Index> columns)
      : problems_(problems),
        columns_(std::move(columns)),
        shape_(shape_of(problems.data, columns_)),
        features_(shape_.features()),
        coef_(features_),
        rows_(features_),
        moments_({features_ + 1, shape_.centre}),
        solver_(shape_, moments_.shape()) {}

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
    const OwnRows taken(problems_.data, listed_, columns_);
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
    const Index rows = weighted_rows(problems_, group);
    const auto summed = problems_.summed.find(group);
    if (summed != problems_.summed.end() && features_ == problems_.data.features())
      return moments_.load_lane(lane, shape_, summed->second, rows);
    const OwnRows taken(problems_.data, problems_.groups.of(group), columns_);
    try {
      moments_.load_lane(lane, shape_, compute_moments(taken.data()), rows);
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
    GroupFits& fits = problems_.fits;
    const auto rows = static_cast<Index>(moments_.rows(lane));
    const Index rank = features_ - static_cast<Index>(solver_.get(kConstantColumns, lane));
    for (Index j = 0; j < features_; ++j) coef_[j] = solver_.coef(j, lane);
    fits.store_coef(group, columns_, coef_);
    fits.intercept[group] = solver_.get(kIntercept, lane);
    fits.status[group] = status_of(problems_, group, rows, rank < problems_.features_of(group));

    const Index freedom = rows - shape_.centre - rank;
    if (fits.errors.empty() || freedom <= 0) return;
    const double noise = solver_.get(kResidualSquares, lane) / freedom;
    double* errors = &fits.errors[group * (fits.features + 1)];
    for (Index j = 0; j < features_; ++j) {
      if (solver_.variance(j, lane) > 0)
        errors[columns_[j]] = std::sqrt(noise * solver_.variance(j, lane));
    }
    if (shape_.centre)
      errors[fits.features] = std::sqrt(noise * solver_.get(kInterceptVariance, lane));
  }

  const Problems& problems_;
  std::vector<Index> columns_;
  Shape shape_;
  Index features_;
  Vector coef_;
  std::vector<std::int32_t> listed_;
  LaneRows rows_;
  LaneMoments moments_;
  LaneFits solver_;
};

// Nanoseconds to solve a strip of lanes, however few of them are in use.
double strip_time(Index features) {
  const auto width = static_cast<double>(features);
  return features > kMostLaneFeatures ? INFINITY : 0.4 * width * width * width;
}

// What the solver of a single fit and its errors take, beyond any pass that a lane needs too.
double alone_time(const Problems& problems, Index group) {
  const auto width = static_cast<double>(problems.features_of(group));
  const Design& x = problems.data.x;
  const int passes = !problems.fits.errors.empty() + problems.summed.contains(group);
  const double row_time = passes * (x.gram_time() + 2 * x.product_time(1));
  return 10'000 + 5 * width * width + problems.groups.size(group) * row_time;
}

bool may_suit_lane(const Problems& problems, Index group) {
  const Index features = problems.features_of(group);
  const Index rows = problems.groups.size(group);
  // A lane finds no solution of least norm, unless all columns are constant.
  if (problems.alphas[group] == 0 && rows > 1 && rows < features) return false;
  return strip_time(features) < kStrip * alone_time(problems, group);
}

void fit_batch(const Problems& problems, RowList batch, bool allows_lanes) {
  std::vector<std::int32_t> listed;
  double time_alone = 0;
  for (const std::int32_t group : batch) {
    if (std::isnan(problems.alphas[group])) continue;
    if (allows_lanes && may_suit_lane(problems, group)) {
      listed.push_back(group);
      time_alone += alone_time(problems, group);
    } else {
      fit_alone(problems, group);
    }
  }
  std::vector<Index> columns = problems.columns_of(listed);
  if (ceil_div(std::ssize(listed), kStrip) * strip_time(std::ssize(columns)) >= time_alone) {
    for (const std::int32_t group : listed) fit_alone(problems, group);
    return;
  }
  LaneFitter fitter(problems, std::move(columns));
  for_each_block({0, std::ssize(listed)}, kStrip,
                 [&](Range some) { fitter.fit(RowList(listed).subspan(some.begin, some.size())); });
}

}  // namespace

GroupFits group_least_squares(const GroupedRows& rows, std::span<const double> alphas,
                              bool with_errors) {
  GroupFits fits(rows.groups.count(), 1, rows.data.features(), with_errors);
  const bool allows_lanes = !has_tiny_column(rows.data);
  Problems problems{rows, alphas, {}, fits};
  if (allows_lanes && rows.data.features() <= kMostLaneFeatures)
    problems.summed = moments_of_large_groups(rows.data, rows.groups);
  for_each_batch(rows.groups, [&](RowList batch) { fit_batch(problems, batch, allows_lanes); });
  return fits;
}

}  // namespace fastfit
