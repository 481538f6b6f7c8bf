#include "bindings/source.hpp"

#include "bindings/digests.hpp"
#include "bindings/gil.hpp"
#include "model/families/family_registry.hpp"
#include "model/sources/digest_source.hpp"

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

using FactorList = std::vector<std::tuple<Index, Index, bool>>;  // First, end, are indicators.

BoundSource source_of_parts(const py::dict& state, const FactorList& listed,
                            const py::function& run_pass, const Doubles& constants, double y_shift,
                            double z_scale, std::optional<double> curvature) {
  const auto call = [function = py::handle(run_pass)](const PassRequest& request) {
    PassSums sums;
    run_with_gil([&] { sums = function(PassRequest(request)).cast<PassSums>(); });
    return sums;
  };
  const Baseline baseline{{copy_vector(constants), curvature.value_or(0)}, y_shift, z_scale};
  Digest digest = read_digest(state);
  std::vector<FactorColumns> factors;
  for (const auto& [first, end, are_indicators] : listed) {
    if (first < 0 || end <= first || end > digest.ones())
      throw py::value_error("a factor lies outside the columns");
    factors.push_back({{first, end}, are_indicators});
  }
  return {std::make_unique<PartsSource>(std::move(digest), std::move(factors), call, baseline),
          run_pass};
}

// The median of y, or zero without an intercept, and a typical distance from it.
std::pair<double, double> locate_targets(const BoundSource& source, const py::dict& digest) {
  const Baseline found =
      source->baseline(read_digest(digest).moments.columns, *make_family({"squared"}));
  return {found.y_shift, found.z_scale};
}

}  // namespace

void bind_source(py::module_& module) {
  py::class_<BoundSource>(module, "Source")
      .def_static("of_rows", source_of_rows)
      .def_static("of_digest", source_of_digest)
      .def_static("of_parts", source_of_parts);
  module.def("locate_targets", locate_targets);
}

}  // namespace fastfit
