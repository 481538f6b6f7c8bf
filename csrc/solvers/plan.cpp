#include "solvers/plan.hpp"

#include <algorithm>
#include <cmath>

#include "model/curvature/row_curvature.hpp"

namespace fastfit {
namespace {

constexpr Index kFewVariables = 600;  // Their Hessian is always worth storing.
constexpr Index kMostSweptVariables = 2500;
constexpr Index kMostFactoredVariables = 6000;
constexpr Index kLongPath = 10;
constexpr double kFewProducts = 3e7;  // A QR factor of that many takes some milliseconds.

// A sweep costs a multiply-add for each entry of the Hessian, or a scattered load, at 20 times
// that, for each stored value of X.
bool hessian_sweeps_faster(const Design& x, Index variables) {
  return variables <= kFewVariables ||
         (variables <= kMostSweptVariables && x.row_cost() * 20 > x.cols());
}

// The moments of a tall X cost less than a long path's passes over it.
bool moments_are_cheaper(const Design& x, Index strengths) {
  return x.cols() < kFewVariables ||
         (strengths >= kLongPath && x.rows() >= x.cols() && hessian_sweeps_faster(x, x.cols() + 1));
}

Index most_working_columns(const Workload& workload, const Design& x, Index variables) {
  if (variables > kFewVariables) return x.cols();
  // Most of a long path has a small support. Working sets then save reading an X that is out of
  // cache: 1.7 times faster for the logistic path of 20,000 × 500.
  const bool long_and_large =
      workload.strengths >= kLongPath && workload.has_l1 && x.rows() * x.row_cost() > 2'000'000;
  // Each working set needs a new Hessian, while the whole keeps one. Changing over at half the
  // columns is 1.3 times faster than never, and than at a third, on the same path.
  return long_and_large && variables > 100 ? x.cols() / 2 : 0;
}

// Without a ridge a broad fit seldom has a minimum, and conjugate gradients have nothing to reach.
double most_hessian_products(const Workload& workload, Index variables, bool allows_hessian) {
  const Design& x = *workload.x;
  const LossTraits& loss = workload.loss;
  if (!x.can_gather() || !loss.has_curvature || loss.in_host || !workload.has_l2) return 0;
  if (loss.of_residual && !loss.is_quadratic)
    return 0;  // Its curvature comes and goes with each step.
  // With so many rows a column, L-BFGS needs as few passes, and no transposed copy: it is twice as
  // fast on 100,000 × 1,000.
  if (loss.outputs == 1 && x.rows() > 16 * x.cols()) return 0;
  const auto entries = static_cast<double>(x.rows() * x.row_cost());
  const auto scores = static_cast<double>(x.rows() * loss.outputs);
  // It holds four values a score, and sixteen fewer a variable than L-BFGS does.
  if (4 * scores > 16.0 * variables + 4 * entries + (1 << 25)) return 0;
  if (!allows_hessian) return INFINITY;
  const double product_time = entries * (1.4 + 0.2 * loss.outputs) + 2 * (scores + variables);
  const double pairs = std::max(1.0, loss.outputs * (loss.outputs - 1) / 2.0);
  const double hessian_time = pairs * x.rows() * x.gram_time() + std::pow(variables, 3) / 100;
  // A fit takes 30 to some hundred products, or about five Hessians.
  const double products = 5 * hessian_time / product_time;
  return products > 100 && variables > kFewVariables ? 2 * products : 0;
}

// The whole Hessian of K classes costs K/2 times their own blocks. Factors have a form of their
// own.
bool suits_class_blocks(const Workload& workload, Index variables) {
  constexpr Index kManyClasses = 16;
  constexpr Index kMostValues = 1 << 25;
  const Index classes = workload.loss.outputs;
  if (classes == 1 || !workload.loss.has_curvature || workload.shape.levels() > 0) return false;
  const Index most_whole = classes < kManyClasses ? kMostFactoredVariables : kFewVariables;
  return variables > most_whole && variables / classes <= kMostValues / variables;
}

void plan_for_rows(const Workload& workload, Index variables, Plan& plan) {
  const Design& x = *workload.x;
  const CellLimits limits = x.cell_limits();
  const double cells = static_cast<double>(x.rows()) * x.cols();
  const double direct_work = cells * std::min(x.rows(), x.cols());
  const bool wide = x.rows() <= x.cols();
  if (wide ? direct_work > limits.row_product_work : x.cols() > limits.gram_columns) {
    plan.least_squares = LeastSquaresMethod::iterations;
  } else if (wide) {
    plan.least_squares = LeastSquaresMethod::row_products;
  }
  plan.allows_qr = wide ? cells <= limits.whole_copy : direct_work <= limits.qr_work;
  const bool by_rows = suits_row_curvature(workload.shape, workload.loss.outputs);
  plan.by_class_blocks = !by_rows && suits_class_blocks(workload, variables);
  plan.most_products = most_hessian_products(workload, variables, plan.allows_hessian);
  plan.allows_hessian |= by_rows && workload.loss.has_curvature;
  plan.from_moments = workload.loss.is_quadratic && moments_are_cheaper(x, workload.strengths);
  plan.stores_hessian = hessian_sweeps_faster(x, variables);
  const double pass_work = static_cast<double>(x.rows()) * x.row_cost() * workload.loss.outputs;
  plan.multiplies_by_hessian =
      variables <= kFewVariables / 2 ||
      (variables <= kMostSweptVariables && square(variables) <= pass_work / 2);
  plan.most_working_columns = most_working_columns(workload, x, variables);
  plan.takes_row_subsets = cells <= limits.row_subsets;
}

}  // namespace

Plan plan_for(const Workload& workload) {
  const LossTraits& loss = workload.loss;
  // Several targets share one Hessian.
  const Index variables = (loss.is_quadratic ? 1 : loss.outputs) * (workload.shape.features() + 1);
  Plan plan{.least_squares = LeastSquaresMethod::gram,
            .allows_qr = true,
            .has_many_levels = false,
            .allows_hessian = loss.has_curvature && variables <= kMostFactoredVariables,
            .from_moments = loss.is_quadratic,
            .stores_hessian = true,
            .most_working_columns = 0,
            .takes_row_subsets = false,
            .finds_vertex = true};
  if (workload.x != nullptr) plan_for_rows(workload, variables, plan);

  const Shape& shape = workload.shape;
  const Index levels = shape.levels();
  const Index numbers = shape.features() - levels;
  const auto rows = static_cast<double>(shape.rows());
  plan.has_many_levels = levels > numbers && rows * variables * variables > kFewProducts;
  plan.allows_hessian |= loss.has_curvature && levels > 0 && numbers < kMostFactoredVariables;
  if (!plan.has_many_levels) return plan;
  Index largest = 0;
  for (const FactorColumns& factor : shape.factors)
    largest = std::max(largest, factor.columns.size());
  // Many factors fill the equations that elimination leaves, which then cost as much as the rows'.
  const auto left = static_cast<double>(shape.features() - largest);
  const bool are_full = rows * square(static_cast<double>(shape.factors.size())) >= square(left);
  plan.has_few_rows = rows <= kMostFactoredVariables && (are_full ? rows : 2 * rows) < left;
  // A pass reads every factor, however few of its levels are in use.
  plan.most_working_columns = 0;
  plan.stores_hessian = variables <= kFewVariables;
  plan.from_moments &= plan.stores_hessian;
  // The way to a vertex takes a pass for each variable.
  plan.finds_vertex = variables <= kFewVariables && rows * shape.features() <= 5e6;
  return plan;
}

// The groups' matrices must be small beside X.
bool suits_fold_moments(const Workload& workload, Index groups) {
  const Plan plan = plan_for(workload);
  const Index cols = workload.shape.features();
  const Index most_values = std::max<Index>(1 << 24, workload.shape.rows() * cols / 10);
  return plan.from_moments && plan.takes_row_subsets && groups * cols * cols <= most_values;
}

}  // namespace fastfit
