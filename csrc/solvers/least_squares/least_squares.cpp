#include "solvers/least_squares/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <stdexcept>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/qr.hpp"
#include "linalg/svd.hpp"
#include "moments/centred_table.hpp"
#include "moments/normal_factor.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"
#include "solvers/least_squares/conjugate_gradient.hpp"
#include "solvers/least_squares/dual_least_squares.hpp"
#include "solvers/least_squares/level_least_squares.hpp"
#include "solvers/least_squares/refinement.hpp"
#include "solvers/least_squares/row_equations.hpp"
#include "solvers/least_squares/summed_equations.hpp"
#include "solvers/plan.hpp"

namespace fastfit {
namespace {

constexpr Index kManyDependent = 100;  // Finding so many takes longer than a QR factor does.

// A square matrix with the same singular values, so that a fitted model keeps no copy of a wide X.
Matrix compact(Matrix root) {
  if (root.cols() <= 2 * root.rows()) return root;
  const double largest = largest_magnitude(root.values());
  const double unit = largest > 0 ? largest : 1;
  for (Index j = 0; j < root.cols(); ++j) scale_by(1 / unit, root.column(j));
  QrAccumulator qr(root.rows());
  qr.update(root.transposed());
  Matrix square_root = qr.triangle();
  for (Index j = 0; j < square_root.cols(); ++j) scale_by(unit, square_root.column(j));
  return square_root;
}

// A matrix with the centred X's singular values, but for those that its products have lost.
Matrix root_of_moments(const Shape& shape, const Moments& moments) {
  Matrix products(shape.features(), shape.features());
  Vector floors(shape.features());
  for (Index j = 0; j < shape.features(); ++j) {
    std::copy_n(moments.cross.column(j).begin(), j + 1, &products(0, j));
    const double squares = moments.columns.squares[j];
    floors[j] = squares > 0 ? 1e-12 * squares : INFINITY;
  }
  return unscaled_features(shape, moments.columns, semidefinite_root(std::move(products), floors));
}

// Solves for a batch of targets. Each costly view of the data is made when first needed.
class BatchSolver {
 public:
  // One of `rows` and `digest` is null. The shape is theirs.
  BatchSolver(const Shape& shape, const Dataset* rows, const Digest* digest,
              const LeastSquaresOptions& options, Index first_target, LeastSquaresResult& result)
      : shape_(shape),
        rows_(rows),
        digest_(digest),
        plan_(plan_for({shape, rows ? &rows->x : nullptr, {}})),
        options_(options),
        first_target_(first_target),
        result_(result) {
    if (options.kernel) plan_.least_squares = LeastSquaresMethod::row_products;
    if (digest) {
      moments_ = digest->moments;
    } else if (plan_.least_squares == LeastSquaresMethod::gram && !plan_.has_many_levels) {
      moments_ = compute_moments(*rows);
    } else {
      moments_.columns = summarize_columns(*rows);
    }
  }

  void solve(const std::vector<Index>& targets, double alpha) {
    // Without a ridge, it is elimination that names the dependent columns, but one at a time.
    const bool many_dependent = alpha == 0 && plan_.has_few_rows && plan_.allows_qr &&
                                shape_.features() > shape_.rows() + kManyDependent;
    const bool rows_first = plan_.has_few_rows && alpha > 0 && !options_.cutoff &&
                            plan_.least_squares == LeastSquaresMethod::row_products;
    if (rows_first && try_dual(targets, alpha)) return;
    const bool eliminates = plan_.has_many_levels && !options_.cutoff && !many_dependent;
    if (eliminates && try_elimination(targets, alpha)) return;
    if (plan_.least_squares == LeastSquaresMethod::iterations) return iterate(targets, alpha);
    const bool solved = plan_.least_squares == LeastSquaresMethod::gram
                            ? try_cholesky(targets, alpha)
                            : try_dual(targets, alpha);
    if (!solved) {
      if (!plan_.allows_qr) return iterate(targets, alpha);
      use(NormalFactor::from_reduced(shape_, summary(), reduced(), alpha), targets, alpha);
      if (wants_root()) result_.root = compact(unscaled_features(shape_, summary(), reduced()));
    }
    if (options_.cutoff && result_.rank > 0) truncate(targets, *options_.cutoff);
  }

  // For a digest without cross products, whose source makes passes.
  void solve_by_passes(const Source& source, double alpha) {
    moments_.columns = source.summarize();
    SummedEquations equations(source, summary());
    if (!eliminate(equations, {0}, alpha)) {
      throw std::invalid_argument(
          "X has too many linear dependencies to find in parts; add a penalty, or fit in memory");
    }
  }

  std::optional<Digest> into_digest() {
    if (digest_ || moments_.cross.cols() == 0 || shape_.features() > kMostKeptFeatures)
      return std::nullopt;
    return Digest::of(shape_, std::move(moments_));
  }

 private:
  bool wants_root() const { return options_.keep_root || options_.cutoff; }
  const ColumnSummary& summary() const { return moments_.columns; }

  const Matrix& reduced() {
    if (!reduced_) reduced_ = digest_ ? digest_->reduced_rows() : reduce_rows(*rows_, summary());
    return *reduced_;
  }

  bool try_cholesky(const std::vector<Index>& targets, double alpha) {
    if (moments_.cross.cols() == 0) moments_ = compute_moments(*rows_);
    const auto factor = NormalFactor::from_moments(shape_, moments_, alpha);
    if (!factor) return false;
    use(*factor, targets, alpha);
    if (wants_root()) result_.root = factor->unscaled_triangle();
    return true;
  }

  bool eliminate(LevelEquations& equations, const std::vector<Index>& targets, double alpha) {
    equations.set_alpha(alpha);
    LevelLeastSquares solver(equations);
    result_.dependent = solver.dependent_columns();
    if (!solver.found_all_directions()) return false;
    for (const Index target : targets) {
      auto [slopes, steps, shortfall] = solver.solve(target);
      if (shortfall > 0 && rows_ && plan_.allows_qr) return false;
      result_.shortfall = std::max(result_.shortfall, shortfall);
      slopes.resize(shape_.features());
      store(complete_fit(shape_, summary(), target, std::move(slopes)), steps);
    }
    result_.rank = solver.rank();
    return true;
  }

  bool try_elimination(const std::vector<Index>& targets, double alpha) {
    if (!equations_) equations_ = std::make_unique<RowEquations>(*rows_, summary());
    if (!eliminate(*equations_, targets, alpha)) return false;
    const bool has_root = wants_root() && plan_.least_squares != LeastSquaresMethod::iterations &&
                          shape_.features() <= rows_->x.cell_limits().gram_columns;
    if (moments_.cross.cols() == 0 && (has_root || shape_.features() <= kMostKeptFeatures))
      moments_ = equations_->moments();
    if (has_root) result_.root = root_of_moments(shape_, moments_);
    return true;
  }

  bool try_dual(const std::vector<Index>& targets, double alpha) {
    if (!dual_) {
      dual_.emplace(
          *rows_, summary(),
          options_.kernel ? *options_.kernel : kernel_.emplace(*rows_, summary(), alpha > 0));
    }
    DualLeastSquares& dual = *dual_;
    if (!dual.factor(alpha)) return false;
    for (const Index target : targets) {
      store(complete_fit(shape_, summary(), target, dual.solve(target)), 1);
    }
    result_.rank = dual.rank();
    if (wants_root()) result_.root = dual.root();
    return true;
  }

  void iterate(const std::vector<Index>& targets, double alpha) {
    Options options;
    options.tol = options_.tol;
    options.max_iter = options_.max_iter;
    for (const Index target : targets) {
      Result found = conjugate_gradient(*rows_, summary(), target, alpha, options);
      if (found.stop != Stop::converged)
        result_.shortfall = std::max(result_.shortfall, found.optimality);
      store(complete_fit(shape_, summary(), target, std::move(found.x)),
            std::max<Index>(found.iterations, 1));
    }
    result_.rank = -1;
  }

  void use(const NormalFactor& factor, const std::vector<Index>& targets, double alpha) {
    if (digest_) {
      for (const Index target : targets)
        store(complete_fit(shape_, summary(), target, factor.solution(target)), 1);
      // A ridge fit cannot do without the directions that the products have lost.
      const bool lost = alpha > 0 && !factor.columns().rest.empty();
      result_.error_bound = std::max(result_.error_bound, lost ? 1 : factor.error_from_products());
    } else {
      for (const RefinedFit& refined : refine(*rows_, summary(), factor, alpha, targets)) {
        store(refined.fit, refined.passes);
      }
    }
    result_.rank = std::ssize(factor.columns().basis);
    result_.dependent = factor.columns().dependent;
  }

  void truncate(const std::vector<Index>& targets, double cutoff) {
    const Vector values = singular_values(result_.root);
    Index rank = result_.rank;
    while (rank > 0 && values[rank - 1] <= cutoff * values[0]) --rank;
    if (rank == result_.rank) return;
    result_.rank = rank;
    const Svd svd = singular_value_decomposition(unscaled_features(shape_, summary(), reduced()));
    for (const Index target : targets) {
      Vector along(rank);
      for (Index i = 0; i < rank; ++i) {
        along[i] = dot(svd.u.column(i), reduced().column(shape_.target(target))) / svd.values[i];
      }
      Vector coef(shape_.features());
      for (Index j = 0; j < shape_.features(); ++j) {
        coef[j] = dot(along, svd.vt.column(j)) / summary().scaling.scale[j];
      }
      store(complete_fit(shape_, summary(), target, std::move(coef)), 1);
    }
  }

  void store(const ScaledFit& fit, Index passes) {
    const Vector& scale = summary().scaling.scale;
    const Index k = first_target_ + fit.target;
    for (Index j = 0; j <= shape_.ones(); ++j) {
      const int exponent = std::ilogb(scale[j]) - std::ilogb(scale[shape_.target(fit.target)]);
      const double value = std::ldexp(fit.coef[j], exponent);
      if (!std::isfinite(value)) throw NonFinite();
      (j == shape_.ones() ? result_.intercept[k] : result_.coef(j, k)) = value;
    }
    result_.passes[k] = passes;
  }

  const Shape& shape_;
  const Dataset* rows_;
  const Digest* digest_;
  Plan plan_;
  const LeastSquaresOptions& options_;
  Index first_target_;
  LeastSquaresResult& result_;
  Moments moments_;  // Without the cross products where X is wide.
  std::optional<Matrix> reduced_;
  std::optional<RowKernel> kernel_;
  std::optional<DualLeastSquares> dual_;
  std::unique_ptr<RowEquations> equations_;
};

}  // namespace

LeastSquaresResult solve_least_squares(const Source& source, const LeastSquaresOptions& options) {
  const Shape& shape = source.shape();
  const Index count = shape.target_count();
  LeastSquaresResult result;
  result.coef = Matrix(shape.features(), count);
  result.intercept.resize(count);
  result.passes.resize(count);
  // The Gram matrix also holds products of targets with each other; batches keep that waste
  // bounded.
  const Index batch_size = source.digest() ? count : std::max<Index>(64, 2 * shape.features());
  for_each_block({0, count}, batch_size, [&](Range batch) {
    const Dataset* rows = source.rows();
    std::optional<Dataset> part;
    if (batch.size() < count) {
      const auto first = rows->targets.begin() + batch.begin;
      rows = &part.emplace(rows->x, std::vector(first, first + batch.size()), rows->weights,
                           rows->centre);
    }
    std::map<double, std::vector<Index>> by_alpha;
    for (Index k = 0; k < batch.size(); ++k) by_alpha[options.alphas[batch.begin + k]].push_back(k);
    BatchSolver solver(rows ? *rows : shape, rows, source.digest(), options, batch.begin, result);
    if (!rows && !source.digest()->has_cross())
      return solver.solve_by_passes(source, options.alphas[0]);
    for (const auto& [alpha, targets] : by_alpha) solver.solve(targets, alpha);
    if (batch.size() == count) result.digest = solver.into_digest();
  });
  return result;
}

}  // namespace fastfit
