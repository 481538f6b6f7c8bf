// A penalty that the core has never seen, in one file, fitted through the core's own driver. It is
// also the example that docs/internals/extending.md points to.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "design/dense/column_design.hpp"
#include "model/families/family_registry.hpp"
#include "solvers/driver.hpp"

namespace fastfit {
namespace {

// l1·‖w_g‖ for each pair of columns, of a model with one output. Both columns of a pair must have
// the same unit, or the proximal step would have no closed form.
class PairNorms final : public Penalty {
 public:
  PairNorms(double l1, const Coordinates& coordinates) : Penalty(Vector(coordinates.size())) {
    for (Index j = 0; j < coordinates.features(); j += 2)
      weights_.push_back(l1 * coordinates.penalty_unit(j));
  }

  Range all_blocks() const override { return {0, std::ssize(weights_)}; }
  bool holds_back(Index j, double /*x*/) const override { return j < 2 * std::ssize(weights_); }

  double block_value(Range blocks, std::span<const double> x) const override {
    double total = 0;
    for (Index b = blocks.begin; b < blocks.end; ++b) total += weights_[b] * norm(pair(x, b));
    return total;
  }

  void prox(Range blocks, double step, std::span<double> x) const override {
    for (Index b = blocks.begin; b < blocks.end; ++b) shorten(pair(x, b), step * weights_[b]);
  }

  void add_subgradient(Range blocks, std::span<const double> x,
                       std::span<double> gradient) const override {
    for (Index b = blocks.begin; b < blocks.end; ++b) {
      const double length = norm(pair(x, b));
      if (length == 0) {
        shorten(pair(gradient, b), weights_[b]);
      } else {
        axpy(weights_[b] / length, pair(x, b), pair(gradient, b));
      }
    }
  }

 private:
  template <class T>
  static std::span<T> pair(std::span<T> x, Index block) {
    return x.subspan(2 * block, 2);
  }

  static void shorten(std::span<double> v, double by) {
    const double length = norm(v);
    scale_by(length > by ? 1 - by / length : 0, v);
  }

  Vector weights_;
};

struct PairNormsForm final : PenaltyForm {
  std::unique_ptr<Penalty> at(Strength strength, const Coordinates& coordinates) const override {
    return std::make_unique<PairNorms>(strength.l1, coordinates);
  }
  double ridge_factor(Index /*column*/) const override { return 0; }
};

int failures = 0;

void expect(const char* what, double found, double right) {
  if (std::abs(found - right) <= 1e-7) return;
  std::printf("%s: %.12g, not %.12g\n", what, found, right);
  ++failures;
}

// On orthonormal columns the solution is each pair of true coefficients, shortened by alpha.
void check_new_penalty() {
  constexpr Index kRows = 16;
  const double truth[] = {3, 4, 0.3, -0.4};
  Matrix table(kRows, 5);
  for (Index i = 0; i < kRows; ++i) {
    table(i, 4) = 7;
    for (Index j = 0; j < 4; ++j) {
      table(i, j) = (i >> j) % 2 == 0 ? -1 : 1;
      table(i, 4) += truth[j] * table(i, j);
    }
  }
  auto x = std::make_unique<ColumnDesign>(ColumnDesign::over(table.data(), kRows, 4));
  const Column y{{reinterpret_cast<const char*>(&table(0, 4)), sizeof(double), Type::f64}, kRows};
  const Dataset data(*x, {y}, std::nullopt, true);
  const RowSource source(std::move(x), data);
  const auto family = make_family({"squared"});
  const PairNormsForm penalty;
  Request request;
  request.method = "prox";
  request.unit = {1, 0};
  Setup setup(source, *family, penalty, request, 2);
  const Path path = fit_path(setup, {{1, 0.25}});
  const double right[] = {2.4, 3.2, 0, 0, 2.85, 3.8, 0.15, -0.2};
  for (Index at = 0; at < 8; ++at) expect("a coefficient", path.coefs[at], right[at]);
  for (Index k = 0; k < 2; ++k) {
    expect("an intercept", path.intercepts[k], 7);
    expect("converged", path.results[k].stop == Stop::converged, 1);
  }
  for (const char* method : {"auto", "cd", "gd", "lbfgs", "newton", "none", "sgd", "subgradient"}) {
    request.method = method;
    Setup other(source, *family, penalty, request, 1);
    bool refused = false;
    try {
      fit_path(other, {{1}});
    } catch (const std::invalid_argument&) {
      refused = true;
    }
    expect(method, refused, 1);
  }
}

// `product` is the matrix times (1, 2).
void check_curvature(const Curvature& curvature, const Vector& product) {
  const Vector v{1, 2};
  Vector solved = product;
  curvature.solve(solved);
  for (Index j = 0; j < 2; ++j) {
    expect("multiply", curvature.multiply(v)[j], product[j]);
    expect("solve", solved[j], v[j]);
  }
}

}  // namespace
}  // namespace fastfit

int main() {
  using namespace fastfit;
  select_kernels(InstructionSet::baseline);
  check_new_penalty();
  Matrix upper(2, 2);
  std::ranges::copy(Vector{4, 0, 1, 3}, upper.data());
  check_curvature(DenseCurvature(upper), {6, 7});
  std::printf("extension: %d values wrong\n", failures);
  return failures > 0;
}
