// The shape and precision of an X whose rows are elsewhere, or gone.
#pragma once

#include <stdexcept>
#include <utility>

#include "design/design.hpp"

namespace fastfit {

class Outline final : public Design {
 public:
  Outline(Index rows, Vector epsilons)
      : Design(rows, std::ssize(epsilons)), epsilons_(std::move(epsilons)) {}

  double epsilon(Index col) const override { return epsilons_[col]; }
  Index block_rows() const override { return kMaxBlockRows; }

  void pack(Range, Range, Transform, Strips) const override { refuse(); }
  void summarize(Range, Transform, ColumnTotals) const override { refuse(); }
  void multiply(Range, const double*, VectorSet<const double>, VectorSet<double>,
                Ahead) const override {
    refuse();
  }
  void project(Range, const double*, VectorSet<const double>, VectorSet<double>,
               Ahead) const override {
    refuse();
  }
  std::unique_ptr<Design> select(std::span<const Index>) const override { refuse(); }
  void add_spans(Range, std::vector<Span>&) const override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw std::logic_error("this method needs the rows of X"); }

  Vector epsilons_;
};

}  // namespace fastfit
