#include <cstring>

#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "metrics/confusion.hpp"
#include "metrics/median.hpp"
#include "metrics/probability.hpp"
#include "metrics/regression.hpp"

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

// Numbers the values of a 1-D array of fixed-width text or of objects, in order of appearance.
// Returns the numbers, and the first row of each.
py::tuple number_values(const py::array& array) {
  const auto* data = static_cast<const char*>(array.data());
  const Index count = array.shape(0);
  const Index stride = array.strides(0);
  py::array_t<std::int32_t> codes(count);
  std::int32_t* out = codes.mutable_data();
  std::vector<Index> rows;
  if (array.dtype().kind() != 'O') {
    run_without_gil(
        [&, width = array.itemsize()] { rows = encode_texts(data, count, stride, width, out); });
    return py::make_tuple(codes, rows);
  }
  const py::dict code_of;
  KeyTable<std::uint64_t> by_address;  // Labels are often a few objects, many times over.
  for (Index row = 0; row < count; ++row) {
    PyObject* item = nullptr;
    std::memcpy(static_cast<void*>(&item), data + row * stride, sizeof(PyObject*));
    const auto address = reinterpret_cast<std::uintptr_t>(item);
    Index code = by_address.find(address);
    if (code < 0) {
      PyObject* known =
          PyDict_SetDefault(code_of.ptr(), item ? item : Py_None, py::int_(rows.size()).ptr());
      if (known == nullptr || PyErr_CheckSignals() != 0) throw py::error_already_set();
      code = PyLong_AsSsize_t(known);
      if (code == std::ssize(rows)) rows.push_back(row);
      if (by_address.size() < 256) by_address.insert(address, code);
    }
    out[row] = static_cast<std::int32_t>(code);
  }
  return py::make_tuple(codes, rows);
}

}  // namespace

void bind_metrics(py::module_& module) {
  py::enum_<ErrorKind>(module, "ErrorKind")
      .value("absolute", ErrorKind::absolute)
      .value("squared", ErrorKind::squared)
      .value("pinball", ErrorKind::pinball)
      .value("huber", ErrorKind::huber);
  module.def("sum_errors", error_sums);
  module.def("median_absolute_error",
             [](const py::array& truth, const py::array& prediction, const OptionalArray& weights) {
               const Column y = view_column(truth);
               const Column z = view_column(prediction, y.size);
               const Weights w = view_weights(weights, y.size);
               return without_gil([&] { return median_absolute_error(y, z, w); });
             });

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
  module.def("number_values", number_values);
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
