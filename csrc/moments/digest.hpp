// What is kept of a dataset's rows: their moments, in a form that merges with other rows'.
#pragma once

#include "moments/moments.hpp"

namespace fastfit {

struct Digest {
  Moments moments;  // The cross products may be absent.
  Vector epsilons;  // Of X's columns: the coarsest that any part had.
  Index rows = 0;
  Index merges = 0;  // Each adds a rounding.
  bool centre = true;

  static Digest of(const Shape& shape, Moments moments);

  Shape shape() const { return {rows, epsilons, width() - ones() - 1, centre}; }
  Index ones() const { return std::ssize(epsilons); }
  Index width() const { return std::ssize(moments.columns.squares); }
  bool has_cross() const { return moments.cross.cols() > 0; }

  // By Chan's formulas, on means in two parts. The shapes must agree. Throws NonFinite.
  void merge(const Digest& other);

  // What reduce_rows() would give, less the directions that rounding in the products has hidden.
  Matrix reduced_rows() const;
};

}  // namespace fastfit
