#include "solvers/additive/term_rows.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/interrupt.hpp"

namespace fastfit::additive {

void RowSums::merge(const RowSums& other) {
  add_matrix(lanes, other.lanes);
  add_vector(grams, other.grams);
  loss += other.loss;
  squared_gradients += other.squared_gradients;
  curvatures += other.curvatures;
}

void random_signs(std::uint64_t key, double* signs) {
  // The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
  key = (key + 1) * 0x9E3779B97F4A7C15U;
  key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9U;
  key = (key ^ (key >> 27)) * 0x94D049BB133111EBU;
  static constexpr auto kPatterns = [] {
    std::array<ByLane, 1 << kStrip> patterns = {};
    for (Index bits = 0; bits < std::ssize(patterns); ++bits) {
      for (Index lane = 0; lane < kStrip; ++lane) patterns[bits][lane] = bits >> lane & 1 ? 1 : -1;
    }
    return patterns;
  }();
  std::ranges::copy(kPatterns[key >> (64 - kStrip)], signs);
}

// Some rows, and room for what is found of them.
struct TermRows::Block {
  Block(Index most_rows, Index outputs)
      : stride(most_rows), z(kStrip, most_rows * outputs), scratch(most_rows, 2) {}

  double weight(Index i) const { return weights ? weights[i] : 1; }
  double* lanes(Index i, Index output) { return &z(0, output * stride + i); }

  Index stride;
  Range rows;
  const double* weights = nullptr;
  Lanes z;
  Matrix scratch;
  Matrix evaluated;  // The targets, the losses, and then by output: scores, gradients, curvatures.
  const double* gradients = nullptr;
  const double* curvatures = nullptr;
};

TermRows::TermRows(const Family& family, Column y, Weights weights, std::optional<Column> offset)
    : family_(family),
      y_(y),
      weights_(weights),
      offset_(offset),
      curvatures_(y.size, family.traits.outputs) {}

template <class Work>
RowSums TermRows::pass(const Layout& layout, const Lanes* heights, bool projects, bool with_grams,
                       const Work& work) const {
  // A block's lanes stay in the first-level cache, unless the heights outgrow the second and each
  // term's are better read for many rows at once.
  const Index block_rows = std::min(layout.size > 4096 ? Index{2048} : 256, padded(count()));
  const Index cost = (layout.touched + 2) * layout.outputs;
  // A chunk's work is to outweigh clearing and merging its sums.
  const Index least = partition_by_cost(count(), 3 * cost).chunk_size;
  const Index chunks = std::max<Index>(1, count() / std::max(least, 16 * layout.size / cost));
  const Index even = chunks > 1 ? round_up(chunks, 2) : 1;
  return reduce_chunks({count(), ceil_div(count(), even)}, [&](Range chunk) {
    RowSums sums{projects ? layout.zeros() : Lanes(), Vector(with_grams ? layout.gram_size : 0)};
    Block block(block_rows, layout.outputs);
    const auto for_each_grid = [&](const auto& visit) {
      for (const Place& term : layout.terms) {
        for (Index k = 0; k < layout.outputs; ++k) visit(term.grid.rows(block.rows), term.at(k), k);
      }
    };
    for_each_block(chunk, block_rows, [&](Range rows) {
      block.rows = rows;
      block.weights = read_weights(weights_, rows, block.scratch.data());
      for (Index k = 0; k < layout.outputs; ++k)
        std::fill_n(block.lanes(0, k), rows.size() * kStrip, 0.0);
      if (heights) {
        for_each_grid([&](const GridRows& grid, Index at, Index k) {
          kernels().multiply_grid(grid, heights->column(at).data(), block.lanes(0, k));
        });
      }
      work(block, sums);
      if (!projects) return;
      for_each_grid([&](const GridRows& grid, Index at, Index k) {
        kernels().project_grid(grid, block.lanes(0, k), &sums.lanes(0, at));
      });
    });
    check_interrupt();
    return sums;
  });
}

void TermRows::evaluate(Block& block, RowSums& sums) const {
  const Index outputs = family_.traits.outputs;
  const Index rows = block.rows.size();
  Matrix& own = block.evaluated;
  if (own.cols() == 0) own = Matrix(block.stride, 2 + 3 * outputs);
  kernels().to_doubles(y_.from(block.rows.begin), rows, own.data());
  const double* offsets = offset_ ? offset_->read(block.rows, &block.scratch(0, 1)) : nullptr;
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows; ++i)
      own(i, 2 + k) = *block.lanes(i, k) + (offsets ? offsets[i] : 0);
  }
  double* gradients = &own(0, 2 + outputs);
  double* curvatures = &own(0, 2 + 2 * outputs);
  family_.evaluate({own.data(), &own(0, 2), &own(0, 1), gradients, curvatures, rows, block.stride});
  for (Index i = 0; i < rows; ++i) {
    if (block.weight(i) > 0) {
      sums.loss += block.weight(i) * own(i, 1);
    } else if (outputs == 1) {  // They may have overflowed.
      gradients[i] = curvatures[i] = 0;
    }
  }
  block.gradients = gradients;
  block.curvatures = curvatures;
}

void TermRows::apply_curvatures(Block& block) const {
  kernels().curve_lanes({curvatures_.data() + block.rows.begin, count(), curvatures_.cols()},
                        block.weights, block.rows.size(), block.z.data(), block.stride * kStrip);
}

// With several outputs, √p·ε less p times its sum has the covariance diag(p) − p·pᵀ.
void TermRows::add_noise(Block& block, std::uint64_t round) const {
  const Index outputs = curvatures_.cols();
  for (Index i = 0; i < block.rows.size(); ++i) {
    const Index row = block.rows.begin + i;
    ByLane total = {};
    for (Index k = 0; k < outputs; ++k) {
      ByLane signs;
      random_signs((round << 48) + row * outputs + k, signs.data());
      const double size = std::sqrt(block.weight(i) * std::max(curvatures_(row, k), 0.0));
      for (Index lane = 0; lane < kStrip; ++lane) {
        block.lanes(i, k)[lane] += size * signs[lane];
        total[lane] += size * signs[lane];
      }
    }
    for (Index k = 0; outputs > 1 && k < outputs; ++k)
      axpy(-curvatures_(row, k), total, {block.lanes(i, k), kStrip});
  }
}

RowSums TermRows::linearize(const Layout& layout, const Lanes& heights, bool with_grams) {
  return pass(layout, &heights, true, with_grams, [&](Block& block, RowSums& sums) {
    const Index rows = block.rows.size();
    evaluate(block, sums);
    for (Index k = 0; k < layout.outputs; ++k)
      std::copy_n(block.curvatures + k * block.stride, rows, &curvatures_(block.rows.begin, k));
    apply_curvatures(block);
    add_noise(block, 0);
    double* weighted = &block.scratch(0, 1);
    for (Index k = 0; k < layout.outputs; ++k) {
      double squares = 0;
      for (Index i = 0; i < rows; ++i) {
        const double gradient = block.gradients[k * block.stride + i];
        const double own = block.curvatures[k * block.stride + i];
        weighted[i] = block.weight(i) * (layout.outputs > 1 ? own * (1 - own) : own);
        *block.lanes(i, k) = block.weight(i) * gradient;
        squares += block.weight(i) * square(gradient);
      }
      sums.squared_gradients += squares;
      sums.curvatures += kernels().total(weighted, rows);
      for (Index t = 0; with_grams && t < layout.count(); ++t) {
        const Place& term = layout.terms[t];
        kernels().cross_grid(term.grid.rows(block.rows), weighted, term.grid.diagonals(),
                             &sums.grams[term.first_gram + k * term.gram_size()]);
      }
    }
  });
}

Lanes TermRows::product(const Layout& layout, const Lanes& heights) const {
  const auto work = [&](Block& block, RowSums& /*sums*/) { apply_curvatures(block); };
  return pass(layout, &heights, true, false, work).lanes;
}

Lanes TermRows::noise(const Layout& layout, std::uint64_t round) const {
  const auto work = [&](Block& block, RowSums& /*sums*/) { add_noise(block, round); };
  return pass(layout, nullptr, true, false, work).lanes;
}

double TermRows::loss(const Layout& layout, const Lanes& heights, Matrix* gradients) const {
  const auto work = [&](Block& block, RowSums& sums) {
    evaluate(block, sums);
    for (Index k = 0; gradients && k < layout.outputs; ++k) {
      std::copy_n(block.gradients + k * block.stride, block.rows.size(),
                  &(*gradients)(block.rows.begin, k));
    }
  };
  return pass(layout, &heights, false, false, work).loss;
}

}  // namespace fastfit::additive
