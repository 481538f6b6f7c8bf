// What setting up a fit asks of the data, so that the solvers need not know where its rows are.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>

#include "model/families/baseline.hpp"
#include "model/objectives/linear_objective.hpp"
#include "moments/digest.hpp"

namespace fastfit {

class Source {
 public:
  virtual ~Source() = default;

  virtual const Shape& shape() const = 0;

  // A source has one of these two.
  virtual const Dataset* rows() const { return nullptr; }
  virtual const Digest* digest() const { return nullptr; }

  const Dataset& required_rows() const {
    if (rows() == nullptr) throw std::invalid_argument("this method needs the rows of X");
    return *rows();
  }

  virtual ColumnSummary summarize() const = 0;
  virtual Baseline baseline(const ColumnSummary& summary, const Family& family) const = 0;

  // The result keeps references to its arguments, and to the source.
  virtual std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                               const Family& family) const = 0;
};

class RowSource final : public Source {
 public:
  // `x` is the dataset's.
  RowSource(std::unique_ptr<Design> x, Dataset data) : x_(std::move(x)), data_(std::move(data)) {}

  const Shape& shape() const override { return data_; }
  const Dataset* rows() const override { return &data_; }
  // A search may fit one source many times. The summary of a broad X is too large to keep twice.
  ColumnSummary summarize() const override {
    if (64 * data_.features() > data_.rows()) return summarize_columns(data_);
    if (!summary_) summary_ = summarize_columns(data_);
    return *summary_;
  }
  Baseline baseline(const ColumnSummary& summary, const Family& family) const override {
    return find_baseline(data_, summary, family);
  }
  std::unique_ptr<Objective> objective(const Coordinates& coordinates,
                                       const Family& family) const override {
    return std::make_unique<LinearObjective>(data_, coordinates, family);
  }

 private:
  std::unique_ptr<Design> x_;
  Dataset data_;
  mutable std::optional<ColumnSummary> summary_;  // So one thread at a time may ask for it.
};

// A copy of some of a dataset's rows.
class TakenRows {
 public:
  TakenRows(const Dataset& all, RowList rows) : source_(take(all, rows, columns_)) {}

  const Source& source() const { return source_; }
  const Dataset& data() const { return *source_.rows(); }

 private:
  static RowSource take(const Dataset& all, RowList rows, TakenColumns& columns) {
    std::unique_ptr<Design> x = all.x.take(rows);
    Dataset data(*x, columns.take(all.targets, rows), columns.take(all.weights, rows), all.centre);
    return {std::move(x), std::move(data)};
  }

  TakenColumns columns_;
  RowSource source_;
};

// A source in the storage that suits many passes over it. Keeps a reference.
class SourceForFit {
 public:
  explicit SourceForFit(const Source& given) : given_(given) {
    const Dataset* rows = given.rows();
    if (std::unique_ptr<Design> x = rows ? rows->x.with_factors() : nullptr) {
      Dataset data(*x, rows->targets, rows->weights, rows->centre);
      copy_ = std::make_unique<RowSource>(std::move(x), std::move(data));
    }
  }

  const Source& operator*() const { return copy_ ? *copy_ : given_; }

 private:
  const Source& given_;
  std::unique_ptr<Source> copy_;
};

}  // namespace fastfit
