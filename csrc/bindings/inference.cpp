// The sums that standard errors are made of.
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "design/columns/level_counts.hpp"
#include "design/passes/products.hpp"
#include "moments/covariance.hpp"
#include "moments/score_products.hpp"
#include "solvers/least_squares/absorb.hpp"

namespace fastfit {
namespace {

// Transposed, as to_array() gives it, but with no copy.
py::array_t<double> adopt_matrix(Matrix matrix) {
  auto* owned = new Matrix(std::move(matrix));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Matrix*>(held); });
  return py::array_t<double>({owned->cols(), owned->rows()}, owned->data(), owner);
}

py::tuple to_tuple(Covariance found) {
  return py::make_tuple(adopt_matrix(std::move(found.root)), to_array(found.shift),
                        to_array(found.shifted_intercepts), found.aliased, found.product_error);
}

py::tuple covariance(const py::object& x, const OptionalArray& curvatures, bool fit_intercept,
                     double column_error) {
  const auto design = view_design(x);
  const Dataset data{*design, {}, view_weights(curvatures, design->rows()), fit_intercept};
  return to_tuple(without_gil([&] { return coefficient_covariance(data, column_error); }));
}

std::optional<py::tuple> covariance_net_of(const py::object& x, const OptionalArray& curvatures,
                                           Index absorbed) {
  const auto design = view_design(x);
  const Dataset data{*design, {}, view_weights(curvatures, design->rows()), true};
  std::optional<Covariance> found = without_gil([&] { return net_covariance(data, absorbed); });
  return found ? std::optional(to_tuple(std::move(*found))) : std::nullopt;
}

Vector copy_shift(const Doubles& shift, const Design& x) {
  if (shift.size() != x.cols()) throw py::value_error("the core needs a shift for each column");
  Vector values(padded(x.cols()));
  std::copy_n(shift.data(), x.cols(), values.begin());
  return values;
}

// With padded columns, as the kernels read them.
Matrix copy_root(const Doubles& root, const Design& x) {
  if (root.ndim() != 2 || root.shape(0) == 0 || root.shape(1) != x.cols() + 1)
    throw py::value_error("the core was given a root of the wrong shape");
  Matrix columns(padded(root.shape(1)), root.shape(0));
  for (Index k = 0; k < columns.cols(); ++k)
    std::copy_n(root.data(k, 0), root.shape(1), &columns(0, k));
  return columns;
}

py::array_t<double> squares_of_rows(const py::object& x, const Doubles& shift,
                                    const Doubles& root) {
  const auto design = view_design(x);
  const Vector shifts = copy_shift(shift, *design);
  const Matrix columns = copy_root(root, *design);
  return adopt(without_gil([&] { return whitened_squares(*design, shifts, columns); }));
}

// Xᵀ·d
py::array_t<double> column_products(const py::object& x, const Doubles& d) {
  const auto design = view_design(x);
  if (d.size() != design->rows()) throw py::value_error("the core was given too few or many rows");
  Vector values(padded(design->rows()));
  std::copy_n(d.data(), d.size(), values.begin());
  Vector found =
      without_gil([&] { return project(*design, Vector(padded(design->cols())), values); });
  found.resize(design->cols());
  return to_array(found);
}

// With clusters, `count` is their number. Without, it is the number of lags.
py::array_t<double> score_products(const py::object& x, const Doubles& shift,
                                   const std::optional<Doubles>& root, const py::array& scores,
                                   const OptionalArray& clusters, Index count) {
  const auto design = view_design(x);
  const Vector shifts = copy_shift(shift, *design);
  const Matrix columns = root ? copy_root(*root, *design) : Matrix();
  const RowsWithScores rows{*design, shifts, root ? &columns : nullptr,
                            view_columns(scores, design->rows())};
  if (rows.size() == 0 || count < 0) throw py::value_error("the core needs scores and a count");
  if (!clusters) {
    return adopt_matrix(without_gil(
        [&] { return count > 0 ? products_with_lags(rows, count) : products_by_row(rows); }));
  }
  const auto codes = view_span<std::int32_t>(*clusters);
  if (std::ssize(codes) != design->rows() || std::ranges::min(codes) < 0)
    throw py::value_error("the core needs a cluster for each row");
  check_codes(codes, count);
  return adopt_matrix(without_gil([&] { return products_by_cluster(rows, codes, count); }));
}

py::tuple absorb(const py::object& factors, const py::list& columns, const OptionalArray& weights) {
  const auto design = view_design(factors);
  std::vector<Column> targets;
  for (const py::handle column : columns)
    targets.push_back(view_column(column.cast<py::array>(), design->rows()));
  const Dataset data(*design, std::move(targets), view_weights(weights, design->rows()), true);
  Buffer<double> residuals(data.rows() * data.target_count());
  const bool settled = without_gil([&] { return absorb_factors(data, residuals.data()); });
  return py::make_tuple(adopt(std::move(residuals)), settled);
}

std::span<const bool> view_flags(const py::array& flags, const Design& x) {
  const auto values = view_span<bool>(flags);
  if (std::ssize(values) != x.rows()) throw py::value_error("the core needs a flag for each row");
  return values;
}

std::vector<Index> drop_rows(const py::object& factors, const OptionalArray& is_positive,
                             py::array& kept) {
  const auto design = view_design(factors);
  const std::span flags(static_cast<bool*>(kept.mutable_data()), view_flags(kept, *design).size());
  const bool* positive = is_positive ? view_flags(*is_positive, *design).data() : nullptr;
  return without_gil([&] { return drop_uninformative_rows(design->factors(), positive, flags); });
}

std::vector<bool> nested_factors(const py::object& factors, const py::array& clusters,
                                 const py::array& kept) {
  const auto design = view_design(factors);
  const auto codes = view_span<std::int32_t>(clusters);
  if (std::ssize(codes) != design->rows())
    throw py::value_error("the core needs a cluster for each row");
  std::vector<bool> nested;
  for (const Factor& factor : design->factors())
    nested.push_back(is_nested(factor, codes.data(), view_flags(kept, *design)));
  return nested;
}

}  // namespace

void bind_inference(py::module_& module) {
  module.attr("absorbed_error") = kAbsorbedError;
  module.def("covariance", covariance);
  module.def("net_covariance", covariance_net_of);
  module.def("column_products", column_products);
  module.def("whitened_squares", squares_of_rows);
  module.def("score_products", score_products);
  module.def("absorb", absorb);
  module.def("drop_uninformative_rows", drop_rows);
  module.def("nested_factors", nested_factors);
}

}  // namespace fastfit
