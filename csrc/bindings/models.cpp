#include "bindings/digests.hpp"
#include "bindings/gil.hpp"
#include "bindings/records.hpp"
#include "bindings/source.hpp"
#include "linalg/svd.hpp"
#include "model/prediction/predict.hpp"
#include "solvers/least_squares/least_squares.hpp"
#include "solvers/least_squares/leave_one_out.hpp"

namespace fastfit {
namespace {

LeastSquaresResult least_squares(const BoundSource& source, const Doubles& alphas,
                                 std::optional<double> cutoff, bool keep_root,
                                 std::optional<double> tol, std::optional<Index> max_iter,
                                 const KeptRowKernel* kept) {
  LeastSquaresOptions options{copy_vector(alphas), cutoff, keep_root};
  options.alphas.resize(source->shape().target_count(), options.alphas.at(0));
  options.tol = tol.value_or(options.tol);
  options.max_iter = max_iter.value_or(options.max_iter);
  if (kept && kept->kernel) options.kernel = &*kept->kernel;
  return without_gil([&] { return solve_least_squares(*SourceForFit(*source), options); });
}

void bind_least_squares(py::module_& module) {
  using Found = LeastSquaresResult;
  py::class_<Found>(module, "LeastSquares")
      .def_property_readonly("coef", [](const Found& found) { return to_array(found.coef); })
      .def_property_readonly("intercept",
                             [](const Found& found) { return to_array(found.intercept); })
      .def_property_readonly("root", [](const Found& found) { return to_array(found.root); })
      .def_property_readonly("digest",
                             [](const Found& found) -> py::object {
                               return found.digest ? py::object(digest_state(*found.digest))
                                                   : py::none();
                             })
      .def_readonly("passes", &Found::passes)
      .def_readonly("shortfall", &Found::shortfall)
      .def_readonly("error_bound", &Found::error_bound)
      .def_readonly("rank", &Found::rank)
      .def_readonly("dependent", &Found::dependent);
  py::class_<KeptRowKernel>(module, "KeptRowKernel").def(py::init());
  module.def("least_squares", least_squares);
}

py::tuple ridge_leave_one_out(const BoundSource& source, const Doubles& alphas, bool keep_residuals,
                              KeptRowKernel& kept) {
  const Vector values = copy_vector(alphas);
  const LeaveOneOut found = without_gil([&] {
    return leave_one_out((*SourceForFit(*source)).required_rows(), values, keep_residuals, kept);
  });
  return py::make_tuple(to_array(found.squares), to_array(found.residuals));
}

py::array_t<double> array_for_means(Index rows, Index width, const Doubles& coef) {
  return coef.ndim() == 1 && width == 1 ? py::array_t<double>(rows)
                                        : py::array_t<double>({rows, width});
}

py::array_t<double> means(const py::object& x, const Doubles& coef, const Doubles& intercept,
                          const Family& family, const OptionalArray& offset, bool logarithms) {
  if (!offset && is_records(x)) {
    const auto [rows, z] = score_records(x, coef, intercept, family.implied_scores());
    auto out = array_for_means(rows, z.cols(), coef);
    Matrix scratch(z.rows(), z.cols());
    store_means(family, z, rows, logarithms, scratch, out.mutable_data());
    return out;
  }
  const auto design = view_design(x);
  const LinearModel model = copy_model(coef, intercept, design->cols());
  const Prediction prediction{*design, model, family, view_weights(offset, design->rows())};
  auto out = array_for_means(design->rows(), prediction.width(), coef);
  run_without_gil(
      [&, values = out.mutable_data()] { predict_means(prediction, logarithms, values); });
  return out;
}

py::array_t<Index> classes(const py::object& x, const Doubles& coef, const Doubles& intercept,
                           const Family& family, const OptionalArray& offset) {
  if (!offset && is_records(x)) {
    const auto [rows, z] = score_records(x, coef, intercept, family.implied_scores());
    py::array_t<Index> out(rows);
    Matrix scratch(z.rows(), z.cols());
    store_classes(z, rows, scratch, out.mutable_data());
    return out;
  }
  const auto design = view_design(x);
  const LinearModel model = copy_model(coef, intercept, design->cols());
  const Prediction prediction{*design, model, family, view_weights(offset, design->rows())};
  py::array_t<Index> out(design->rows());
  run_without_gil([&, values = out.mutable_data()] { predict_classes(prediction, values); });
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
  const auto design = view_sparse(x);
  Compressed found = without_gil(
      [&] { return transpose_compressed(design->arrays(), design->rows(), design->cols()); });
  return py::make_tuple(adopt(std::move(found.starts)), adopt(std::move(found.indices)),
                        adopt(std::move(found.values)));
}

py::array_t<double> singular_values_of(const Doubles& array) {
  const Matrix matrix = copy_matrix(array);
  return to_array(without_gil([&] { return singular_values(matrix); }));
}

}  // namespace

void bind_models(py::module_& module) {
  module.attr("most_kept_features") = kMostKeptFeatures;
  bind_least_squares(module);
  module.def("leave_one_out", ridge_leave_one_out);
  module.def("predict_means", means);
  module.def("predict_classes", classes);
  module.def("all_finite", [](const py::array& array) {
    const Column column = view_column(array);
    return without_gil([&] { return all_finite(column); });
  });
  module.def("check_compressed", check_indices);
  module.def("transpose_compressed", transpose_sparse);
  module.def("singular_values", singular_values_of);
}

}  // namespace fastfit
