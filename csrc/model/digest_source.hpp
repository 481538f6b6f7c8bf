// Data known by its digest. For the squared loss that is enough. Other losses are summed over parts
// that are streamed or on other machines: the host asks each for answer() and adds the results up.
#pragma once

#include <functional>
#include <optional>

#include "design/outline.hpp"
#include "model/source.hpp"

namespace fastfit {

// What a pass finds, beside the value and the gradient. Each is a method of Objective.
enum class Extra : std::uint8_t { nothing, hessian, extremes, gradient_products, hessian_root };

// With the digest, all that a part needs to know for one pass.
struct Question {
  Index outputs;
  std::optional<double> huber_delta;  // Otherwise the loss is a cross-entropy.
  double y_shift;
  ColumnSummary summary;  // Of the point's coordinates, which a solver may have moved.
  Vector stiffness;
  Vector point;
  Extra extra;
  std::vector<Index> columns;
  double least_curvature;
};

struct Answer {
  // To be added over parts: the weight, and times that the value, the mean squared derivative, the
  // gradient and any Hessian or products.
  Vector sums;
  Vector largest;  // To be maximised over parts: the worst loss, and minus the least curvature.
  Matrix root;     // To be merged by QR: any root of the Hessian, times √weight.
};

using Ask = std::function<Answer(const Question&)>;

class DigestSource final : public Source {
 public:
  // Without `ask` and a baseline, the digest has cross products and the loss is squared.
  explicit DigestSource(Digest digest, Ask ask = {}, std::optional<Baseline> baseline = {});

  const Dataset& data() const override { return data_; }
  const Digest* digest() const override { return &digest_; }
  ColumnSummary summarize() const override;
  Baseline baseline(const ColumnSummary& summary, const Loss& loss) const override;
  std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                       const Loss& loss) const override;

  // `part` is some of the digested rows, and has this total weight.
  Answer answer(const Dataset& part, double weight, const Question& question) const;

 private:
  Digest digest_;
  Outline outline_;
  Dataset data_;
  Ask ask_;
  std::optional<Baseline> baseline_;
};

}  // namespace fastfit
