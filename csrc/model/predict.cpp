#include "model/predict.hpp"

#include <algorithm>
#include <cmath>

#include "design/products.hpp"
#include "runtime/errors.hpp"

namespace fastfit {
namespace {

// Calls use(rows, scores, scratch) on blocks of scores. `lead` columns of zeros come first.
template <class Use>
void for_each_scores(const Design& x, const LinearModel& model, Index lead, const Use& use) {
  constexpr Index kRows = 256;
  const Index outputs = model.coef.cols();
  const Vector zeros(padded(std::max(x.cols(), kMaxBlockRows)));
  const double* shift = x.shift_argument(zeros);
  // Broad rows come in small blocks; several of those share one call of `use`.
  const Index block_rows = std::max(kRows / x.block_rows(), Index{1}) * x.block_rows();
  for_each_chunk(row_chunks(x, outputs, 4), [&](Range chunk) {
    Matrix z(padded(std::min(chunk.size(), block_rows)), lead + outputs);
    Matrix scratch(z.rows(), z.cols());
    for_each_block(chunk, block_rows, [&](Range rows) {
      for (Index k = 0; k < outputs; ++k) std::ranges::fill(z.column(lead + k), model.intercept[k]);
      for_each_block(rows, x.block_rows(), [&](Range part) {
        x.multiply(part, shift, {model.coef.data(), model.coef.rows(), outputs},
                   {&z(part.begin - rows.begin, lead), z.rows(), outputs}, Ahead::whole);
      });
      for (Index k = 0; k < outputs; ++k) {
        // Zero times NaN or infinity.
        if (std::isnan(dot(z.column(lead + k).first(rows.size()), zeros))) throw NonFinite();
      }
      use(rows, z, scratch);
    });
  });
}

void write_rows(Range rows, const Matrix& block, double* out) {
  for (Index k = 0; k < block.cols(); ++k) {
    double* to = out + rows.begin * block.cols() + k;
    for (Index i = 0; i < rows.size(); ++i) to[i * block.cols()] = block(i, k);
  }
}

Index implied_classes(const LinearModel& model) {
  return model.coef.cols() == 1 ? 1 : 0;
}

}  // namespace

void predict(const Design& x, const LinearModel& model, double* out) {
  for_each_scores(x, model, 0,
                  [&](Range rows, const Matrix& z, Matrix&) { write_rows(rows, z, out); });
}

void predict_probabilities(const Design& x, const LinearModel& model, bool logarithms,
                           double* out) {
  for_each_scores(x, model, implied_classes(model),
                  [&](Range rows, const Matrix& z, Matrix& block) {
                    kernels().probabilities({z.data(), z.rows(), z.cols()}, rows.size(), logarithms,
                                            block.data());
                    write_rows(rows, block, out);
                  });
}

void predict_classes(const Design& x, const LinearModel& model, Index* out) {
  for_each_scores(x, model, implied_classes(model), [&](Range rows, const Matrix& z, Matrix& best) {
    Index* classes = out + rows.begin;
    std::fill_n(classes, rows.size(), 0);
    std::ranges::copy(z.column(0), best.data());
    for (Index k = 1; k < z.cols(); ++k) {
      for (Index i = 0; i < rows.size(); ++i) {
        classes[i] += (k - classes[i]) * (z(i, k) > best(i, 0));
        best(i, 0) = std::max(best(i, 0), z(i, k));
      }
    }
  });
}

}  // namespace fastfit
