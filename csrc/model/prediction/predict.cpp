#include "model/prediction/predict.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace fastfit {
namespace {

// Calls use(rows, scores, scratch) on blocks of scores.
template <class Use>
void for_each_scores(const Prediction& prediction, const Use& use) {
  const Design& x = prediction.x;
  const LinearModel& model = prediction.model;
  const Index lead = prediction.family.implied_scores();
  constexpr Index kRows = 256;
  const Index outputs = model.coef.cols();
  const Vector zeros(padded(std::max(x.cols(), kMaxBlockRows)));
  const Shift shift = x.shift_argument(zeros);
  // Broad rows come in small blocks; several of those share one call of `use`.
  const Index block_rows = std::max(kRows / x.block_rows(), Index{1}) * x.block_rows();
  for_each_chunk(x.row_chunks(outputs, 4), [&](Range chunk) {
    Matrix z(padded(std::min(chunk.size(), block_rows)), lead + outputs);
    Matrix scratch(z.rows(), z.cols());
    for_each_block(chunk, block_rows, [&](Range rows) {
      for (Index k = 0; k < outputs; ++k) std::ranges::fill(z.column(lead + k), model.intercept[k]);
      for_each_block(rows, x.block_rows(), [&](Range part) {
        x.multiply(part, shift, {model.coef.data(), model.coef.rows(), outputs},
                   {&z(part.begin - rows.begin, lead), z.rows(), outputs}, Ahead::whole);
      });
      const double* offsets =
          prediction.offset ? prediction.offset->read(rows, scratch.data()) : nullptr;
      for (Index k = 0; k < outputs; ++k) {
        if (offsets) kernels().axpy(1, offsets, &z(0, lead + k), rows.size());
        // Zero times NaN or infinity.
        if (std::isnan(dot(z.column(lead + k).first(rows.size()), zeros))) throw NonFinite();
      }
      use(rows, z, scratch);
    });
  });
}

}  // namespace

void store_means(const Family& family, const Matrix& z, Index rows, bool logarithms,
                 Matrix& scratch, double* out) {
  const Index width = z.cols();
  const double* means = family.means({z.data(), z.rows(), width}, rows, logarithms, scratch.data());
  for (Index k = 0; k < width; ++k) {
    const double* from = means + k * z.rows();
    for (Index i = 0; i < rows; ++i) out[i * width + k] = from[i];
  }
}

void store_classes(const Matrix& z, Index rows, Matrix& scratch, Index* out) {
  double* best = scratch.data();
  std::fill_n(out, rows, 0);
  std::ranges::copy(z.column(0), best);
  for (Index k = 1; k < z.cols(); ++k) {
    for (Index i = 0; i < rows; ++i) {
      out[i] += (k - out[i]) * (z(i, k) > best[i]);
      best[i] = std::max(best[i], z(i, k));
    }
  }
}

void predict_means(const Prediction& prediction, bool logarithms, double* out) {
  for_each_scores(prediction, [&](Range rows, const Matrix& z, Matrix& scratch) {
    store_means(prediction.family, z, rows.size(), logarithms, scratch,
                out + rows.begin * z.cols());
  });
}

void predict_classes(const Prediction& prediction, Index* out) {
  for_each_scores(prediction, [&](Range rows, const Matrix& z, Matrix& scratch) {
    store_classes(z, rows.size(), scratch, out + rows.begin);
  });
}

}  // namespace fastfit
