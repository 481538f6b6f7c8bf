// Sums the SparseGram of a stack. The rows are sorted by each large factor once, so that a level's
// list is made by one thread, in a fixed order.
#pragma once

#include <memory>
#include <vector>

#include "design/dataset.hpp"
#include "design/passes/sparse_gram.hpp"
#include "design/stacked/stacked_design.hpp"

namespace fastfit {

class SparseGramPass {
 public:
  // Keeps a reference.
  explicit SparseGramPass(const Stack& parts);

  SparseGram sum(const Scaling& scaling, const Vector& weights) const;

 private:
  struct Ordered {
    Factor factor;
    Index position;  // Of level 0.
    LevelRows rows;  // Empty in the corner.
  };

  void order_columns();
  void copy_positions();
  void find_lists(Index f);
  std::vector<Range> chunks_of(Index f) const;
  Index full_count() const { return full_count_; }
  Matrix sum_corner(const Scaling& scaling, const Vector& weights) const;
  void sum_numbers(const Ordered& large, const Scaling& scaling, const Vector& weights,
                   SparseGram& gram) const;
  void sum_curve(const Ordered& large, const Curve& curve, Index at, const Scaling& scaling,
                 const Vector& weights, SparseGram& gram) const;
  template <bool kCounts>
  void sum_levels(Index f, Range levels, const Scaling& by_position, const Vector& weights,
                  SparseGram& gram) const;

  const Stack& parts_;
  Index full_count_;  // The numbers, the curves' columns and the ones, which every list has.
  std::shared_ptr<GramPattern> pattern_;
  std::vector<Ordered> factors_;  // Ascending in size.
  Index small_count_ = 0;         // Of those in the corner.
  std::unique_ptr<Design> corner_;
  // For each row, its position in each factor but the last: one cache line, not one a factor. That
  // of no level is 0, where no level lies.
  Buffer<std::int32_t> row_positions_;
};

}  // namespace fastfit
