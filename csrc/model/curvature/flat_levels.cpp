#include "model/curvature/flat_levels.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace fastfit {
namespace {

// Enough that a gradient of only rounding moves nothing, and far less than a usual ridge.
constexpr double kKeptCurvature = 1e-4;

// Returns for each code + 1 whether its level is flat.
std::vector<char> stop_levels_of(const Factor& factor, const Dataset& data,
                                 const Coordinates& coordinates, std::span<const StraightRow> rows,
                                 std::span<const double> gradient,
                                 std::span<const double> curvatures, std::span<double> ridge) {
  std::vector<char> is_flat(factor.levels + 1, 1);
  is_flat[0] = 0;
  for (Index i = 0; i < data.rows(); ++i)
    is_flat[factor.codes[i] + 1] &= static_cast<char>(rows[i].distance > 0 || curvatures[i] == 0);
  if (std::ranges::count(is_flat, 1) == 0) return {};
  for (Index i = 0; i < data.rows(); ++i) {
    const Index j = factor.first + factor.codes[i];
    if (!is_flat[factor.codes[i] + 1] || curvatures[i] == 0 || !coordinates.is_free(j)) continue;
    const double unit = coordinates.inverse_unit(j);
    const double slope = gradient[j] + coordinates.offset(j) * unit * gradient.back();
    if ((slope > 0) != (rows[i].slope > 0)) continue;  // The row moves away.
    const double share = (data.weights ? (*data.weights)[i] : 1) / coordinates.summary().weight;
    const double past = std::min(std::abs(slope) / unit / share, std::abs(rows[i].slope));
    ridge[j] = std::max(ridge[j], std::abs(slope) * unit / (rows[i].distance + past));
  }
  return is_flat;
}

}  // namespace

void stop_flat_levels(const Dataset& data, const Coordinates& coordinates,
                      std::span<const StraightRow> rows, std::span<const double> gradient,
                      std::span<double> curvatures, std::span<double> ridge) {
  const std::span<const Factor> factors = data.x.factors();
  std::vector<std::vector<char>> is_flat(factors.size());
  parallel_for(std::ssize(factors), [&](Index f) {
    if (!factors[f].values)
      is_flat[f] = stop_levels_of(factors[f], data, coordinates, rows, gradient, curvatures, ridge);
  });
  for_each_chunk(partition_by_cost(data.rows(), 2 * std::ssize(factors)), [&](Range chunk) {
    for (Index f = 0; f < std::ssize(factors); ++f) {
      for (Index i = chunk.begin; !is_flat[f].empty() && i < chunk.end; ++i) {
        if (is_flat[f][factors[f].codes[i] + 1]) curvatures[i] *= kKeptCurvature;
      }
    }
  });
}

}  // namespace fastfit
