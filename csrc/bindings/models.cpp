#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "linalg/svd.hpp"
#include "model/predict.hpp"
#include "solvers/least_squares.hpp"

namespace fastfit {
namespace {

py::tuple least_squares(const py::object& x, const py::array& y, const OptionalArray& weights,
                        bool fit_intercept, const Doubles& alphas, std::optional<double> cutoff,
                        bool keep_root) {
  const auto design = view_design(x);
  const Dataset data{*design, view_columns(y, design->rows()),
                     view_weights(weights, design->rows()), fit_intercept};
  LeastSquaresOptions options{copy_vector(alphas), cutoff, keep_root};
  options.alphas.resize(data.targets.size(), options.alphas.at(0));
  const auto result = without_gil([&] { return solve_least_squares(data, options); });
  return py::make_tuple(to_array(result.coef), to_array(result.intercept), result.passes,
                        result.rank, result.dependent, to_array(result.root));
}

py::array_t<double> predict_linear(const py::object& x, const Doubles& coef,
                                   const Doubles& intercept) {
  const auto design = view_design(x);
  const Matrix slopes = copy_matrix(coef);
  Vector intercepts = copy_vector(intercept);
  if (intercepts.size() == 1) intercepts.assign(slopes.cols(), *intercept.data());
  if (coef.ndim() > 2 || slopes.rows() != design->cols() ||
      std::ssize(intercepts) != slopes.cols()) {
    throw py::value_error("the shapes of coef_ and intercept_ do not match X");
  }
  auto out = coef.ndim() == 1 ? py::array_t<double>(design->rows())
                              : py::array_t<double>({design->rows(), slopes.cols()});
  double* values = out.mutable_data();
  run_without_gil([&] { predict(*design, slopes, intercepts, values); });
  return out;
}

py::array_t<double> singular_values_of(const Doubles& array) {
  const Matrix matrix = copy_matrix(array);
  return to_array(without_gil([&] { return singular_values(matrix); }));
}

}  // namespace

void bind_models(py::module_& module) {
  module.def("least_squares", least_squares);
  module.def("predict", predict_linear);
  module.def("singular_values", singular_values_of);
}

}  // namespace fastfit
