#include "linalg/qr.hpp"

#include <algorithm>

#include "linalg/householder.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

void QrAccumulator::update(Matrix& block, Index rows) {
  const Index cols = transposed_.cols();
  for (Index j = 0; j < cols; ++j) {
    const auto tail = block.column(j).first(rows);
    const double tau = make_reflector(transposed_(j, j), tail);
    if (tau == 0 || j + 1 == cols) continue;
    kernels().reflect(tail.data(), rows, tau, &transposed_(j + 1, j), 1,
                      {&block(0, j + 1), block.rows(), cols - j - 1});
    if (j % 64 == 0) check_interrupt();
  }
}

void QrAccumulator::update(const Matrix& rows) {
  constexpr Index kBlockRows = 128;
  Matrix block(std::min(padded(rows.rows()), kBlockRows), rows.cols());
  for_each_block({0, rows.rows()}, kBlockRows, [&](Range part) {
    for (Index j = 0; j < rows.cols(); ++j) {
      std::ranges::copy(rows.column(j).subspan(part.begin, part.size()), &block(0, j));
    }
    update(block, part.size());
  });
}

}  // namespace fastfit
