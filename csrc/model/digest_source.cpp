#include "model/digest_source.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "model/quadratic_objective.hpp"

namespace fastfit {
namespace {

constexpr Index kGradientAt = 3;  // In Answer::sums.

class SummedObjective final : public Objective {
 public:
  SummedObjective(const Ask& ask, Index rows, const Coordinates& coordinates, const Loss& loss)
      : ask_(ask), rows_(rows), coordinates_(coordinates), traits_(loss.traits) {}

  Index rows() const override { return rows_; }
  bool can_sample() const override { return false; }

  Evaluation evaluate(std::span<const double> point, Index /*every*/) const override {
    const Vector& means = pass(point, hessian_rides_along() ? Extra::hessian : Extra::nothing).sums;
    const auto gradient = means.begin() + kGradientAt;
    return {means[1], Vector(gradient, gradient + coordinates_.size()), std::sqrt(means[2])};
  }

  Evaluation evaluate(std::span<const double> point,
                      std::span<const Range> /*runs*/) const override {
    return evaluate(point, 1);
  }

  Matrix hessian(std::span<const double> point, Index /*every*/) const override {
    return matrix_of(pass(point, Extra::hessian), coordinates_.size(), coordinates_.size());
  }

  Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                           const RowSample& /*sample*/) const override {
    const Index stride = std::ssize(columns) + 1;
    return matrix_of(pass(point, Extra::gradient_products, columns), stride,
                     stride * traits_.outputs);
  }

  Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                      double least_curvature) const override {
    const Matrix& root = pass(point, Extra::hessian_root, columns, least_curvature).root;
    check_shape(root.cols() == (std::ssize(columns) + 1) * traits_.outputs);
    return root;
  }

  Extremes extremes(std::span<const double> point) const override {
    const Vector& largest = pass(point, Extra::extremes).largest;
    return {largest[0], -largest[1]};
  }

  // Decoding a Parquet value takes about 5 ns, and a round trip to a cluster 10 ms.
  double pass_cost(Index /*every*/) const override {
    return 5.0 * rows_ * coordinates_.stride() + 1e7;
  }
  double hessian_cost(Index every) const override {
    return hessian_rides_along() ? 0 : pass_cost(every) * (1 + gram_share());
  }

 private:
  // The Hessian's arithmetic, at 45 multiply-adds a nanosecond, over the cost of reading.
  double gram_share() const {
    const Index grams = std::max<Index>(1, traits_.outputs * (traits_.outputs - 1) / 2);
    return static_cast<double>(grams * coordinates_.stride()) / (45 * 5);
  }
  bool hessian_rides_along() const { return gram_share() < 1; }

  static void check_shape(bool is_right) {
    if (!is_right) throw std::invalid_argument("the parts' answer has the wrong shape");
  }

  Matrix matrix_of(const Answer& answer, Index rows, Index cols) const {
    const Index first = kGradientAt + coordinates_.size();
    check_shape(std::ssize(answer.sums) == first + rows * cols);
    Matrix result(rows, cols);
    std::copy_n(&answer.sums[first], rows * cols, result.data());
    return result;
  }

  const Answer& pass(std::span<const double> point, Extra extra,
                     std::span<const Index> columns = {}, double least_curvature = 0) const {
    const bool known = std::ranges::equal(point, asked_.point) && columns.empty() &&
                       (extra == Extra::nothing || extra == asked_.extra);
    if (known) return answer_;
    const Question question{traits_.outputs,
                            traits_.huber_delta,
                            coordinates_.y_shift(),
                            coordinates_.summary(),
                            coordinates_.stiffness(),
                            {point.begin(), point.end()},
                            extra,
                            {columns.begin(), columns.end()},
                            least_curvature};
    answer_ = ask_(question);
    check_shape(std::ssize(answer_.sums) >= kGradientAt + coordinates_.size() &&
                answer_.largest.size() == 2);
    scale_by(1 / std::sqrt(answer_.sums[0]), answer_.root.values());
    scale_by(1 / answer_.sums[0], answer_.sums);
    asked_ = question;
    return answer_;
  }

  const Ask& ask_;
  Index rows_;
  const Coordinates& coordinates_;
  LossTraits traits_;
  mutable Question asked_{};
  mutable Answer answer_;
};

}  // namespace

DigestSource::DigestSource(Digest digest, Ask ask, std::optional<Baseline> baseline)
    : digest_(std::move(digest)),
      outline_(digest_.rows, digest_.epsilons),
      data_{outline_, std::vector<Column>(digest_.width() - digest_.ones() - 1), std::nullopt,
            digest_.centre},
      ask_(std::move(ask)),
      baseline_(std::move(baseline)) {}

ColumnSummary DigestSource::summarize() const {
  ColumnSummary summary = digest_.moments.columns;
  // A sparse part that cannot take a shift makes it an offset, in answer().
  std::fill_n(summary.scaling.shiftable.begin(), digest_.ones(), digest_.centre);
  return summary;
}

Baseline DigestSource::baseline(const ColumnSummary& summary, const Loss& /*loss*/) const {
  return baseline_ ? *baseline_ : mean_baseline(data_, summary);
}

std::unique_ptr<Objective> DigestSource::objective(const Coordinates& coordinates,
                                                   const Loss& loss) const {
  if (ask_) return std::make_unique<SummedObjective>(ask_, digest_.rows, coordinates, loss);
  if (!loss.traits.is_squared || !digest_.has_cross())
    throw std::logic_error("this loss needs the rows");
  return std::make_unique<QuadraticObjective>(digest_.moments, coordinates);
}

Answer DigestSource::answer(const Dataset& part, double weight, const Question& question) const {
  ColumnSummary summary = question.summary;
  if (part.x.sparse()) {  // The same mean, but as an offset where this part cannot be shifted.
    const std::vector<char> shiftable = guess_scaling(part).shiftable;
    for (Index j = 0; j < part.x.cols(); ++j) {
      if (shiftable[j]) continue;
      summary.offset[j] = summary.scaled_mean(j);
      summary.scaling.shift[j] = 0;
    }
  }
  const Coordinates coordinates(data_, std::move(summary), question.outputs, question.y_shift,
                                question.stiffness);
  const auto loss = question.huber_delta    ? huber_loss(*question.huber_delta)
                    : question.outputs == 1 ? logistic_loss()
                                            : multinomial_loss(question.outputs);
  const LinearObjective objective(part, coordinates, *loss);
  const Vector& point = question.point;
  Matrix summed;
  Matrix root;
  Extremes extremes;
  switch (question.extra) {
    case Extra::nothing:
      break;
    case Extra::hessian:
      summed = objective.hessian(point, 1);
      break;
    case Extra::extremes:
      extremes = objective.extremes(point);
      break;
    case Extra::gradient_products:
      summed = objective.gradient_products(point, question.columns, {{0, part.rows()}});
      break;
    case Extra::hessian_root:
      root = objective.hessian_root(point, question.columns, question.least_curvature);
      break;
  }
  const Evaluation found = objective.evaluate(point, 1);
  Vector sums{1, found.value, square(found.derivative_rms)};
  sums.insert(sums.end(), found.gradient.begin(), found.gradient.end());
  sums.insert(sums.end(), summed.values().begin(), summed.values().end());
  scale_by(weight, sums);
  scale_by(std::sqrt(weight), root.values());
  return {std::move(sums), {extremes.worst_loss, -extremes.least_curvature}, std::move(root)};
}

}  // namespace fastfit
