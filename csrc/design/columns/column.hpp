// A view of one column of numbers, of any type and stride. The caller owns the memory.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "linalg/matrix.hpp"

namespace fastfit {

constexpr Index type_size(Type type) {
  constexpr Index kSizes[] = {8, 4, 8, 4, 2, 1, 8, 4, 2, 1};
  return kSizes[static_cast<int>(type)];
}

// The relative spacing of the values that a type holds, once read as doubles.
constexpr double type_epsilon(Type type) {
  return type == Type::f32 ? std::numeric_limits<float>::epsilon()
                           : std::numeric_limits<double>::epsilon();
}

struct Column {
  Values values;
  Index size;

  static Column over(const double* first, Index size) {
    return {{reinterpret_cast<const char*>(first), sizeof(double), Type::f64}, size};
  }

  // The one value, in every row.
  static Column repeating(const double* value, Index size) {
    return {{reinterpret_cast<const char*>(value), 0, Type::f64}, size};
  }

  Values from(Index row) const {
    return {values.data + row * values.stride, values.stride, values.type};
  }

  bool adjacent() const { return values.stride == type_size(values.type); }

  // The rows as doubles: in place where they already are, and otherwise in `scratch`.
  const double* read(Range rows, double* scratch) const {
    const Values first = from(rows.begin);
    if (first.type == Type::f64 && adjacent() &&
        reinterpret_cast<std::uintptr_t>(first.data) % alignof(double) == 0) {
      return reinterpret_cast<const double*>(first.data);
    }
    kernels().to_doubles(first, rows.size(), scratch);
    return scratch;
  }

  double operator[](Index row) const {
    double value = 0;
    kernels().to_doubles(from(row), 1, &value);
    return value;
  }

  // The memory to prefetch for these rows; none where most of it would be other data.
  Span span(Range rows) const {
    return adjacent() ? Span{from(rows.begin).data, from(rows.end).data} : Span{};
  }
};

// Non-negative row weights, not all zero; absent when every row counts once.
using Weights = std::optional<Column>;

inline const double* read_weights(const Weights& weights, Range rows, double* scratch) {
  return weights ? weights->read(rows, scratch) : nullptr;
}

inline double total_weight(const double* weights, Index count) {
  return weights ? kernels().total(weights, count) : static_cast<double>(count);
}

inline Index first_weighted_row(const Weights& weights) {
  Index row = 0;
  while (weights && row + 1 < weights->size && (*weights)[row] == 0) ++row;
  return row;
}

}  // namespace fastfit
