#include "model/penalties/concave_penalty.hpp"

#include <stdexcept>
#include <utility>

namespace fastfit {

ConcavePenalty::ConcavePenalty(SeparablePenalty net, Concavity concavity,
                               const Coordinates& coordinates)
    : Penalty(net.ridge(), net.ridge_blocks()),
      net_(std::move(net)),
      concavity_(concavity),
      per_variable_(coordinates.size()) {
  for (Index first = 0; first < coordinates.size(); first += coordinates.stride()) {
    for (Index j = 0; j < coordinates.features(); ++j)
      per_variable_[first + j] = coordinates.penalty_unit(j) / net_.strength().l1;
  }
}

double ConcavePenalty::l1_weight(Index j, double x) const {
  if (x == 0) return net_.l1()[j];
  const auto [begin, end] = concavity_;
  return net_.l1()[j] *
         std::clamp((end - std::abs(x) * per_variable_[j]) / (end - begin), 0.0, 1.0);
}

double ConcavePenalty::block_value(Range blocks, std::span<const double> x) const {
  const auto [begin, end] = concavity_;
  double total = 0;
  for (Index j = blocks.begin; j < blocks.end; ++j) {
    if (x[j] == 0 || net_.l1()[j] == 0) continue;
    const double size = std::min(std::abs(x[j]) * per_variable_[j], end);
    const double lost = square(std::max(size - begin, 0.0)) / (2 * (end - begin));
    total += net_.l1()[j] / per_variable_[j] * (size - lost);
  }
  return total;
}

void ConcavePenalty::prox(Range blocks, double step, std::span<double> x) const {
  if (step > 0) throw std::invalid_argument("MCP and SCAD need coordinate descent");
  net_.prox(blocks, 0, x);
}

void ConcavePenalty::add_subgradient(Range blocks, std::span<const double> x,
                                     std::span<double> gradient) const {
  for (Index j = blocks.begin; j < blocks.end; ++j)
    gradient[j] = net_.violation(j, x[j], gradient[j], l1_weight(j, x[j]));
}

std::unique_ptr<SeparablePenalty> ConcavePenalty::majorant(std::span<const double> x) const {
  Vector l1(x.size());
  for (Index j = 0; j < std::ssize(x); ++j) l1[j] = l1_weight(j, x[j]);
  return std::make_unique<SeparablePenalty>(net_.strength(), std::move(l1), ridge_,
                                            net_.all_bounds(), ridge_blocks_);
}

}  // namespace fastfit
