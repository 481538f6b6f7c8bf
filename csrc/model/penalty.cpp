#include "model/penalty.hpp"

namespace fastfit {

Penalty::Penalty(const ElasticNet& net, Strength strength, const Coordinates& coordinates)
    : l1(coordinates.size()),
      l2(coordinates.size()),
      positive(coordinates.size()),
      alpha(strength.l1 + strength.l2),
      alpha_units(coordinates.features()),
      has_ridge(strength.l2 > 0),
      has_kinks(strength.l1 > 0 || net.positive) {
  for (Index k = 0; k < coordinates.outputs(); ++k) {
    for (Index j = 0; j < coordinates.features(); ++j) {
      const Index at = k * coordinates.stride() + j;
      const double inverse_unit =
          coordinates.inverse_unit(j) * (net.scales.empty() ? 1 : net.scales[j]);
      alpha_units[j] = alpha * inverse_unit;
      l1[at] = std::min(strength.l1 * (net.factors[j] * inverse_unit), 1e300);
      l2[at] = strength.l2 * net.factors[j] * inverse_unit * inverse_unit;
      positive[at] = static_cast<char>(net.positive);
    }
  }
}

double Penalty::l1_value(std::span<const double> x) const {
  double total = 0;
  for (Index j = 0; j < std::ssize(x); ++j) total += x[j] == 0 ? 0 : l1[j] * std::abs(x[j]);
  return total;
}

}  // namespace fastfit
