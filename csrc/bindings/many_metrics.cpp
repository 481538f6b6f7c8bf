#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/many/repeated.hpp"

namespace fastfit {
namespace {

MetricRows view_metric_rows(const py::array& truth, const py::array& predicted,
                            const OptionalArray& weights, Index rows) {
  return {view_column(truth, rows), view_columns(predicted, rows), view_weights(weights, rows)};
}

py::array_t<double> of_groups(const Metric& metric, const py::array& truth,
                              const py::array& predicted, const OptionalArray& weights,
                              const LevelRows& groups) {
  const MetricRows rows = view_metric_rows(truth, predicted, weights, std::ssize(groups.rows));
  return to_array(without_gil([&] { return metric_by_group(metric, rows, groups); }));
}

py::array_t<double> of_resamples(const Metric& metric, const py::array& truth,
                                 const py::array& predicted, const OptionalArray& weights,
                                 const Resampler& resampler, Index count) {
  const MetricRows rows = view_metric_rows(truth, predicted, weights, resampler.rows());
  return to_array(without_gil([&] { return metric_by_resample(metric, rows, resampler, count); }));
}

Resampler make_resampler(Index units, const OptionalArray& clusters,
                         std::optional<LevelRows> strata, std::uint64_t seed) {
  const auto codes =
      clusters ? view_span<std::int32_t>(*clusters) : std::span<const std::int32_t>();
  const auto is_outside = [&](Index code) { return code < 0 || code >= units; };
  if (units < 1 || std::ranges::any_of(codes, is_outside) ||
      (strata && std::ssize(strata->rows) != units))
    throw py::value_error("the clusters or the strata are of other units");
  return {units, {codes.begin(), codes.end()}, std::move(strata), seed};
}

}  // namespace

void bind_many_metrics(py::module_& module) {
  py::class_<Resampler>(module, "Resampler")
      .def(py::init(&make_resampler))
      .def("counts", [](const Resampler& resampler, Index resample) {
        Buffer<double> counts(resampler.rows());
        run_without_gil([&] { resampler.draw(resample, counts); });
        return adopt(std::move(counts));
      });
  py::class_<Metric>(module, "Metric")
      .def_static("of_ranking", ranking_metric)
      .def_static("of_regression", regression_metric)
      .def_static("of_probabilities", probability_metric)
      .def_static("of_errors",
                  [](ErrorKind kind, double parameter, bool normalize) {
                    return error_metric({kind, parameter}, normalize);
                  })
      .def_static("of_classes",
                  [](std::string name, std::string average, std::vector<Index> labels, double share,
                     std::optional<double> zero_division) {
                    return class_metric({std::move(name), std::move(average), std::move(labels),
                                         share, zero_division});
                  })
      .def("by_group", of_groups)
      .def("by_resample", of_resamples);
}

}  // namespace fastfit
