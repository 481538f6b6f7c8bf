// A dense X's scaled columns as rows of floats, for products with the Hessian. A Newton step needs
// few digits, and a row that is still in cache serves both halves of the product. Losses and
// gradients always read X itself.
#pragma once

#include "design/dense/row_design.hpp"
#include "model/coordinates.hpp"

namespace fastfit {

class RoundedColumns {
 public:
  // Whether the copy is at most X's size, and X is too large for the second-level cache.
  static bool suit(const Design& x) {
    return 2 * x.row_cost() >= x.cols() && x.rows() * x.cols() > 100'000;
  }

  // Keeps a reference to the data's weights.
  RoundedColumns(const Dataset& data, const Coordinates& coordinates);

  const Dataset& data() const { return data_; }
  // They have the same variables as those of X.
  const Coordinates& coordinates() const { return coordinates_; }

 private:
  Buffer<float> values_;
  RowDesign design_;
  Dataset data_;
  Coordinates coordinates_;
};

}  // namespace fastfit
