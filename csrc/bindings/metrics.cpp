#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/classification.hpp"
#include "metrics/regression.hpp"
#include "metrics/roc.hpp"

namespace fastfit {
namespace {

ScoredLabels view_scored(const py::array& labels, Index positive_row, const py::array& scores,
                         const OptionalArray& weights) {
  const Column column = view_column(labels);
  if (positive_row >= column.size) throw py::value_error("the positive row is out of range");
  return {column, positive_row, view_column(scores, column.size),
          view_weights(weights, column.size)};
}

// Labels, a row of each class, and each class's code.
using Coding = std::tuple<py::array, std::vector<Index>, std::vector<Index>>;

CodedLabels view_coded(const Coding& coding, std::optional<Index> size = std::nullopt) {
  const auto& [labels, rows, codes] = coding;
  const Column column = view_column(labels, size);
  if (rows.size() != codes.size() ||
      std::ranges::any_of(rows, [&](Index row) { return row < 0 || row >= column.size; })) {
    throw py::value_error("the core was given a malformed coding of labels");
  }
  return {column, rows, codes};
}

py::tuple error_sums(ErrorKind kind, const py::array& truth, const py::array& prediction,
                     const OptionalArray& weights, bool with_spread) {
  const auto y = view_columns(truth);
  const auto z = view_columns(prediction, y[0].size);
  const Weights w = view_weights(weights, y[0].size);
  if (y.size() != z.size()) throw py::value_error("the core was given unequal numbers of outputs");
  const auto sums = without_gil([&] { return sum_errors(kind, y, z, w, with_spread); });
  Vector errors;
  Vector squares;
  for (const ErrorSums& sum : sums) {
    errors.push_back(sum.errors);
    squares.push_back(sum.spread.squares);
  }
  return py::make_tuple(to_array(errors), to_array(squares), sums[0].spread.weight);
}

}  // namespace

void bind_metrics(py::module_& module) {
  py::enum_<ErrorKind>(module, "ErrorKind")
      .value("absolute", ErrorKind::absolute)
      .value("squared", ErrorKind::squared);
  module.def("sum_errors", error_sums);

  module.def("distinct_rows", [](const py::array& labels, Index most) {
    const Column column = view_column(labels);
    return without_gil([&] { return distinct_rows(column, most); });
  });
  module.def("encode_labels", [](const Coding& coding) {
    const CodedLabels labels = view_coded(coding);
    py::array_t<std::int32_t> codes(labels.size());
    run_without_gil([&, out = codes.mutable_data()] { write_codes(labels, out); });
    return codes;
  });
  module.def("count_agreement",
             [](const Coding& truth, const Coding& prediction, const OptionalArray& weights) {
               const CodedLabels y = view_coded(truth);
               const CodedLabels z = view_coded(prediction, y.size());
               const Weights w = view_weights(weights, y.size());
               const Agreement sums = without_gil([&] { return count_agreement(y, z, w); });
               return py::make_tuple(sums.right, sums.wrong);
             });
  module.def("sum_log_loss", [](const Coding& truth, const py::array& probabilities,
                                const OptionalArray& weights, double eps) {
    const CodedLabels y = view_coded(truth);
    const auto columns = view_columns(probabilities, y.size());
    const Weights w = view_weights(weights, y.size());
    const ProbabilityLoss sums = without_gil([&] { return sum_log_loss(y, columns, w, eps); });
    return py::make_tuple(sums.loss, sums.weight, sums.in_range, sums.sums_to_one);
  });

  module.def("roc_area", [](const py::array& labels, Index positive_row, const py::array& scores,
                            const OptionalArray& weights, double max_fpr) {
    const ScoredLabels input = view_scored(labels, positive_row, scores, weights);
    return without_gil([&] { return roc_area(input, max_fpr); });
  });
  module.def("roc_curve", [](const py::array& labels, Index positive_row, const py::array& scores,
                             const OptionalArray& weights, bool drop_intermediate) {
    const ScoredLabels input = view_scored(labels, positive_row, scores, weights);
    RocCurve curve = without_gil([&] { return roc_curve(input, drop_intermediate); });
    return py::make_tuple(adopt(std::move(curve.false_positive_rate)),
                          adopt(std::move(curve.true_positive_rate)),
                          adopt(std::move(curve.thresholds)));
  });
  module.def("sum_trapezoids", [](const py::array& x, const py::array& y) {
    const Column xs = view_column(x);
    const Column ys = view_column(y, xs.size);
    const Trapezoids sum = without_gil([&] { return sum_trapezoids(xs, ys); });
    return py::make_tuple(sum.area, sum.rises, sum.falls);
  });
}

}  // namespace fastfit
