// What setting up a fit asks of the data, so that the solvers need not know where its rows are.
#pragma once

#include <memory>

#include "linalg/digest.hpp"
#include "model/baseline.hpp"
#include "model/linear_objective.hpp"

namespace fastfit {

class Source {
 public:
  virtual ~Source() = default;

  // Its X may be an outline.
  virtual const Dataset& data() const = 0;

  // Null where the rows are at hand.
  virtual const Digest* digest() const { return nullptr; }

  virtual ColumnSummary summarize() const = 0;
  virtual Baseline baseline(const ColumnSummary& summary, const Loss& loss) const = 0;

  // The result keeps references to its arguments, and to the source.
  virtual std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                               const Loss& loss) const = 0;
};

class RowSource final : public Source {
 public:
  // `x` is the dataset's.
  RowSource(std::unique_ptr<Design> x, Dataset data) : x_(std::move(x)), data_(std::move(data)) {}

  const Dataset& data() const override { return data_; }
  ColumnSummary summarize() const override { return summarize_columns(data_); }
  Baseline baseline(const ColumnSummary& summary, const Loss& loss) const override {
    return find_baseline(data_, summary, loss);
  }
  std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                       const Loss& loss) const override {
    return std::make_unique<LinearObjective>(data_, coordinates, loss);
  }

 private:
  std::unique_ptr<Design> x_;
  Dataset data_;
};

}  // namespace fastfit
