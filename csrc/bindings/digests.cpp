#include "bindings/digests.hpp"

#include <algorithm>
#include <cmath>

#include "bindings/gil.hpp"
#include "bindings/source.hpp"

namespace fastfit {
namespace {

py::dict digest_rows(const BoundSource& source, bool with_cross) {
  const Dataset& data = source->required_rows();
  return digest_state(without_gil([&] {
    return Digest::of(data,
                      with_cross ? compute_moments(data) : Moments{summarize_columns(data), {}});
  }));
}

py::dict merge_digests(const py::dict& first, const py::dict& second) {
  Digest sum = read_digest(first);
  const Digest other = read_digest(second);
  if (sum.ones() != other.ones() || sum.width() != other.width() || sum.centre != other.centre ||
      sum.has_cross() != other.has_cross()) {
    throw py::value_error(
        "the parts differ in their numbers of features or targets, or in fit_intercept");
  }
  run_without_gil([&] { sum.merge(other); });
  return digest_state(sum);
}

}  // namespace

ColumnSummary read_summary(const Doubles& columns, Index ones) {
  const Index width = columns.size() / 4;
  ColumnSummary summary{Scaling(width), Vector(padded(width)), Vector(width)};
  const double* row = columns.data();
  for (Vector* values :
       {&summary.scaling.shift, &summary.scaling.scale, &summary.offset, &summary.squares}) {
    std::copy_n(row, width, values->begin());
    row += width;
  }
  summary.weight = summary.squares[ones];
  return summary;
}

py::array_t<double> summary_rows(const ColumnSummary& summary) {
  const Index width = std::ssize(summary.scaling.shiftable);
  py::array_t<double> columns({Index{4}, width});
  double* row = columns.mutable_data();
  for (const Vector* values :
       {&summary.scaling.shift, &summary.scaling.scale, &summary.offset, &summary.squares}) {
    row = std::copy_n(values->begin(), width, row);
  }
  return columns;
}

// A stored digest may be damaged, so its shapes are checked.
Digest read_digest(const py::dict& state) {
  const auto columns = state["columns"].cast<Doubles>();
  const auto cross = state["cross"].cast<Doubles>();
  Digest digest{{},
                copy_vector(state["epsilons"].cast<Doubles>()),
                state["rows"].cast<Index>(),
                state["merges"].cast<Index>(),
                state["centre"].cast<bool>()};
  const Index width = columns.size() / 4;
  const auto finite = [](const Doubles& array) {
    return std::all_of(array.data(), array.data() + array.size(),
                       [](double v) { return std::isfinite(v); });
  };
  const double* row = columns.data();
  if (digest.ones() == 0 || width < digest.ones() + 2 || digest.rows < 1 || digest.merges < 0 ||
      (cross.size() != 0 && cross.size() != width * width) || !finite(columns) || !finite(cross) ||
      !(*std::min_element(row + width, row + 2 * width) > 0) ||
      !(row[3 * width + digest.ones()] > 0)) {
    throw py::value_error("the stored moments are damaged");
  }
  digest.moments.columns = read_summary(columns, digest.ones());
  if (cross.size() > 0) digest.moments.cross = Matrix(padded(width), padded(width));
  for (Index j = 0; cross.size() > 0 && j < width; ++j) {
    std::copy_n(cross.data() + j * width, j + 1, &digest.moments.cross(0, j));
  }
  return digest;
}

py::dict digest_state(const Digest& digest) {
  using namespace py::literals;
  const Index size = digest.has_cross() ? digest.width() : 0;
  py::array_t<double> cross({size, size});
  for (Index j = 0; j < size; ++j) {
    double* to = cross.mutable_data() + j * size;
    std::fill(std::copy_n(digest.moments.cross.column(j).begin(), j + 1, to), to + size, 0.0);
  }
  return py::dict("rows"_a = digest.rows, "merges"_a = digest.merges, "centre"_a = digest.centre,
                  "epsilons"_a = to_array(digest.epsilons),
                  "columns"_a = summary_rows(digest.moments.columns), "cross"_a = cross);
}

void bind_digests(py::module_& module) {
  module.def("digest_rows", digest_rows);
  module.def("merge_digests", merge_digests);
}

}  // namespace fastfit
