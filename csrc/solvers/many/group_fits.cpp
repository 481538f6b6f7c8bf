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

GroupFits::GroupFits(Index groups, Index outputs, Index features, bool with_errors)
    : coef(groups * outputs * features, kNotFitted),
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

GroupFits fit_groups(const Dataset& data, const LevelRows& groups, const Family& family,
                     const PenaltyForm& penalty, const Request& request,
                     std::span<const double> alphas) {
  const Index outputs = family.traits.outputs;
  GroupFits fits(groups.count(), outputs, data.features(), false);
  const auto fit_group = [&](Index group) {
    const TakenRows rows(data, groups.of(group));
    const SourceForFit stored(rows.source());
    Request own = request;
    own.unit = request.unit.times(alphas[group]);
    Setup setup(*stored, family, penalty, own, 1);
    const Path path = fit_path(setup, {.alphas = {1.0}});
    const Result& result = path.results[0];
    if (result.stop == Stop::diverged) return GroupStatus::not_fitted;
    std::ranges::copy(path.coefs, &fits.coef[group * outputs * data.features()]);
    std::ranges::copy(path.intercepts, &fits.intercept[group * outputs]);
    if (result.separated) return GroupStatus::separated;
    return result.stop == Stop::converged ? GroupStatus::ok : GroupStatus::not_converged;
  };
  for_each_batch(groups, [&](RowList batch) {
    for (const Index group : batch) {
      if (!std::isnan(alphas[group])) fits.attempt(group, [&] { return fit_group(group); });
    }
  });
  return fits;
}

}  // namespace fastfit
