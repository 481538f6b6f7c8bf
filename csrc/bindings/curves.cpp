// What a curve or some bins learn of a column, and where its values then lie.
#include "bindings/gil.hpp"
#include "bindings/views.hpp"
#include "design/columns/curve.hpp"
#include "design/columns/value_counts.hpp"

namespace fastfit {
namespace {

template <class T>
py::array_t<T> placed(void (*place)(const Column&, std::span<const double>, T*),
                      const py::array& values, const Doubles& knots, Index least_knots) {
  if (knots.size() < least_knots) throw py::value_error("the core was given too few knots");
  Buffer<T> found(values.size());
  if (found.empty()) return adopt(std::move(found));
  const Column column = view_column(values);
  const std::span<const double> own(knots.data(), knots.size());
  run_without_gil([&] { place(column, own, found.data()); });
  return adopt(std::move(found));
}

}  // namespace

void bind_curves(py::module_& module) {
  module.def("find_positions", [](const py::array& values, const Doubles& knots) {
    return placed(find_positions, values, knots, 2);
  });
  module.def("count_edges", [](const py::array& values, const Doubles& edges) {
    return placed(count_edges, values, edges, 1);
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
