// With δ = epsilon·σ, shares s of the weight and residuals r, the objective over 2·epsilon is
//   δ / (2·epsilon²) + Σ s·H(r) + ½·Σ ridge·w²,
// where H(r) is the largest v·r − ½·δ·v² for a slope v in [−1, 1]. At the optimum
//   ridge·w = Xᵀ(s·v),  Σ s·v = 0,  r = δ·v + over − under,  room = (1 / epsilon² − Σ s·v²) / 2,
// and over·(1 − v), under·(1 + v) and δ·room are zero. The steps lead those products there
// together.
#include "solvers/huber/dual_huber.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/hessian_free/ridge_columns.hpp"
#include "solvers/huber/row_system.hpp"

namespace fastfit {
namespace {

// These were chosen on film titles, as words and as characters, and on random sparse rows.
constexpr double kRoomWeight = 0.1;  // Of δ·room, beside one for each bound of the mean row.
constexpr double kCentring = 0.2;    // The share of the products that a step aims to leave.
constexpr double kKept = 0.05;       // No step takes a positive variable under this share of it.
// So many rows are held back one by one, and do not shorten the step. With a hundredth of them and
// a fifth of the damping, the gap of all 58,788 titles does not close.
constexpr double kHeldRows = 0.001;
constexpr Index kFewHeldRows = 6;  // A small table may hold back these, up to a hundredth.
constexpr double kDamping = 1.5;
constexpr double kErrorLeft = 0.03;  // In the Newton equations, beside the mean product.
// A step whose equations need more multiplications than this is taken as it is. The next may have
// more of them, and aims less far.
constexpr double kFirstMultiplications = 1000;
constexpr double kMostMultiplications = 20'000;
constexpr double kMultiplicationsGrowth = 1.5;
constexpr double kSlowCentring = 0.7;

struct Row {
  double target;
  double share;
  double score = 0;
  // 1 − v and 1 + v. A far outlier needs more digits of them than v has.
  double headroom = 1;
  double footroom = 1;
  double over = 0;
  double under = 0;
};

struct RowStep {
  double slope;
  double over;
  double under;
};

class DualHuber {
 public:
  DualHuber(const Dataset& data, const Coordinates& coordinates, RidgeColumns columns,
            double epsilon, double z_scale)
      : coordinates_(coordinates),
        columns_(std::move(columns)),
        x_(columns_.x),
        most_squares_(1 / square(epsilon)),
        z_scale_(z_scale),
        row_length_(typical_row_length(columns_)),
        rows_(data.rows()),
        slopes_(data.rows()),
        weighted_slopes_(data.rows()),
        coef_(data.features()),
        pulls_(data.features()),
        system_(data.x, coordinates.scaling().shift, x_, data.centre, slopes_),
        threshold_(z_scale),
        room_(most_squares_ / 2) {
    for (Index i = 0; i < data.rows(); ++i) {
      const double share = (data.weights ? (*data.weights)[i] : 1) / coordinates.summary().weight;
      const double target = share > 0 ? data.targets[0][i] - coordinates.y_shift() : 0;
      rows_[i] = {.target = target,
                  .share = share,
                  .over = std::max(target, 0.0) + z_scale / 2,
                  .under = std::max(-target, 0.0) + z_scale / 2};
    }
  }

  struct Measure {
    double objective;
    double relative_gap;
    double change;  // Of the predictor since the last measure, as a share of its scale.
  };
  Measure measure();

  void step();

  // Where σ vanishes, the rows that are fitted exactly must still lie within the threshold.
  double threshold() const { return std::max({threshold_, 30 * mean_product_, 10 * rows_gap_}); }

  bool is_kinked() const { return threshold() > threshold_; }

  Vector variables() const {
    Vector x(coordinates_.size());
    for (Index j = 0; j < coordinates_.features(); ++j) {
      if (coordinates_.is_free(j)) x[j] = coef_[j] / coordinates_.inverse_unit(j);
    }
    x.back() = intercept_ + dot(coef_, columns_.means);
    return x;
  }

 private:
  template <class Visit>
  void for_weighted_rows(Range range, const Visit& visit) {
    for (Index i = range.begin; i < range.end; ++i) {
      if (rows_[i].share > 0) visit(i, rows_[i]);
    }
  }

  void pose_equations(double goal, double threshold_change);
  RowStep row_step(Index i, double goal) const;
  double rows_reach(double goal) const;

  const Coordinates& coordinates_;
  const RidgeColumns columns_;
  const Gathers& x_;
  double most_squares_;  // For Σ s·v².
  double z_scale_;
  double row_length_;
  std::vector<Row> rows_;
  Vector slopes_;
  Vector weighted_slopes_;
  Vector coef_;
  Vector pulls_;  // Xᵀ(s·v) − ridge·w, and then the step in w that it asks for.
  RowSystem system_;
  double intercept_ = 0;
  double threshold_;  // δ
  double room_;
  double slope_total_ = 0;
  double room_shortfall_ = 0;
  double mean_product_ = 0;
  double rows_gap_ = 0;
  double centring_ = kCentring;
  double most_multiplications_ = kFirstMultiplications;
};

// The gap is a sum of terms that are never negative, so that no outlier's size cancels in it. Nor
// does that size count in the objective that it is compared with.
DualHuber::Measure DualHuber::measure() {
  enum Sum : std::uint8_t {
    kLoss,
    kCappedLoss,
    kGap,
    kProducts,
    kSlopes,
    kSquares,
    kChange,
    kCount
  };
  const auto add_rows = [&](const Gather::Block& block) {
    x_.rows.multiply(block.lines, coef_.data(), block.scratch);
    for_weighted_rows(block.lines, [&](Index i, Row& row) {
      const double score = intercept_ + block.scratch[i - block.lines.begin];
      block.sums[kChange] += row.share * square(score - std::exchange(row.score, score));
      const double r = row.target - score;
      const bool is_inside = std::abs(r) < threshold_;
      const double loss = is_inside ? r * r / (2 * threshold_) : std::abs(r) - threshold_ / 2;
      const double gap = is_inside ? square(r - threshold_ * slopes_[i]) / (2 * threshold_)
                         : r > 0   ? row.headroom * (r - threshold_ * row.footroom / 2)
                                   : row.footroom * (-r - threshold_ * row.headroom / 2);
      weighted_slopes_[i] = row.share * slopes_[i];
      block.sums[kLoss] += row.share * loss;
      block.sums[kCappedLoss] += row.share * std::min(loss, z_scale_);
      block.sums[kGap] += row.share * gap;
      block.sums[kProducts] += row.share * (row.over * row.headroom + row.under * row.footroom);
      block.sums[kSlopes] += weighted_slopes_[i];
      block.sums[kSquares] += weighted_slopes_[i] * slopes_[i];
    });
  };
  const Vector rows = x_.rows.sum({.sums = kCount, .scratch_tables = 1}, add_rows).sums;
  const auto add_columns = [&](const Gather::Block& block) {
    x_.columns.multiply(block.lines, weighted_slopes_.data(), &pulls_[block.lines.begin]);
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      if (!coordinates_.is_free(j)) continue;
      pulls_[j] -= columns_.ridge[j] * coef_[j];
      block.sums[0] += columns_.ridge[j] * square(coef_[j]) / 2;
      block.sums[1] += square(pulls_[j]) / (2 * columns_.ridge[j]);
    }
  };
  const Vector columns = x_.columns.sum({.sums = 2}, add_columns).sums;

  const double room = (most_squares_ - rows[kSquares]) / 2;
  room_shortfall_ = room - room_;
  rows_gap_ = rows[kGap];
  slope_total_ = coordinates_.has_intercept() ? rows[kSlopes] : 0;
  mean_product_ = (rows[kProducts] + threshold_ * room_) / (2 + kRoomWeight);
  const double rest = threshold_ * most_squares_ / 2 + columns[0];
  // Slopes that break a constraint are charged for it. Residuals are no more exact than `noise`.
  const double noise = 1e-15 * (z_scale_ + std::abs(intercept_));
  const double of_rows = rows[kGap] + (room > 0 ? threshold_ * room : -z_scale_ * room) +
                         z_scale_ * std::abs(slope_total_);
  return {rows[kLoss] + rest,
          (std::max(of_rows - noise, 0.0) + columns[1]) / (rows[kCappedLoss] + rest),
          std::sqrt(rows[kChange]) / z_scale_};
}

// The equations in s·v, once the other variables are eliminated.
void DualHuber::pose_equations(double goal, double threshold_change) {
  // Steps in w are damped by each column's mean square. The first term stands in for a weak ridge
  // while the products are large, and the second keeps a column in wild units from swamping the
  // rest.
  const double damping =
      kDamping * std::min(mean_product_ / z_scale_, 1.0) / z_scale_ + 0.1 / row_length_;
  x_.columns.sum_evenly({.value_time = 3}, [&](const Gather::Block& block) {
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      const double mean_square = columns_.variances[j] + square(columns_.means[j]);
      system_.spread[j] =
          coordinates_.is_free(j) ? 1 / (columns_.ridge[j] + damping * mean_square) : 0;
      pulls_[j] *= system_.spread[j];
    }
  });
  x_.rows.sum({.scratch_tables = 1}, [&](const Gather::Block& block) {
    x_.rows.multiply(block.lines, pulls_.data(), block.scratch);
    for_weighted_rows(block.lines, [&](Index i, const Row& row) {
      system_.softness[i] =
          (threshold_ + row.over / row.headroom + row.under / row.footroom) / row.share;
      system_.residual[i] = row.target - row.score - block.scratch[i - block.lines.begin] -
                            (threshold_ + threshold_change) * slopes_[i] - goal / row.headroom +
                            goal / row.footroom;
    });
  });
  system_.tie = threshold_ / room_;
}

RowStep DualHuber::row_step(Index i, double goal) const {
  const Row& row = rows_[i];
  const double slope = system_.solution()[i] / row.share;
  return {slope, (goal + row.over * slope) / row.headroom - row.over,
          (goal - row.under * slope) / row.footroom - row.under};
}

// The inverse of the longest step that keeps the variables of nearly all rows positive.
double DualHuber::rows_reach(double goal) const {
  Vector reaches;
  for (Index i = 0; i < std::ssize(rows_); ++i) {
    const Row& row = rows_[i];
    if (row.share == 0) continue;
    const RowStep change = row_step(i, goal);
    const double reach = std::max({change.slope / row.headroom, -change.slope / row.footroom,
                                   -change.over / row.over, -change.under / row.under});
    reaches.push_back(std::isnan(reach) ? INFINITY : reach);
  }
  const Index count = std::ssize(reaches);
  const auto held = reaches.begin() + std::max(static_cast<Index>(kHeldRows * count),
                                               std::min(kFewHeldRows, count / 100));
  std::ranges::nth_element(reaches, held, std::greater());
  return *held;
}

void DualHuber::step() {
  const double goal = centring_ * mean_product_;
  const auto threshold_change_for = [&](double room_change) {
    return (kRoomWeight * goal - threshold_ * room_change) / room_ - threshold_;
  };
  pose_equations(goal, threshold_change_for(room_shortfall_));
  // So that the residuals' errors fall as the products do, whether or not δ falls too.
  const double enough = kErrorLeft * square(mean_product_) / std::max(mean_product_, threshold_);
  const bool solved =
      system_.solve(-slope_total_, enough, static_cast<Index>(most_multiplications_));
  const double room_change = room_shortfall_ - dot(slopes_, system_.solution());
  const double threshold_change = threshold_change_for(room_change);
  const double reach =
      std::max({rows_reach(goal), -room_change / room_, -threshold_change / threshold_});
  const double length = reach > 1 - kKept ? (1 - kKept) / reach : 1;

  x_.rows.sum_evenly({.value_time = 8}, [&](const Gather::Block& block) {
    for_weighted_rows(block.lines, [&](Index i, Row& row) {
      const RowStep change = row_step(i, goal);
      const double slope =
          std::clamp(length * change.slope, (kKept - 1) * row.footroom, (1 - kKept) * row.headroom);
      slopes_[i] += slope;
      row.headroom -= slope;
      row.footroom += slope;
      row.over = std::max(row.over + length * change.over, kKept * row.over);
      row.under = std::max(row.under + length * change.under, kKept * row.under);
    });
  });
  axpy(length, pulls_, coef_);
  axpy(length, system_.column_solution(), coef_);
  intercept_ += length * system_.constant();
  room_ += length * room_change;
  threshold_ += length * threshold_change;
  // What the equations left must not come to outweigh the products.
  centring_ = std::max(solved ? kCentring : kSlowCentring, 1 - length);
  if (!solved)
    most_multiplications_ =
        std::min(kMultiplicationsGrowth * most_multiplications_, kMostMultiplications);
}

// With fewer than half as many columns as rows, σ seldom vanishes. With few columns, the Hessian
// serves at any σ.
bool is_wide(const Dataset& data, const Coordinates& coordinates) {
  constexpr Index kFewColumns = 600;
  Index columns = 0;
  for (Index j = 0; j < coordinates.features(); ++j) columns += coordinates.is_free(j);
  Index rows = 0;
  for (Index i = 0; i < data.rows(); ++i) rows += !data.weights || (*data.weights)[i] > 0;
  return columns > kFewColumns && 2 * columns > rows;
}

}  // namespace

std::optional<Fit> dual_huber(const Task& task, const Coordinates& coordinates, double epsilon,
                              const Options& options) {
  const Dataset* data = task.source.rows();
  if (data == nullptr || !data->x.can_gather() || !is_wide(*data, coordinates)) return std::nullopt;
  Vector ridge = task.penalty.at(task.strength, coordinates)->ridge();
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (!coordinates.is_free(j)) continue;
    ridge[j] /= epsilon * square(coordinates.inverse_unit(j));
    if (!std::isnormal(ridge[j])) return std::nullopt;
  }
  const Gathers x = data->x.gathers(data->x.shift_argument(coordinates.scaling().shift), 1);
  DualHuber point(*data, coordinates, ridge_columns(x, coordinates, ridge), epsilon, task.z_scale);

  constexpr Index kMostIdleSteps = 25;
  Options limits = options;
  limits.stall_after = Options().stall_after;
  Progress progress(limits);
  double best = INFINITY;
  for (Index idle = 0;; point.step()) {
    const auto [objective, gap, change] = point.measure();
    if (!std::isfinite(gap)) return std::nullopt;
    // A step leaves at most about a third of its own change. A kinked fit is judged by its gap
    // alone, as a quantile fit is.
    const double optimality =
        std::max(10 * gap, point.is_kinked() ? 0 : change / 3 / prediction_tol_for(1));
    if (!progress.record(point.variables(), 2 * epsilon * objective, optimality)) break;
    const double left = optimality * objective;
    idle = left < 0.8 * best || progress.result().iterations < 2 ? 0 : idle + 1;
    if (idle == 0) best = left;
    if (idle < kMostIdleSteps) continue;
    progress.stall();
    break;
  }
  Result& result = progress.result();
  if (result.stop == Stop::stalled || result.stop == Stop::diverged) return std::nullopt;
  return Fit{coordinates.to_model(result.x), std::move(result), point.threshold() / epsilon};
}

}  // namespace fastfit
