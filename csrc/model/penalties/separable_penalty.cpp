#include "model/penalties/separable_penalty.hpp"

#include <stdexcept>
#include <utility>

namespace fastfit {
namespace {

[[noreturn]] void refuse_penalty() {
  throw std::invalid_argument("this solver does not take this kind of penalty; use 'prox'");
}

}  // namespace

std::unique_ptr<SeparablePenalty> Penalty::majorant(std::span<const double> /*x*/) const {
  refuse_penalty();
}

SeparablePenalty::SeparablePenalty(Strength strength, Vector l1, Vector ridge,
                                   std::vector<Interval> bounds, RidgeBlocks ridge_blocks)
    : Penalty(std::move(ridge), std::move(ridge_blocks)),
      strength_(strength),
      l1_(std::move(l1)),
      bounds_(std::move(bounds)) {}

Vector SeparablePenalty::moved(const Vector& x, double step, const Vector& direction) const {
  Vector result = x;
  axpy(step, direction, result);
  for (Index j = 0; j < std::ssize(bounds_); ++j) {
    const double end = bounds_[j].end(direction[j]);
    result[j] = step == 1 && direction[j] == end - x[j] ? end : bounds_[j].clamp(result[j]);
  }
  return result;
}

void SeparablePenalty::snap(std::span<double> x) const {
  for (Index j = 0; j < std::ssize(bounds_); ++j) x[j] = bounds_[j].snap(x[j]);
}

double SeparablePenalty::block_value(Range blocks, std::span<const double> x) const {
  double total = 0;
  for (Index j = blocks.begin; j < blocks.end; ++j)
    total += x[j] == 0 ? 0 : l1_[j] * std::abs(x[j]);
  return total;
}

void SeparablePenalty::prox(Range blocks, double step, std::span<double> x) const {
  for (Index j = blocks.begin; j < blocks.end; ++j) x[j] = shrunk(j, x[j], step);
}

void SeparablePenalty::add_subgradient(Range blocks, std::span<const double> x,
                                       std::span<double> gradient) const {
  for (Index j = blocks.begin; j < blocks.end; ++j) gradient[j] = violation(j, x[j], gradient[j]);
}

bool SeparablePenalty::holds_back(Index j, double x) const {
  return l1_[j] > 0 || ridge_[j] > 0 || is_at_bound(j, x) ||
         (x != 0 && std::isfinite(bounds(j).end(x)));
}

std::unique_ptr<SeparablePenalty> SeparablePenalty::majorant(std::span<const double> /*x*/) const {
  return std::make_unique<SeparablePenalty>(*this);
}

const SeparablePenalty& require_separable(const Penalty& penalty) {
  if (const SeparablePenalty* separable = penalty.separable()) return *separable;
  refuse_penalty();
}

const SeparablePenalty& elastic_net_of(const Penalty& penalty) {
  if (const SeparablePenalty* net = penalty.elastic_net()) return *net;
  refuse_penalty();
}

}  // namespace fastfit
