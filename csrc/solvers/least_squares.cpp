#include "solvers/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "linalg/centred_table.hpp"
#include "linalg/normal_factor.hpp"
#include "linalg/qr.hpp"
#include "linalg/svd.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"
#include "solvers/conjugate_gradient.hpp"
#include "solvers/dual_least_squares.hpp"
#include "solvers/refinement.hpp"

namespace fastfit {
namespace {

// A square matrix with the same singular values, so that a fitted model keeps no copy of a wide X.
Matrix compact(Matrix root) {
  if (root.cols() <= 2 * root.rows()) return root;
  const double largest =
      std::abs(*std::max_element(root.data(), root.data() + root.rows() * root.cols(),
                                 [](double a, double b) { return std::abs(a) < std::abs(b); }));
  const double unit = largest > 0 ? largest : 1;
  for (Index j = 0; j < root.cols(); ++j) scale_by(1 / unit, root.column(j));
  QrAccumulator qr(root.rows());
  qr.update(root.transposed());
  Matrix square_root = qr.triangle();
  for (Index j = 0; j < square_root.cols(); ++j) scale_by(unit, square_root.column(j));
  return square_root;
}

// Solves for a batch of targets. Each costly view of the data is made when first needed.
class Ladder {
 public:
  Ladder(const Dataset& data, const Digest* digest, const LeastSquaresOptions& options,
         Index first_target, LeastSquaresResult& result)
      : data_(data),
        digest_(digest),
        options_(options),
        first_target_(first_target),
        result_(result) {
    if (digest) {
      moments_ = digest->moments;
    } else if (wide() || too_broad()) {
      moments_.columns = summarize_columns(data);
    } else {
      moments_ = compute_moments(data);
    }
  }

  void solve(const std::vector<Index>& targets, double alpha) {
    if (too_broad() || !(wide() ? try_dual(targets, alpha) : try_cholesky(targets, alpha))) {
      if (too_broad() || too_costly_to_reduce()) return iterate(targets, alpha);
      use(NormalFactor::from_reduced(data_, summary(), reduced(), alpha), targets, alpha);
      if (wants_root()) result_.root = compact(unscaled_features(data_, summary(), reduced()));
    }
    if (options_.cutoff && result_.rank > 0) truncate(targets, *options_.cutoff);
  }

  std::optional<Digest> into_digest() {
    if (digest_ || moments_.cross.cols() == 0 || data_.x.cols() > kMostKeptFeatures)
      return std::nullopt;
    return Digest::of(data_, std::move(moments_));
  }

 private:
  bool wide() const { return !digest_ && data_.rows() <= data_.x.cols(); }
  // For sparse X, the limits are where a direct method takes about a second on a core or, for wide
  // X, where reducing it would hold more than 8 MB of dense rows.
  double dense_work() const {
    const auto [few, many] = std::minmax<double>({1.0 * data_.rows(), 1.0 * data_.x.cols()});
    return few * few * many;
  }
  bool too_broad() const {
    return data_.x.sparse() && (wide() ? dense_work() > 2e9 : data_.x.cols() > 2048);
  }
  bool too_costly_to_reduce() const {
    return data_.x.sparse() &&
           (wide() ? data_.rows() * data_.x.cols() > 1'000'000 : dense_work() > 1e10);
  }

  bool wants_root() const { return options_.keep_root || options_.cutoff; }
  const ColumnSummary& summary() const { return moments_.columns; }

  const Matrix& reduced() {
    if (!reduced_) reduced_ = digest_ ? digest_->reduced_rows() : reduce_rows(data_, summary());
    return *reduced_;
  }

  bool try_cholesky(const std::vector<Index>& targets, double alpha) {
    const auto factor = NormalFactor::from_moments(data_, moments_, alpha);
    if (!factor) return false;
    use(*factor, targets, alpha);
    if (wants_root()) result_.root = factor->unscaled_triangle();
    return true;
  }

  bool try_dual(const std::vector<Index>& targets, double alpha) {
    if (!dual_) dual_.emplace(data_, summary(), alpha > 0);
    DualLeastSquares& dual = *dual_;
    if (!dual.factor(alpha)) return false;
    for (const Index target : targets) {
      store(complete_fit(data_, summary(), target, dual.solve(target)), 1);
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
      Result found = conjugate_gradient(data_, summary(), target, alpha, options);
      if (found.stop != Stop::converged)
        result_.shortfall = std::max(result_.shortfall, found.optimality);
      store(complete_fit(data_, summary(), target, std::move(found.x)),
            std::max<Index>(found.iterations, 1));
    }
    result_.rank = -1;
  }

  void use(const NormalFactor& factor, const std::vector<Index>& targets, double alpha) {
    if (digest_) {
      for (const Index target : targets)
        store(complete_fit(data_, summary(), target, factor.solution(target)), 1);
      // A ridge fit cannot do without the directions that the products have lost.
      const bool lost = alpha > 0 && !factor.columns().rest.empty();
      result_.doubt = std::max(result_.doubt, lost ? 1 : factor.error_from_products());
    } else {
      for (const RefinedFit& refined : refine(data_, summary(), factor, alpha, targets)) {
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
    const Svd svd = singular_value_decomposition(unscaled_features(data_, summary(), reduced()));
    for (const Index target : targets) {
      Vector along(rank);
      for (Index i = 0; i < rank; ++i) {
        along[i] = dot(svd.u.column(i), reduced().column(data_.target(target))) / svd.values[i];
      }
      Vector coef(data_.x.cols());
      for (Index j = 0; j < data_.x.cols(); ++j) {
        coef[j] = dot(along, svd.vt.column(j)) / summary().scaling.scale[j];
      }
      store(complete_fit(data_, summary(), target, std::move(coef)), 1);
    }
  }

  void store(const ScaledFit& fit, Index passes) {
    const Vector& scale = summary().scaling.scale;
    const Index k = first_target_ + fit.target;
    for (Index j = 0; j <= data_.ones(); ++j) {
      const int exponent = std::ilogb(scale[j]) - std::ilogb(scale[data_.target(fit.target)]);
      const double value = std::ldexp(fit.coef[j], exponent);
      if (!std::isfinite(value)) throw NonFinite();
      (j == data_.ones() ? result_.intercept[k] : result_.coef(j, k)) = value;
    }
    result_.passes[k] = passes;
  }

  const Dataset& data_;
  const Digest* digest_;  // Stands in for the rows, unless it is null.
  const LeastSquaresOptions& options_;
  Index first_target_;
  LeastSquaresResult& result_;
  Moments moments_;  // Without the cross products where X is wide.
  std::optional<Matrix> reduced_;
  std::optional<DualLeastSquares> dual_;
};

}  // namespace

LeastSquaresResult solve_least_squares(const Source& source, const LeastSquaresOptions& options) {
  const Dataset& data = source.data();
  const Index count = std::ssize(data.targets);
  LeastSquaresResult result;
  result.coef = Matrix(data.x.cols(), count);
  result.intercept.resize(count);
  result.passes.resize(count);
  // The Gram matrix also holds products of targets with each other; batches keep that waste
  // bounded.
  const Index batch_size = source.digest() ? count : std::max<Index>(64, 2 * data.x.cols());
  for_each_block({0, count}, batch_size, [&](Range batch) {
    const Dataset part{data.x,
                       {data.targets.begin() + batch.begin, data.targets.begin() + batch.end},
                       data.weights,
                       data.centre};
    std::map<double, std::vector<Index>> by_alpha;
    for (Index k = 0; k < batch.size(); ++k) by_alpha[options.alphas[batch.begin + k]].push_back(k);
    Ladder ladder(part, source.digest(), options, batch.begin, result);
    for (const auto& [alpha, targets] : by_alpha) ladder.solve(targets, alpha);
    if (batch.size() == count) result.digest = ladder.into_digest();
  });
  return result;
}

}  // namespace fastfit
