// The dependencies among indicator columns that the codes alone show. A factor's levels add up to
// the ones. And where the rows join the levels of two factors into separate groups, as they do if
// one is nested in the other, a group's levels of the one add up to its levels of the other.
#pragma once

#include <cstdint>
#include <vector>

#include "design/dataset.hpp"
#include "design/passes/sparse_gram.hpp"

namespace fastfit {

// Independent combinations of columns, with coefficients ±1, that the centred X takes to zero.
class LevelRelations {
 public:
  // Among the columns that vary, in the rows that have weight.
  LevelRelations(const Dataset& data, const std::vector<char>& varies);
  LevelRelations(const Shape& shape, const SparseGram& gram, const Scaling& scaling,
                 const std::vector<char>& varies);

  Index count() const { return std::ssize(sizes_); }

  // Sets the flags of the columns that take part.
  void mark_columns(std::vector<char>& flags) const;

  // Takes from the coefficients their part along the relations.
  void remove_from(Vector& coef) const;

 private:
  // A factor's part in some relations: for each level, the one that it is in, or −1.
  struct Terms {
    Index first;
    double sign;
    std::vector<std::int32_t> relations;
  };

  template <class Pairs>
  void find(const Shape& shape, const Pairs& pairs, const std::vector<char>& varies);
  Vector products_with(const Vector& coef) const;
  void add_to(Vector& coef, const Vector& amounts) const;

  Index cols_;
  std::vector<Terms> terms_;
  Vector sizes_;  // How many columns each relation has.
};

}  // namespace fastfit
