#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/classification/confusion.hpp"
#include "metrics/classification/indicators.hpp"
#include "metrics/classification/margins.hpp"
#include "metrics/classification/probability.hpp"
#include "metrics/regression/deviance.hpp"
#include "metrics/regression/errors.hpp"
#include "metrics/regression/median.hpp"

namespace fastfit {
namespace {

// Labels, a row of each class, and each class's code.
using Coding = std::tuple<py::array, std::vector<Index>, std::vector<Index>>;

CodedLabels view_coded(const Coding& coding) {
  const auto& [labels, rows, codes] = coding;
  const Column column = view_column(labels);
  if (rows.size() != codes.size() ||
      std::ranges::any_of(rows, [&](Index row) { return row < 0 || row >= column.size; })) {
    throw py::value_error("the core was given a malformed coding of labels");
  }
  return {column, rows, codes};
}

py::tuple error_sums(ErrorKind kind, double parameter, const py::array& truth,
                     const py::array& prediction, const OptionalArray& weights, bool with_spread) {
  const auto y = view_columns(truth);
  const auto z = view_columns(prediction, y[0].size);
  const Weights w = view_weights(weights, y[0].size);
  if (y.size() != z.size()) throw py::value_error("the core was given unequal numbers of outputs");
  const auto sums =
      without_gil([&] { return sum_errors({kind, parameter}, y, z, w, with_spread); });
  Vector errors;
  Vector squares;
  Vector anchors;
  Vector means;
  for (const Column& column : y) anchors.push_back(column[first_weighted_row(w)]);
  for (const ErrorSums& sum : sums) {
    means.push_back(sum.spread.mean);
    errors.push_back(sum.errors);
    squares.push_back(sum.spread.squares);
  }
  return py::make_tuple(to_array(errors), to_array(squares), sums[0].spread.weight,
                        to_array(anchors), to_array(means));
}

template <double (*kMeasure)(const Column&, const Column&, const Weights&)>
double of_pair(const py::array& truth, const py::array& prediction, const OptionalArray& weights) {
  const Column y = view_column(truth);
  const Column z = view_column(prediction, y.size);
  const Weights w = view_weights(weights, y.size);
  return without_gil([&] { return kMeasure(y, z, w); });
}

py::tuple margin_sums(const py::array& codes, const std::vector<py::array>& scores,
                      const OptionalArray& weights, Index top) {
  const Column y = view_column(codes);
  std::vector<Column> columns;
  columns.reserve(scores.size());
  for (const py::array& column : scores) columns.push_back(view_column(column, y.size));
  const Weights w = view_weights(weights, y.size);
  const MarginSums sums = without_gil([&] { return sum_margins(y, columns, w, top); });
  return py::make_tuple(sums.hinge, sums.in_top, sums.weight);
}

py::tuple indicator_counts(const py::array& truth, const py::array& prediction,
                           const OptionalArray& weights) {
  const auto y = view_columns(truth);
  const auto z = view_columns(prediction, y[0].size);
  const Weights w = view_weights(weights, y[0].size);
  if (y.size() != z.size()) throw py::value_error("the core was given unequal numbers of labels");
  const IndicatorCounts counts = without_gil([&] { return count_indicators(y, z, w); });
  return py::make_tuple(to_array(counts.of_labels), to_array(counts.of_rows));
}

}  // namespace

void bind_metrics(py::module_& module) {
  py::enum_<ErrorKind>(module, "ErrorKind")
      .value("absolute", ErrorKind::absolute)
      .value("squared", ErrorKind::squared)
      .value("pinball", ErrorKind::pinball)
      .value("huber", ErrorKind::huber)
      .value("relative", ErrorKind::relative)
      .value("squared_log", ErrorKind::squared_log);
  module.def("sum_errors", error_sums);
  module.def("sum_deviances", [](double power, const py::array& truth, const py::array& prediction,
                                 const OptionalArray& weights) {
    const Column y = view_column(truth);
    const Column mean = view_column(prediction, y.size);
    const Weights w = view_weights(weights, y.size);
    const DevianceSum sum = without_gil([&] { return sum_deviances(power, y, mean, w); });
    return std::pair(sum.deviance, sum.weight);
  });
  module.def("median_absolute_error", of_pair<median_absolute_error>);
  module.def("largest_error", of_pair<largest_error>);
  module.def("residual_squares", of_pair<residual_squares>);
  module.def("sum_margins", margin_sums);
  module.def("count_indicators", indicator_counts);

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
  module.def("decode_one_hot", [](const py::array& table) {
    const auto columns = view_columns(table);
    py::array_t<std::int32_t> codes(columns[0].size);
    run_without_gil([&, out = codes.mutable_data()] { decode_one_hot(columns, out); });
    return codes;
  });
  module.def("count_label_pairs",
             [](const py::array& truth, const py::array& prediction, const OptionalArray& weights) {
               const Column y = view_column(truth);
               const Column z = view_column(prediction, y.size);
               const Weights w = view_weights(weights, y.size);
               const LabelPairs pairs = without_gil([&] { return count_label_pairs(y, z, w); });
               return py::make_tuple(to_array(pairs.rows), to_array(pairs.weights));
             });
  module.def("sum_probability_loss", [](const Coding& truth, const py::array& probabilities,
                                        const OptionalArray& weights, double eps, bool squared) {
    const CodedLabels y = view_coded(truth);
    const auto columns = view_columns(probabilities, y.size());
    const Weights w = view_weights(weights, y.size());
    const ProbabilityLoss sums =
        without_gil([&] { return sum_probability_loss(y, columns, w, eps, squared); });
    return py::make_tuple(sums.loss, sums.weight, sums.labels_known, sums.in_range,
                          sums.sums_to_one);
  });
}

}  // namespace fastfit
