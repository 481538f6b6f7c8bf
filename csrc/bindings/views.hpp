// Between NumPy arrays and the core's types. Views copy nothing, and refuse what they cannot read.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "design/sparse/sparse_design.hpp"
#include "design/stacked/stacked_design.hpp"
#include "model/coordinates.hpp"

namespace fastfit {

namespace py = pybind11;

using OptionalArray = std::optional<py::array>;
// An array that was unpickled may lie at any address, and is then copied.
constexpr int kAligned = 0x0100;  // NPY_ARRAY_ALIGNED
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast | kAligned>;

// A 1-D array, of `size` values if that is given.
Column view_column(const py::array& array, std::optional<Index> size = std::nullopt);

// The columns of a 2-D array, or a 1-D array as one column.
std::vector<Column> view_columns(const py::array& array, std::optional<Index> rows = std::nullopt);

Weights view_weights(const OptionalArray& array, Index rows);

// A CompressedRows whose indices were checked. None gives null.
std::unique_ptr<SparseDesign> view_sparse(const py::object& x);

// Python's Factor and Curve, which must have the stack's rows.
void add_factor(const py::handle& factor, Stack& stack);
void add_curve(const py::handle& curve, Stack& stack);

// A CompressedRows, a 2-D array, or a list of 1-D arrays, factors and curves.
std::unique_ptr<Design> view_design(const py::object& x);

// A contiguous array of exactly this type.
template <class T>
std::span<const T> view_span(const py::handle& object) {
  using Exact = py::array_t<T, py::array::c_style>;
  if (!py::isinstance<Exact>(object)) throw py::type_error("the core expected another array type");
  const auto array = py::reinterpret_borrow<Exact>(object);
  return {array.data(), static_cast<std::size_t>(array.size())};
}

// Small parameters are copied. A matrix's columns are the array's rows, both ways.
Vector copy_vector(const Doubles& array);
Matrix copy_matrix(const Doubles& array);
LinearModel copy_model(const Doubles& coef, const Doubles& intercept, Index features);
// It checks the shapes of both. One intercept may serve all outputs.
Index count_outputs(const Doubles& coef, const Doubles& intercept, Index features);
py::array_t<double> to_array(const Matrix& matrix);

template <class T, class Allocator>
py::array_t<T> to_array(const std::vector<T, Allocator>& values) {
  return py::array_t<T>(std::ssize(values), values.data());
}

// Hands the buffer's memory to the array.
template <class T>
py::array_t<T> adopt(Buffer<T>&& values) {
  auto* owned = new Buffer<T>(std::move(values));
  const py::capsule owner(owned, [](void* buffer) { delete static_cast<Buffer<T>*>(buffer); });
  return py::array_t<T>(std::ssize(*owned), owned->data(), owner);
}

}  // namespace fastfit
