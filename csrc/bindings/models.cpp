#include "bindings/gil.hpp"
#include "bindings/source.hpp"
#include "linalg/covariance.hpp"
#include "linalg/svd.hpp"
#include "model/predict.hpp"
#include "solvers/least_squares.hpp"

namespace fastfit {
namespace {

py::dict least_squares(const py::object& x, const py::array& y, const OptionalArray& weights,
                       bool fit_intercept, const Doubles& alphas, std::optional<double> cutoff,
                       bool keep_root, std::optional<double> tol, std::optional<Index> max_iter) {
  using namespace py::literals;
  const auto source = view_source(x, y, weights, fit_intercept);
  LeastSquaresOptions options{copy_vector(alphas), cutoff, keep_root};
  options.alphas.resize(source->data().targets.size(), options.alphas.at(0));
  options.tol = tol.value_or(options.tol);
  options.max_iter = max_iter.value_or(options.max_iter);
  const auto result = without_gil([&] { return solve_least_squares(*source, options); });
  return py::dict("coef"_a = to_array(result.coef), "intercept"_a = to_array(result.intercept),
                  "passes"_a = result.passes, "shortfall"_a = result.shortfall,
                  "rank"_a = result.rank, "dependent"_a = result.dependent,
                  "root"_a = to_array(result.root), "doubt"_a = result.doubt,
                  "digest"_a = result.digest ? describe(*result.digest) : py::dict());
}

py::array_t<double> scores(const py::object& x, const Doubles& coef, const Doubles& intercept) {
  const auto design = view_design(x);
  const LinearModel model = copy_model(coef, intercept, design->cols());
  auto out = coef.ndim() == 1 ? py::array_t<double>(design->rows())
                              : py::array_t<double>({design->rows(), model.coef.cols()});
  run_without_gil([&, values = out.mutable_data()] { predict(*design, model, values); });
  return out;
}

py::array_t<double> probabilities(const py::object& x, const Doubles& coef,
                                  const Doubles& intercept, bool logarithms) {
  const auto design = view_design(x);
  const LinearModel model = copy_model(coef, intercept, design->cols());
  py::array_t<double> out({design->rows(), std::max<Index>(model.coef.cols(), 2)});
  run_without_gil([&, values = out.mutable_data()] {
    predict_probabilities(*design, model, logarithms, values);
  });
  return out;
}

py::array_t<Index> classes(const py::object& x, const Doubles& coef, const Doubles& intercept) {
  const auto design = view_design(x);
  const LinearModel model = copy_model(coef, intercept, design->cols());
  py::array_t<Index> out(design->rows());
  run_without_gil([&, values = out.mutable_data()] { predict_classes(*design, model, values); });
  return out;
}

bool check_indices(const py::array& indptr, const py::array& indices, Index cols) {
  const auto starts = view_span<std::int64_t>(indptr);
  const auto check = [&](auto values) {
    return without_gil([&] { return check_compressed(starts, values, cols); });
  };
  return indices.itemsize() == 4 ? check(view_span<std::int32_t>(indices))
                                 : check(view_span<std::int64_t>(indices));
}

py::tuple transpose_sparse(const py::object& x) {
  const auto design = view_design(x);
  if (!design->sparse()) throw py::value_error("the core expected a sparse matrix");
  Compressed found = without_gil([&] {
    return transpose_compressed(design->sparse()->arrays(), design->rows(), design->cols());
  });
  return py::make_tuple(adopt(std::move(found.starts)), adopt(std::move(found.indices)),
                        adopt(std::move(found.values)));
}

py::array_t<double> singular_values_of(const Doubles& array) {
  const Matrix matrix = copy_matrix(array);
  return to_array(without_gil([&] { return singular_values(matrix); }));
}

py::tuple covariance(const py::object& x, const OptionalArray& curvatures, bool fit_intercept,
                     const OptionalArray& scores, int leverage_power) {
  const auto design = view_design(x);
  const Dataset data{*design, {}, view_weights(curvatures, design->rows()), fit_intercept};
  const auto column = view_weights(scores, design->rows());
  const Covariance found =
      without_gil([&] { return coefficient_covariance(data, column, leverage_power); });
  return py::make_tuple(to_array(found.root), to_array(found.meat), found.aliased);
}

}  // namespace

void bind_models(py::module_& module) {
  module.attr("most_kept_features") = kMostKeptFeatures;
  module.def("least_squares", least_squares);
  module.def("predict", scores);
  module.def("predict_probabilities", probabilities);
  module.def("predict_classes", classes);
  module.def("check_compressed", check_indices);
  module.def("transpose_compressed", transpose_sparse);
  module.def("covariance", covariance);
  module.def("singular_values", singular_values_of);
}

}  // namespace fastfit
