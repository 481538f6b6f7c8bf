#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/ranking/areas.hpp"
#include "metrics/ranking/curves.hpp"
#include "metrics/ranking/delong.hpp"
#include "metrics/ranking/ks_distance.hpp"
#include "metrics/ranking/score_bins.hpp"

namespace fastfit {
namespace {

// `scored` is a fastfit.metrics.scored.Scored.
ScoredLabels view_scored(const py::tuple& scored) {
  const auto [labels, positive_row, scores, weights] =
      scored.cast<std::tuple<py::array, Index, py::array, OptionalArray>>();
  const Column column = view_column(labels);
  if (positive_row >= column.size) throw py::value_error("the positive row is out of range");
  return {column, positive_row, view_column(scores, column.size),
          view_weights(weights, column.size)};
}

}  // namespace

void bind_ranking(py::module_& module) {
  py::enum_<CurveKind>(module, "CurveKind")
      .value("roc", CurveKind::roc)
      .value("precision_recall", CurveKind::precision_recall)
      .value("counts", CurveKind::counts);
  module.def("roc_area", [](const py::tuple& scored, double max_fpr) {
    const ScoredLabels input = view_scored(scored);
    return without_gil([&] { return roc_area(input, max_fpr); });
  });
  module.def("average_precision", [](const py::tuple& scored) {
    const ScoredLabels input = view_scored(scored);
    return without_gil([&] { return average_precision(input); });
  });
  module.def("ks_distance", [](const py::tuple& scored) {
    const ScoredLabels input = view_scored(scored);
    return without_gil([&] { return ks_distance(input); });
  });
  module.def("scores_at_depths", [](const py::tuple& scored, const Doubles& depths) {
    const ScoredLabels input = view_scored(scored);
    const Vector shares = copy_vector(depths);
    return to_array(without_gil([&] { return scores_at_depths(input, shares); }));
  });
  module.def("sum_bins", [](const py::tuple& scored, const Doubles& edges) {
    const ScoredLabels input = view_scored(scored);
    const Vector cuts = copy_vector(edges);
    const BinSums sums = without_gil([&] { return sum_bins(input, cuts); });
    return py::make_tuple(to_array(sums.weight), to_array(sums.positive), to_array(sums.score));
  });
  module.def("trace_curve", [](const py::tuple& scored, CurveKind kind, bool drop_intermediate) {
    const ScoredLabels input = view_scored(scored);
    RankingCurve curve = without_gil([&] { return trace_curve(input, kind, drop_intermediate); });
    return py::make_tuple(adopt(std::move(curve.x)), adopt(std::move(curve.y)),
                          adopt(std::move(curve.thresholds)));
  });
  module.def("estimate_area", [](const py::tuple& scored) {
    const ScoredLabels input = view_scored(scored);
    const AreaEstimate found = without_gil([&] { return estimate_area(input); });
    return py::make_tuple(found.area, found.variance);
  });
  module.def("compare_areas", [](const py::tuple& scored, const py::array& other_scores) {
    const ScoredLabels a = view_scored(scored);
    ScoredLabels b = a;
    b.scores = view_column(other_scores, a.scores.size);
    const AreaComparison found = without_gil([&] { return compare_areas(a, b); });
    return py::make_tuple(found.area_a, found.area_b, found.variance);
  });
  module.def("sum_trapezoids", [](const py::array& x, const py::array& y) {
    const Column xs = view_column(x);
    const Column ys = view_column(y, xs.size);
    const Trapezoids sum = without_gil([&] { return sum_trapezoids(xs, ys); });
    return py::make_tuple(sum.area, sum.rises, sum.falls);
  });
}

}  // namespace fastfit
