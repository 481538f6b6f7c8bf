// A dense column-major matrix that owns its memory, and operations on whole vectors.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "runtime/index.hpp"
#include "runtime/memory.hpp"
#include "simd/kernels.hpp"

namespace fastfit {

// The length of a vector that kernels may read and write in whole strips.
constexpr Index padded(Index count) {
  return round_up(count, kStrip);
}

class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index cols) : rows_(rows), cols_(cols), values_(rows * cols) {
    fill_zeros(data(), rows * cols);
  }
  Matrix(const Matrix& other) { *this = other; }
  Matrix(Matrix&&) = default;
  ~Matrix() = default;

  Matrix& operator=(const Matrix& other) {
    if (this == &other) return *this;
    values_.clear();
    values_.resize(other.values_.size());
    rows_ = other.rows_;
    cols_ = other.cols_;
    copy_values(other.data(), std::ssize(values_), data());
    return *this;
  }
  Matrix& operator=(Matrix&&) = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  double& operator()(Index row, Index col) { return values_[col * rows_ + row]; }
  double operator()(Index row, Index col) const { return values_[col * rows_ + row]; }

  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }

  std::span<double> values() { return values_; }
  std::span<const double> values() const { return values_; }

  std::span<double> column(Index col) { return {data() + col * rows_, data() + (col + 1) * rows_}; }
  std::span<const double> column(Index col) const {
    return {data() + col * rows_, data() + (col + 1) * rows_};
  }

  Matrix transposed() const {
    Matrix result(cols_, rows_);
    for (Index j = 0; j < cols_; ++j) {
      for (Index i = 0; i < rows_; ++i) result(j, i) = (*this)(i, j);
    }
    return result;
  }

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Buffer<double> values_;
};

// These run over x; y may be longer.
inline double dot(std::span<const double> x, std::span<const double> y) {
  return kernels().dot(x.data(), y.data(), std::ssize(x));
}

inline void axpy(double factor, std::span<const double> x, std::span<double> y) {
  kernels().axpy(factor, x.data(), y.data(), std::ssize(x));
}

inline double largest_magnitude(std::span<const double> x) {
  double largest = 0;
  for (const double value : x) largest = std::max(largest, std::abs(value));
  return largest;
}

inline double norm(std::span<const double> x) {
  return std::sqrt(dot(x, x));
}

inline void scale_by(double factor, std::span<double> x) {
  for (double& value : x) value *= factor;
}

inline double square(double value) {
  return value * value;
}

// For reduce_chunks(), where each chunk gives sums.
inline void add_vector(Vector& total, const Vector& part) {
  axpy(1, part, total);
}

inline void add_matrix(Matrix& total, const Matrix& part) {
  axpy(1, part.values(), total.values());
}

// Copies the upper triangle to the lower, in tiles that stay in cache.
inline void mirror_upper(Matrix& a) {
  constexpr Index kTile = 32;
  for (Index first = 0; first < a.cols(); first += kTile) {
    for (Index i = 0; i < std::min(first + kTile, a.cols()); ++i) {
      for (Index j = std::max(first, i + 1); j < std::min(first + kTile, a.cols()); ++j)
        a(j, i) = a(i, j);
    }
  }
}

// A·x, from A's upper triangle.
inline Vector symmetric_product(const Matrix& a, std::span<const double> x) {
  Vector product(x.size());
  for (Index j = 0; j < std::ssize(x); ++j) {
    product[j] = dot(a.column(j).first(j + 1), x);
    axpy(x[j], a.column(j).first(j), product);
  }
  return product;
}

// A start for power iterations: dependencies among columns tend to have regular patterns.
inline Vector irregular_vector(Index size) {
  Vector x(size);
  for (Index j = 0; j < size; ++j) x[j] = std::sin(square(static_cast<double>(j + 1)));
  return x;
}

}  // namespace fastfit
