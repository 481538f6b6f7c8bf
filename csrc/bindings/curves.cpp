// What a curve or some bins learn of a column, and where its values then lie.
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "design/columns/curve.hpp"
#include "design/columns/value_counts.hpp"

namespace fastfit {

void bind_curves(py::module_& module) {
  module.def("find_positions", [](const py::array& values, const Doubles& knots, bool whole) {
    if (knots.size() < 2) throw py::value_error("the core was given too few knots");
    Buffer<double> found(values.size());
    if (found.empty()) return adopt(std::move(found));
    const Column column = view_column(values);
    const std::span<const double> own(knots.data(), knots.size());
    run_without_gil([&] { find_positions(column, own, whole, found.data()); });
    return adopt(std::move(found));
  });
  module.def("count_values", [](const py::array& values, const OptionalArray& counts, int dropped) {
    if (dropped < 0 || dropped > 62) throw py::value_error("the core cannot drop so many bits");
    const Column column = view_column(values);
    const Weights own = view_weights(counts, column.size);
    const ValueCounts found = without_gil([&] { return count_values(column, own, dropped); });
    return py::make_tuple(to_array(found.values), to_array(found.counts), found.dropped_bits,
                          found.greatest);
  });
}

}  // namespace fastfit
