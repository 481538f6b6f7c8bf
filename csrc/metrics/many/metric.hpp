// A metric with its options fixed, to be taken of many groups or resamples of the same rows.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

// They have passed the metric's checks. Classes are numbered from zero; for a ranking, 1 is
// positive.
struct MetricRows {
  Column truth;
  std::vector<Column> predicted;  // One, or a probability for each class.
  Weights weights;
};

class Metric {
 public:
  virtual ~Metric() = default;

  // Some row has weight. kUndefined where the metric is not defined.
  virtual double of(const MetricRows& rows) const = 0;

  // Returns the metric as a function of a group or a resample of `whole`. It keeps a reference to
  // this.
  using OfPart = std::function<double(const MetricRows& part)>;
  virtual OfPart of_parts(const MetricRows& /*whole*/) const {
    return [this](const MetricRows& part) { return of(part); };
  }

  // Returns the metric as a function of the rows' weights, which any thread may call. It keeps a
  // reference to this.
  using Reweighted = std::function<double(const Column& weights)>;
  virtual Reweighted reweighted(const MetricRows& rows) const {
    return [of_part = of_parts(rows), rows](const Column& weights) {
      return of_part({rows.truth, rows.predicted, weights});
    };
  }
};

// "roc_area", "average_precision" or "ks_distance".
std::unique_ptr<Metric> ranking_metric(const std::string& name, double max_fpr);

// The mean error, or the sum.
std::unique_ptr<Metric> error_metric(ErrorFunction function, bool normalize);

// "r2", "explained_variance", "median_absolute_error", "max_error", "deviance" or "d2". The
// parameter is the deviance's power, or for the first two whether the result is to be finite.
std::unique_ptr<Metric> regression_metric(const std::string& name, double parameter);

// As in probability.hpp.
std::unique_ptr<Metric> probability_metric(double eps, bool squared, bool normalize);

struct ClassScore {
  // "right", "wrong", "accuracy", "error_rate", "balanced_accuracy", "adjusted_balanced_accuracy",
  // "kappa", "matthews", "specificity", or "ratio": TP / (TP + share·FP + (1 − share)·FN).
  std::string name;
  // These are for the last two. The average is "binary", "micro", "macro" or "weighted".
  std::string average = "macro";
  std::vector<Index> labels = {};  // The classes to score; if empty, those that occur.
  double share = 0;
  // The value of 0 / 0; NaN is left out of averages. If absent, 0 / 0 leaves the whole undefined.
  std::optional<double> zero_division = std::nullopt;
};

std::unique_ptr<Metric> class_metric(ClassScore score);

}  // namespace fastfit
