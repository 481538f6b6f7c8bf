#include "model/curvature/flat_levels.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace fastfit {
namespace {

// Enough that a gradient of only rounding moves nothing, and far less than a usual ridge.
constexpr double kKeptCurvature = 1e-4;

// Returns whether the factor has a flat level.
bool stop_levels_of(const Factor& factor, const Dataset& data, const Coordinates& coordinates,
                    std::span<const StraightRow> rows, std::span<const double> bent,
                    std::span<const double> gradient, std::span<double> ridge) {
  if (std::ranges::count(bent.subspan(factor.first, factor.levels), 0) == 0) return false;
  for (Index i = 0; i < data.rows(); ++i) {
    const Index j = factor.first + factor.codes[i];
    if (factor.codes[i] < 0 || bent[j] > 0 || std::isinf(rows[i].distance) ||
        !coordinates.is_free(j))
      continue;
    const double unit = coordinates.inverse_unit(j);
    const double slope = gradient[j] + coordinates.offset(j) * unit * gradient.back();
    if ((slope > 0) != (rows[i].slope > 0)) continue;  // The row moves away.
    const double share = (data.weights ? (*data.weights)[i] : 1) / coordinates.summary().weight;
    const double past = std::min(std::abs(slope) / unit / share, std::abs(rows[i].slope));
    ridge[j] = std::max(ridge[j], std::abs(slope) * unit / (rows[i].distance + past));
  }
  return true;
}

}  // namespace

Vector bent_columns(const Dataset& data, std::span<const StraightRow> rows) {
  const std::span<const Factor> factors = data.x.factors();
  Vector bent(data.features(), 1.0);
  parallel_for(std::ssize(factors), [&](Index f) {
    const Factor& factor = factors[f];
    if (factor.values) return;
    std::vector<char> is_flat(factor.levels + 1, 1);  // By code + 1.
    for (Index i = 0; i < data.rows(); ++i)
      is_flat[factor.codes[i] + 1] &= static_cast<char>(rows[i].distance > 0);
    for (Index k = 0; k < factor.levels; ++k) bent[factor.first + k] = is_flat[k + 1] ? 0 : 1;
  });
  return bent;
}

void stop_flat_levels(const Dataset& data, const Coordinates& coordinates,
                      std::span<const StraightRow> rows, std::span<const double> bent,
                      std::span<const double> gradient, std::span<double> curvatures,
                      std::span<double> ridge) {
  const std::span<const Factor> factors = data.x.factors();
  std::vector<char> has_flat(factors.size());
  parallel_for(std::ssize(factors), [&](Index f) {
    has_flat[f] = static_cast<char>(
        stop_levels_of(factors[f], data, coordinates, rows, bent, gradient, ridge));
  });
  for_each_chunk(partition_by_cost(data.rows(), 2 * std::ssize(factors)), [&](Range chunk) {
    for (Index f = 0; f < std::ssize(factors); ++f) {
      for (Index i = chunk.begin; has_flat[f] && i < chunk.end; ++i) {
        const Index code = factors[f].codes[i];
        if (code >= 0 && bent[factors[f].first + code] == 0) curvatures[i] *= kKeptCurvature;
      }
    }
  });
}

}  // namespace fastfit
