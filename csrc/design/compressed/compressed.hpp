// The three arrays of a matrix in compressed rows.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/memory.hpp"

namespace fastfit {

struct CompressedView {
  const std::int64_t* starts;
  const std::int32_t* indices;
  const double* values;
};

struct Compressed {
  Buffer<std::int64_t> starts;
  Buffer<std::int32_t> indices;
  Buffer<double> values;

  CompressedView view() const { return {starts.data(), indices.data(), values.data()}; }
};

// The result's columns are in order in each row, whether or not those of `x` are.
Compressed transpose_compressed(CompressedView x, Index rows, Index cols);

// Throws std::invalid_argument unless these are the rows of a matrix with `cols` columns. Returns
// whether every row's columns ascend strictly.
template <class Integer>
bool check_compressed(std::span<const std::int64_t> starts, std::span<const Integer> indices,
                      Index cols);

}  // namespace fastfit
