#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "bindings/source.hpp"
#include "moments/lane_moments.hpp"
#include "solvers/many/group_least_squares.hpp"
#include "solvers/many/group_predictions.hpp"
#include "solvers/many/rolling.hpp"

namespace fastfit {
namespace {

LevelRows sort_by_group(const py::array& array, Index count) {
  const auto codes = view_span<std::int32_t>(array);
  if (codes.empty() || count < 1) throw py::value_error("the core was given no groups");
  return without_gil([&] {
    check_codes(codes, count);
    LevelRows groups = rows_by_level({codes.data(), nullptr, 0, count}, std::ssize(codes));
    if (groups.starts[0] > 0) throw std::invalid_argument("a row is in no group");
    return groups;
  });
}

const Dataset& rows_in(const BoundSource& source, const LevelRows* groups) {
  const Dataset& data = source->required_rows();
  if (groups && std::ssize(groups->rows) != data.rows())
    throw py::value_error("the groups are of other rows");
  return data;
}

std::span<const double> view_alphas(const Doubles& alphas, const LevelRows& groups) {
  if (alphas.size() != groups.count()) throw py::value_error("each group needs an alpha");
  return view_span<double>(alphas);
}

py::tuple to_arrays(GroupFits fits) {
  const py::array_t<std::uint8_t> status(std::ssize(fits.status),
                                         reinterpret_cast<const std::uint8_t*>(fits.status.data()));
  return py::make_tuple(adopt(std::move(fits.coef)), adopt(std::move(fits.intercept)),
                        adopt(std::move(fits.errors)), status);
}

GroupedRows view_groups(const BoundSource& source, const LevelRows& groups,
                        const py::array& run_starts, const py::array& run_sizes) {
  const Dataset& data = rows_in(source, &groups);
  const auto starts = view_span<Index>(run_starts);
  const auto sizes = view_span<Index>(run_sizes);
  const Index runs = std::ssize(starts) - 1;
  bool fits = runs > 0 && std::ssize(sizes) == groups.count() * runs && starts.front() == 0 &&
              starts.back() == data.features();
  for (Index k = 0; fits && k < std::ssize(sizes); ++k)
    fits = sizes[k] >= 0 && sizes[k] <= starts[k % runs + 1] - starts[k % runs];
  if (!fits) throw py::value_error("the groups' features are not those of X");
  return {data, groups, starts, sizes.data()};
}

py::tuple fits_by_solver(const BoundSource& source, const LevelRows& groups,
                         const py::array& run_starts, const py::array& run_sizes,
                         const Family& family, const std::vector<const PenaltyForm*>& penalties,
                         const Request& request, const Doubles& alphas) {
  const GroupedRows rows = view_groups(source, groups, run_starts, run_sizes);
  const auto each = view_alphas(alphas, groups);
  if (penalties.size() != 1 && std::ssize(penalties) != groups.count())
    throw py::value_error("each group needs a penalty");
  GroupFits fits(0, 0, 0, false);
  run_without_gil([&] { fits = fit_groups(rows, family, penalties, request, each); });
  return to_arrays(std::move(fits));
}

py::tuple fits_by_least_squares(const BoundSource& source, const LevelRows& groups,
                                const py::array& run_starts, const py::array& run_sizes,
                                const Doubles& alphas, bool with_errors) {
  const GroupedRows rows = view_groups(source, groups, run_starts, run_sizes);
  const auto each = view_alphas(alphas, groups);
  GroupFits fits(0, 0, 0, false);
  run_without_gil([&] { fits = group_least_squares(rows, each, with_errors); });
  return to_arrays(std::move(fits));
}

py::tuple rolling_fits(const BoundSource& source, const LevelRows* series, Index window,
                       Index min_rows, double alpha, double decay,
                       const std::vector<std::pair<Index, Doubles>>& filled) {
  const Dataset& data = rows_in(source, series);
  if (window < 1 || min_rows < 1 || data.features() > kMostLaneFeatures)
    throw py::value_error("the core was given no window, or too many features");
  RollingOptions options{window, min_rows, alpha, decay, {}};
  for (const auto& [feature, shifts] : filled) {
    if (feature < 0 || feature >= data.features() - std::ssize(filled) ||
        shifts.size() != data.rows())
      throw py::value_error("a filled column does not match X");
    options.filled.push_back({feature, shifts.data()});
  }
  RollingFits fits = without_gil([&] { return fit_rolling(data, series, options); });
  return py::make_tuple(adopt(std::move(fits.coef)), adopt(std::move(fits.intercept)),
                        adopt(std::move(fits.rank)), adopt(std::move(fits.varying)));
}

py::tuple means_of_each(const py::object& x, const Doubles& coef, const Doubles& intercept,
                        const py::array& chosen, const Family& family,
                        const OptionalArray& offset) {
  const auto design = view_design(x);
  const auto models = view_span<std::int32_t>(chosen);
  const Index outputs = family.traits.outputs;
  if (std::ssize(models) != design->rows() || intercept.size() == 0 ||
      intercept.size() % outputs != 0 || coef.size() != intercept.size() * design->cols())
    throw py::value_error("the shapes of the coefficients and the intercepts do not match X");
  const std::optional<Column> offsets = view_weights(offset, design->rows());
  py::array_t<double> out({design->rows(), family.implied_scores() + outputs});
  const ModelTable table{coef.data(), intercept.data(), outputs};
  const bool all_finite =
      without_gil([&, count = intercept.size() / outputs, values = out.mutable_data()] {
        check_codes(models, count);
        return predict_groups(*design, table, count, models.data(), family, offsets, values);
      });
  return py::make_tuple(out, all_finite);
}

}  // namespace

void bind_many_fits(py::module_& module) {
  module.attr("most_rolling_features") = kMostLaneFeatures;
  module.attr("largest_rolling_value") = kLargestLaneValue;
  module.attr("unfitted_window") = kUnfittedWindow;
  py::class_<LevelRows>(module, "Groups")
      .def(py::init(&sort_by_group))
      .def_property_readonly("starts",
                             [](const LevelRows& groups) { return to_array(groups.starts); })
      .def_property_readonly("rows", [](const LevelRows& groups) { return to_array(groups.rows); });
  module.def("fit_groups", fits_by_solver);
  module.def("group_least_squares", fits_by_least_squares);
  module.def("fit_rolling", rolling_fits);
  module.def("predict_each", means_of_each);
}

}  // namespace fastfit
