#include "model/predict.hpp"

#include <algorithm>
#include <cmath>

#include "design/products.hpp"
#include "runtime/errors.hpp"

namespace fastfit {

void predict(const Design& x, const Matrix& coef, std::span<const double> intercept, double* out) {
  const Index outputs = coef.cols();
  const Vector zeros(padded(std::max(x.cols(), x.block_rows())));
  for_each_chunk(row_chunks(x), [&](Range chunk) {
    Matrix z(padded(std::min(chunk.size(), x.block_rows())), outputs);
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      std::fill_n(z.data(), z.rows() * outputs, 0.0);
      x.multiply(rows, zeros.data(), {coef.data(), coef.rows(), outputs},
                 {z.data(), z.rows(), outputs});
      for (Index k = 0; k < outputs; ++k) {
        const auto scores = z.column(k).first(rows.size());
        if (std::isnan(dot(scores, zeros))) throw NonFinite();  // Zero times NaN or infinity.
        double* to = out + rows.begin * outputs + k;
        for (Index i = 0; i < rows.size(); ++i) to[i * outputs] = scores[i] + intercept[k];
      }
    });
  });
}

}  // namespace fastfit
