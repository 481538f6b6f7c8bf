#include "solvers/many/group_fits.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "design/columns/group_tasks.hpp"
#include "runtime/errors.hpp"
#include "solvers/driver.hpp"

namespace fastfit {

constexpr double kNotFitted = std::numeric_limits<double>::quiet_NaN();

GroupFits::GroupFits(Index groups, Index output_count, Index feature_count, bool with_errors)
    : outputs(output_count),
      features(feature_count),
      coef(groups * outputs * features, kNotFitted),
      intercept(groups * outputs, kNotFitted),
      errors(with_errors ? groups * (features + 1) : 0, kNotFitted),
      status(groups) {}

void GroupFits::attempt(Index group, const std::function<GroupStatus()>& fit) {
  try {
    status[group] = fit();
  } catch (const NonFinite&) {
    status[group] = GroupStatus::not_finite;
  } catch (const std::invalid_argument&) {
    status[group] = GroupStatus::not_fitted;
  }
}

void GroupFits::store_coef(Index group, std::span<const Index> columns,
                           std::span<const double> values) {
  for (Index k = 0; k < outputs; ++k) {
    double* own = &coef[(group * outputs + k) * features];
    std::fill_n(own, features, 0.0);
    for (Index j = 0; j < std::ssize(columns); ++j)
      own[columns[j]] = values[k * std::ssize(columns) + j];
  }
}

GroupFits fit_groups(const GroupedRows& rows, const Family& family,
                     std::span<const PenaltyForm* const> penalties, const Request& request,
                     std::span<const double> alphas) {
  const Index outputs = family.traits.outputs;
  GroupFits fits(rows.groups.count(), outputs, rows.data.features(), false);
  const auto fit_group = [&](std::int32_t group) {
    const std::vector<Index> columns = rows.columns_of({&group, 1});
    const OwnRows taken(rows.data, rows.groups.of(group), columns);
    const SourceForFit stored(taken.source());
    Request own = request;
    own.unit = request.unit.times(alphas[group]);
    if (!own.categories.empty()) own.categories = taken.data().factors;
    Setup setup(*stored, family, *penalties[penalties.size() > 1 ? group : 0], own, 1);
    const Path path = fit_path(setup, {.alphas = {1.0}});
    const Result& result = path.results[0];
    if (result.stop == Stop::diverged) return GroupStatus::not_fitted;
    fits.store_coef(group, columns, path.coefs);
    std::ranges::copy(path.intercepts, &fits.intercept[group * outputs]);
    if (result.separated) return GroupStatus::separated;
    return result.stop == Stop::converged ? GroupStatus::ok : GroupStatus::not_converged;
  };
  for_each_batch(rows.groups, [&](RowList batch) {
    for (const std::int32_t group : batch) {
      if (!std::isnan(alphas[group])) fits.attempt(group, [&] { return fit_group(group); });
    }
  });
  return fits;
}

}  // namespace fastfit
