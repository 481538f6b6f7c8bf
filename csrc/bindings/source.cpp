#include "bindings/source.hpp"

#include <algorithm>
#include <cmath>

#include "bindings/gil.hpp"
#include "linalg/qr.hpp"
#include "model/digest_source.hpp"

namespace fastfit {
namespace {

using namespace py::literals;

// From rows of shifts, scales, offsets and squares. `ones` is the column of ones.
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

// The inverse of to_array(), for a square matrix.
Matrix read_square(const Doubles& values) {
  const auto size = static_cast<Index>(std::sqrt(static_cast<double>(values.size())));
  Matrix matrix(size, size);
  std::copy_n(values.data(), size * size, matrix.data());
  return matrix;
}

Ask asking(const py::handle& function) {
  return [function](const Question& question) {
    Answer answer;
    run_with_gil([&] {
      const py::tuple asked = py::make_tuple(
          question.outputs, question.huber_delta, question.y_shift, summary_rows(question.summary),
          to_array(question.stiffness), to_array(question.point), static_cast<int>(question.extra),
          question.columns, question.least_curvature);
      const auto [sums, largest, root] =
          function(asked).cast<std::tuple<Doubles, Doubles, Doubles>>();
      answer = {copy_vector(sums), copy_vector(largest), read_square(root)};
    });
    return answer;
  };
}

using Asked = std::tuple<Index, std::optional<double>, double, Doubles, Doubles, Doubles, int,
                         std::vector<Index>, double>;

py::tuple answer(const py::object& x, const py::array& y, const OptionalArray& weights, bool centre,
                 double weight, const py::dict& digest, const Asked& asked) {
  const auto design = view_design(x);
  const Dataset part = view_dataset(*design, y, weights, centre);
  const DigestSource whole(read_digest(digest));
  const auto& [outputs, delta, y_shift, summary, stiffness, point, extra, columns, least] = asked;
  const Index cols = design->cols();
  if (whole.data().x.cols() != cols || point.size() != outputs * (cols + 1) ||
      summary.size() != 4 * whole.data().width() ||
      (stiffness.size() != 0 && stiffness.size() != cols)) {
    throw py::value_error("a part does not have the columns that the first pass saw");
  }
  const Question question{outputs,
                          delta,
                          y_shift,
                          read_summary(summary, cols),
                          copy_vector(stiffness),
                          copy_vector(point),
                          static_cast<Extra>(extra),
                          columns,
                          least};
  const Answer found = without_gil([&] { return whole.answer(part, weight, question); });
  return py::make_tuple(to_array(found.sums), to_array(found.largest), to_array(found.root));
}

// An empty root stands for no rows.
py::array merge_roots(const Doubles& first, const Doubles& second) {
  if (first.size() == 0 || second.size() == 0) return first.size() == 0 ? second : first;
  if (first.size() != second.size()) throw py::value_error("the roots differ in size");
  const Matrix roots[] = {read_square(first), read_square(second)};
  return to_array(without_gil([&] {
    QrAccumulator both(roots[0].cols());
    for (const Matrix& root : roots) both.update(root);
    return both.triangle();
  }));
}

py::dict digest_rows(const py::object& x, const py::array& y, const OptionalArray& weights,
                     bool centre, bool with_cross) {
  const auto design = view_design(x);
  const Dataset data = view_dataset(*design, y, weights, centre);
  return describe(without_gil([&] {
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
  return describe(sum);
}

// The median of y, or zero without an intercept, and a typical distance from it.
std::pair<double, double> locate_targets(const py::object& x, const py::array& y,
                                         const OptionalArray& weights, bool centre,
                                         const py::dict& digest) {
  const auto design = view_design(x);
  const Dataset data = view_dataset(*design, y, weights, centre);
  const Baseline found = find_baseline(data, read_digest(digest).moments.columns, *huber_loss(1));
  return {found.y_shift, found.z_scale};
}

}  // namespace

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

std::unique_ptr<Source> view_source(const py::object& x, const py::array& y,
                                    const OptionalArray& weights, bool centre,
                                    const OptionalArray& offset) {
  if (py::isinstance<py::dict>(x)) {
    Digest digest = read_digest(x["digest"]);
    if (!x.contains("ask")) {
      if (!digest.has_cross()) throw py::value_error("the stored moments are damaged");
      return std::make_unique<DigestSource>(std::move(digest));
    }
    const Baseline baseline{copy_vector(x["constants"].cast<Doubles>()),
                            x["y_shift"].cast<double>(), x["z_scale"].cast<double>()};
    return std::make_unique<DigestSource>(std::move(digest), asking(py::object(x["ask"])),
                                          baseline);
  }
  auto design = view_design(x);
  Dataset data = view_dataset(*design, y, weights, centre);
  if (offset) data.targets.push_back(view_column(*offset, data.rows()));
  return std::make_unique<RowSource>(std::move(design), std::move(data));
}

py::dict describe(const Digest& digest) {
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

void bind_source(py::module_& module) {
  module.def("digest_rows", digest_rows);
  module.def("merge_digests", merge_digests);
  module.def("locate_targets", locate_targets);
  module.def("answer", answer);
  module.def("merge_roots", merge_roots);
}

}  // namespace fastfit
