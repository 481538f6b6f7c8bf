#include <algorithm>

#include "bindings/gil.hpp"
#include "bindings/request.hpp"
#include "bindings/source.hpp"
#include "linalg/fold_moments.hpp"
#include "solvers/leave_one_out.hpp"
#include "solvers/path.hpp"

namespace fastfit {
namespace {

// `known` is None, the digest of these rows, or a FoldMoments, of which the fit leaves out one
// group (or none for −1) and scores it. Returns None if the moments will not do.
py::object path(const py::object& x, const py::array& y, const OptionalArray& weights,
                bool fit_intercept, const OptionalArray& offset, const Loss& loss,
                const py::object& penalty, const std::tuple<Doubles, Index, double, bool>& grid,
                const py::object& settings, const py::object& callback, const py::object& known,
                Index group) {
  using namespace py::literals;
  const auto source = view_source(x, y, weights, fit_intercept, offset);
  const Dataset& data = source->data();
  const Index features = data.x.cols();
  const ElasticNet net = read_penalty(penalty, features);
  const Request request = read_request(settings, callback, features, loss.traits.outputs);
  const Grid alphas{copy_vector(std::get<0>(grid)), std::get<1>(grid), std::get<2>(grid),
                    std::get<3>(grid)};
  std::optional<Moments> moments;
  if (py::isinstance<py::dict>(known)) moments = read_digest(known).moments;
  const auto* folds = moments ? nullptr : known.cast<const FoldMoments*>();
  const bool from_moments = !known.is_none();
  Vector errors;
  std::optional<Path> found = without_gil([&]() -> std::optional<Path> {
    if (folds) moments = folds->without(data, group);
    if (folds && !moments) return std::nullopt;
    Path result = fit_path(*source, loss, net, alphas, request, std::move(moments));
    const auto needs_rows = [](const Result& fit) {
      return fit.stop == Stop::nearly_dependent || fit.stop == Stop::stalled;
    };
    if (from_moments && std::ranges::any_of(result.results, needs_rows)) return std::nullopt;
    for (Index k = 0; folds && group >= 0 && k < std::ssize(result.results); ++k) {
      const auto coef = std::span(result.coefs).subspan(k * features, features);
      errors.push_back(folds->mean_squared_error(data, group, coef, result.intercepts[k]));
    }
    return result;
  });
  if (!found) return py::none();
  py::list results;
  for (const Result& result : found->results) results.append(describe(result));
  return py::dict("alphas"_a = to_array(found->alphas), "coefs"_a = adopt(std::move(found->coefs)),
                  "intercepts"_a = to_array(found->intercepts), "results"_a = results,
                  "null_objective"_a = found->null_objective, "separated"_a = found->separated,
                  "errors"_a = to_array(errors));
}

std::unique_ptr<FoldMoments> fold_moments(const py::object& x, const py::array& y,
                                          const OptionalArray& weights, bool fit_intercept,
                                          const py::list& groups, Index alphas) {
  const auto design = view_design(x);
  if (design->sparse() || !suits_moments(*design, alphas)) return nullptr;
  const Dataset data = view_dataset(*design, y, weights, fit_intercept);
  std::vector<std::span<const Index>> lists;
  for (const py::handle group : groups) {
    lists.push_back(view_span<Index>(group));
    if (std::ranges::any_of(lists.back(),
                            [&](Index row) { return row < 0 || row >= data.rows(); })) {
      throw py::value_error("a fold's row is out of range");
    }
  }
  return without_gil([&] { return std::make_unique<FoldMoments>(data, lists); });
}

py::tuple ridge_leave_one_out(const py::object& x, const py::array& y, const OptionalArray& weights,
                              bool fit_intercept, const Doubles& alphas, bool keep_residuals) {
  const auto design = view_design(x);
  const Dataset data = view_dataset(*design, y, weights, fit_intercept);
  const Vector values = copy_vector(alphas);
  const LeaveOneOut found =
      without_gil([&] { return leave_one_out(data, values, keep_residuals); });
  return py::make_tuple(to_array(found.squares), to_array(found.residuals));
}

}  // namespace

void bind_paths(py::module_& module) {
  const py::class_<FoldMoments> handle(module, "FoldMoments");
  module.def("fold_moments", fold_moments);
  module.def("path", path);
  module.def("leave_one_out", ridge_leave_one_out);
}

}  // namespace fastfit
