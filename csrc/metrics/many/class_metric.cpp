// The metrics of predicted classes, from each class's true and false positives and false negatives.
#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>

#include "metrics/classification/confusion.hpp"
#include "metrics/many/metric.hpp"

namespace fastfit {
namespace {

struct ClassCounts {
  double tp = 0;
  double fp = 0;
  double fn = 0;

  double support() const { return tp + fn; }
  double predicted() const { return tp + fp; }
};

struct Marginals {
  std::map<Index, ClassCounts> classes;  // Those that have weight, as true or as predicted.
  double right = 0;
  double wrong = 0;

  explicit Marginals(const MetricRows& rows) {
    const LabelPairs pairs = count_label_pairs(rows.truth, rows.predicted[0], rows.weights);
    for (Index k = 0; k < std::ssize(pairs.rows); ++k) {
      const double weight = pairs.weights[k];
      if (weight == 0) continue;
      const auto truth = static_cast<Index>(rows.truth[pairs.rows[k]]);
      const auto predicted = static_cast<Index>(rows.predicted[0][pairs.rows[k]]);
      (truth == predicted ? right : wrong) += weight;
      (truth == predicted ? classes[truth].tp : classes[truth].fn) += weight;
      if (truth != predicted) classes[predicted].fp += weight;
    }
  }

  double total() const { return right + wrong; }

  // Σ a_i·b_j over all pairs of different classes. Subtracting from a total would lose a rare one.
  template <class A, class B>
  double across(A a, B b) const {
    double sum = 0;
    double earlier_a = 0;
    double earlier_b = 0;
    for (const auto& [code, counts] : classes) {
      const double own_a = std::invoke(a, counts) / total();
      const double own_b = std::invoke(b, counts) / total();
      sum += own_a * earlier_b + own_b * earlier_a;
      earlier_a += own_a;
      earlier_b += own_b;
    }
    return sum;
  }
};

double balanced_accuracy(const Marginals& marginals, bool adjusted) {
  double recalls = 0;
  double count = 0;
  for (const auto& [code, counts] : marginals.classes) {
    if (counts.support() == 0) continue;
    recalls += counts.tp / counts.support();
    ++count;
  }
  if (!adjusted) return recalls / count;
  return count > 1 ? (recalls - 1) / (count - 1) : kUndefined;
}

double kappa(const Marginals& marginals) {
  const double expected = marginals.across(&ClassCounts::support, &ClassCounts::predicted);
  return expected > 0 ? 1 - marginals.wrong / marginals.total() / expected : kUndefined;
}

double matthews(const Marginals& marginals) {
  const double spread =
      std::sqrt(marginals.across(&ClassCounts::support, &ClassCounts::support)) *
      std::sqrt(marginals.across(&ClassCounts::predicted, &ClassCounts::predicted));
  double covariance = marginals.across(&ClassCounts::tp, &ClassCounts::predicted);
  for (const auto& [code, counts] : marginals.classes)
    covariance -= counts.fn / marginals.total() * (counts.predicted() / marginals.total());
  return spread > 0 ? std::clamp(covariance / spread, -1.0, 1.0) : kUndefined;
}

// Each class's ratio is good / (good + bad).
double averaged_ratio(const Marginals& marginals, const ClassScore& score) {
  struct Ratio {
    double good = 0;
    double bad = 0;
    double support = 0;
  };
  std::vector<Ratio> ratios;
  const auto add = [&](const ClassCounts& counts) {
    Ratio ratio{counts.tp, score.share * counts.fp + (1 - score.share) * counts.fn,
                counts.support()};
    if (score.name == "specificity") {
      const double others_wrong = std::max(marginals.wrong - counts.fp - counts.fn, 0.0);
      ratio = {marginals.right - counts.tp + others_wrong, counts.fp, counts.support()};
    }
    if (ratios.empty() || score.average != "micro") return ratios.push_back(ratio);
    ratios[0].good += ratio.good;
    ratios[0].bad += ratio.bad;
  };
  for (const Index label : score.labels)
    add(marginals.classes.contains(label) ? marginals.classes.at(label) : ClassCounts());
  if (score.labels.empty()) {
    for (const auto& [code, counts] : marginals.classes) add(counts);
  }

  double plain = 0;
  double count = 0;
  double weighted = 0;
  double support = 0;
  for (const Ratio& ratio : ratios) {
    const double both = ratio.good + ratio.bad;
    if (both == 0 && !score.zero_division) return kUndefined;
    const double value = both > 0 ? ratio.good / both : score.zero_division.value_or(0);
    if (std::isnan(value)) continue;
    plain += value;
    ++count;
    weighted += ratio.support * value;
    support += ratio.support;
  }
  return score.average == "weighted" && support > 0 ? weighted / support : plain / count;
}

class ClassMetric final : public Metric {
 public:
  explicit ClassMetric(ClassScore score) : score_(std::move(score)) {}

  double of(const MetricRows& rows) const override { return of_marginals(Marginals(rows)); }

  // A plain mean over fewer classes than the whole has would be another metric.
  OfPart of_parts(const MetricRows& whole) const override {
    if (!is_balanced_accuracy() && !is_macro_average()) return Metric::of_parts(whole);
    return [this, all = count_classes(Marginals(whole))](const MetricRows& part) {
      const Marginals marginals(part);
      return count_classes(marginals) == all ? of_marginals(marginals) : kUndefined;
    };
  }

 private:
  bool is_balanced_accuracy() const { return score_.name.ends_with("balanced_accuracy"); }

  bool is_macro_average() const {
    return (score_.name == "ratio" || score_.name == "specificity") && score_.average == "macro";
  }

  // How many classes are averaged over, and how many of those have true rows.
  std::pair<Index, Index> count_classes(const Marginals& marginals) const {
    const auto is_true = [&](Index code) {
      return marginals.classes.contains(code) && marginals.classes.at(code).support() > 0;
    };
    if (!score_.labels.empty())
      return {std::ssize(score_.labels), std::ranges::count_if(score_.labels, is_true)};
    Index with_support = 0;
    for (const auto& [code, counts] : marginals.classes) with_support += counts.support() > 0;
    return {is_balanced_accuracy() ? with_support : std::ssize(marginals.classes), with_support};
  }

  double of_marginals(const Marginals& marginals) const {
    const std::string& name = score_.name;
    if (name == "ratio" || name == "specificity") return averaged_ratio(marginals, score_);
    if (name == "right") return marginals.right;
    if (name == "wrong") return marginals.wrong;
    if (name == "accuracy") return marginals.right / marginals.total();
    if (name == "error_rate") return marginals.wrong / marginals.total();
    if (name == "balanced_accuracy") return balanced_accuracy(marginals, false);
    if (name == "adjusted_balanced_accuracy") return balanced_accuracy(marginals, true);
    if (name == "kappa") return kappa(marginals);
    if (name == "matthews") return matthews(marginals);
    throw std::invalid_argument("no metric is named '" + name + "'");
  }

  ClassScore score_;
};

}  // namespace

std::unique_ptr<Metric> class_metric(ClassScore score) {
  return std::make_unique<ClassMetric>(std::move(score));
}

}  // namespace fastfit
