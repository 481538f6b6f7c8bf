#include "bindings/views.hpp"

#include <algorithm>
#include <bit>

#include "design/dense/column_design.hpp"
#include "design/dense/row_design.hpp"

namespace fastfit {
namespace {

Type type_of(const py::array& array) {
  const py::dtype dtype = array.dtype();
  const auto size = static_cast<std::size_t>(dtype.itemsize());
  if ((dtype.byteorder() == '=' || dtype.byteorder() == '|') && size <= 8) {
    const int narrowing = 3 - std::countr_zero(size);
    const auto from = [&](Type widest) { return Type(static_cast<int>(widest) + narrowing); };
    if (dtype.kind() == 'f' && size >= 4) return from(Type::f64);
    if (dtype.kind() == 'i') return from(Type::i64);
    if (dtype.kind() == 'u' || dtype.kind() == 'b') return from(Type::u64);
  }
  throw py::type_error("the core cannot read dtype " + std::string(py::str(dtype)));
}

const char* bytes_of(const py::array& array) {
  return static_cast<const char*>(array.data());
}

}  // namespace

void add_factor(const py::handle& factor, Stack& stack) {
  const auto codes = view_span<std::int32_t>(factor.attr("codes"));
  const auto levels = factor.attr("levels").cast<std::int32_t>();
  const py::object given = factor.attr("values");
  const auto values = given.is_none() ? std::span<const double>() : view_span<double>(given);
  if (levels < 1 || std::ssize(codes) != stack.rows ||
      (!given.is_none() && values.size() != codes.size()))
    throw py::value_error("the core was given a factor of the wrong shape");
  check_codes(codes, levels);
  stack.add(codes.data(), values.data(), levels);
}

void add_curve(const py::handle& curve, Stack& stack) {
  const auto positions = view_span<double>(curve.attr("positions"));
  const auto segments = curve.attr("segments").cast<std::int32_t>();
  if (segments < 1 || std::ssize(positions) != stack.rows)
    throw py::value_error("the core was given a curve of the wrong shape");
  stack.add_curve(positions.data(), segments);
}

static std::unique_ptr<Design> view_parts(const py::list& parts) {
  if (parts.empty()) throw py::value_error("the core was given no columns");
  const py::object first = parts[0];
  const py::object by_row = py::isinstance<py::tuple>(first) ? first[py::int_(0)] : first;
  Stack stack{static_cast<Index>(py::len(by_row))};
  if (stack.rows == 0) throw py::value_error("the core was given no rows");
  for (const py::handle part : parts) {
    if (py::isinstance<py::tuple>(part)) {
      (py::len(part) == 2 ? add_curve : add_factor)(part, stack);
    } else if (py::isinstance<py::array>(part)) {
      stack.add(view_column(py::reinterpret_borrow<py::array>(part), stack.rows));
    } else {
      throw py::type_error("the core expected arrays, factors and curves");
    }
  }
  return design_of(std::move(stack));
}

std::vector<Column> view_columns(const py::array& array, std::optional<Index> rows) {
  if (array.ndim() < 1 || array.ndim() > 2 || array.size() == 0 ||
      (rows && array.shape(0) != rows)) {
    throw py::value_error("the core was given an array of the wrong shape");
  }
  const Column first{{bytes_of(array), array.strides(0), type_of(array)}, array.shape(0)};
  std::vector<Column> columns(array.size() / first.size, first);
  for (Index j = 1; j < std::ssize(columns); ++j) columns[j].values.data += j * array.strides(1);
  return columns;
}

Column view_column(const py::array& array, std::optional<Index> size) {
  if (array.ndim() != 1) throw py::value_error("the core expected a 1-D array");
  return view_columns(array, size).front();
}

Weights view_weights(const OptionalArray& array, Index rows) {
  return array ? Weights(view_column(*array, rows)) : std::nullopt;
}

std::unique_ptr<SparseDesign> view_sparse(const py::object& x) {
  if (x.is_none()) return nullptr;
  const auto starts = view_span<std::int64_t>(x.attr("starts"));
  return std::make_unique<SparseDesign>(
      std::ssize(starts) - 1, x.attr("cols").cast<Index>(),
      CompressedView{starts.data(), view_span<std::int32_t>(x.attr("indices")).data(),
                     view_span<double>(x.attr("values")).data()},
      x.attr("epsilon").cast<double>(), view_sparse(x.attr("transposed")));
}

std::unique_ptr<Design> view_design(const py::object& x) {
  if (py::isinstance<py::tuple>(x)) return view_sparse(x);
  if (py::isinstance<py::list>(x)) return view_parts(py::reinterpret_borrow<py::list>(x));
  if (!py::isinstance<py::array>(x)) throw py::type_error("the core expected an array");
  const auto array = py::reinterpret_borrow<py::array>(x);
  const Type type = type_of(array);
  if (array.ndim() == 2 && array.size() > 0 && array.shape(1) > 1 &&
      array.strides(1) == array.itemsize() && (type == Type::f64 || type == Type::f32)) {
    return std::make_unique<RowDesign>(
        RowBlock{{bytes_of(array), array.strides(0), type}, array.shape(0), array.shape(1)});
  }
  return std::make_unique<ColumnDesign>(view_columns(array));
}

Vector copy_vector(const Doubles& array) {
  return {array.data(), array.data() + array.size()};
}

Matrix copy_matrix(const Doubles& array) {
  Matrix matrix(array.shape(array.ndim() - 1), array.ndim() == 1 ? 1 : array.shape(0));
  std::copy_n(array.data(), matrix.rows() * matrix.cols(), matrix.data());
  return matrix;
}

Index count_outputs(const Doubles& coef, const Doubles& intercept, Index features) {
  const Index outputs = coef.ndim() == 2 ? coef.shape(0) : 1;
  if (coef.ndim() < 1 || coef.ndim() > 2 || coef.size() == 0 || coef.size() != outputs * features ||
      (intercept.size() != 1 && intercept.size() != outputs)) {
    throw py::value_error("the shapes of the coefficients and the intercept do not match X");
  }
  return outputs;
}

LinearModel copy_model(const Doubles& coef, const Doubles& intercept, Index features) {
  const Index outputs = count_outputs(coef, intercept, features);
  Vector intercepts =
      intercept.size() == 1 ? Vector(outputs, *intercept.data()) : copy_vector(intercept);
  return {copy_matrix(coef), std::move(intercepts)};
}

py::array_t<double> to_array(const Matrix& matrix) {
  return py::array_t<double>({matrix.cols(), matrix.rows()}, matrix.data());
}

}  // namespace fastfit
