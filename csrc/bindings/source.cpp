#include "bindings/source.hpp"

#include "bindings/digests.hpp"
#include "bindings/gil.hpp"
#include "model/digest_source.hpp"
#include "model/family_registry.hpp"

namespace fastfit {
namespace {

BoundSource source_of_rows(const py::object& x, const py::array& y, const OptionalArray& weights,
                           bool fit_intercept, const OptionalArray& offset) {
  auto design = view_design(x);
  std::vector<Column> targets = view_columns(y, design->rows());
  if (offset) targets.push_back(view_column(*offset, design->rows()));
  Dataset data(*design, std::move(targets), view_weights(weights, design->rows()), fit_intercept);
  return {std::make_unique<RowSource>(std::move(design), std::move(data)),
          py::make_tuple(x, y, weights, offset)};
}

BoundSource source_of_digest(const py::dict& state) {
  Digest digest = read_digest(state);
  if (!digest.has_cross()) throw py::value_error("the stored moments are damaged");
  return {std::make_unique<DigestSource>(std::move(digest)), py::none()};
}

BoundSource source_of_parts(const py::dict& digest, const py::function& run_pass,
                            const Doubles& constants, double y_shift, double z_scale) {
  const auto call = [function = py::handle(run_pass)](const PassRequest& request) {
    PassSums sums;
    run_with_gil([&] { sums = function(PassRequest(request)).cast<PassSums>(); });
    return sums;
  };
  const Baseline baseline{{copy_vector(constants), 0}, y_shift, z_scale};
  return {std::make_unique<PartsSource>(read_digest(digest), call, baseline), run_pass};
}

// The median of y, or zero without an intercept, and a typical distance from it.
std::pair<double, double> locate_targets(const BoundSource& source, const py::dict& digest) {
  const Baseline found =
      source->baseline(read_digest(digest).moments.columns, *make_family({"squared"}));
  return {found.y_shift, found.z_scale};
}

// Requests and sums are pickled on their way between the machines of a cluster.
using RequestState = std::tuple<std::string, FamilyName::Parameters, Index, double, Doubles,
                                Doubles, Doubles, int, std::vector<Index>, double>;

RequestState request_state(const PassRequest& request) {
  return {
      request.family.name,     request.family.parameters,       request.rows,
      request.y_shift,         summary_rows(request.summary),   to_array(request.ridge_variance),
      to_array(request.point), static_cast<int>(request.extra), request.columns,
      request.least_curvature};
}

PassRequest read_request(const RequestState& state) {
  const auto& [name, parameters, rows, y_shift, summary, ridge_variance, point, extra, columns,
               least] = state;
  const Index ones = summary.size() / 4 - 2;  // Parts have one target.
  return {{name, parameters},
          rows,
          y_shift,
          read_summary(summary, ones),
          copy_vector(ridge_variance),
          copy_vector(point),
          static_cast<Extra>(extra),
          columns,
          least};
}

using SumsState = std::tuple<Doubles, double, double, Doubles>;

SumsState sums_state(const PassSums& found) {
  return {to_array(found.sums), found.extremes.worst_loss, found.extremes.least_curvature,
          to_array(found.root)};
}

PassSums read_sums(const SumsState& state) {
  const auto& [sums, worst_loss, least_curvature, root] = state;
  return {copy_vector(sums), {worst_loss, least_curvature}, copy_matrix(root)};
}

}  // namespace

void bind_source(py::module_& module) {
  py::class_<BoundSource>(module, "Source")
      .def_static("of_rows", source_of_rows)
      .def_static("of_digest", source_of_digest)
      .def_static("of_parts", source_of_parts);
  py::class_<PassRequest>(module, "PassRequest").def(py::pickle(&request_state, &read_request));
  py::class_<PassSums>(module, "PassSums")
      .def(py::init())
      .def(py::pickle(&sums_state, &read_sums))
      .def("merged", [](PassSums sums, const PassSums& other) {
        run_without_gil([&] { sums.merge(other); });
        return sums;
      });
  module.def("sum_part", [](const BoundSource& part, double weight, const PassRequest& request) {
    return without_gil([&] { return sum_part(part->required_rows(), weight, request); });
  });
  module.def("locate_targets", locate_targets);
}

}  // namespace fastfit
