// Shares the upper triangle of a product of strips among tasks. How it is cut changes no sum.
#pragma once

#include <vector>

#include "runtime/index.hpp"
#include "simd/kernels.hpp"

namespace fastfit {

// The columns of a register tile, at its widest.
constexpr Index kTileWidth = 3 * kStrip;

// The cells (i, j) with i in `band`, j in `cols` and i ≤ j.
struct TriangleTile {
  Range band;
  Range cols;

  void add_products(Strips strips, double* gram, Index stride, Prefetcher prefetcher) const {
    strips.cols = cols.end;
    kernels().gram(strips, band.begin, band.end, cols.begin, gram, stride, prefetcher);
  }
};

// Enough tiles to keep that many threads evenly busy, if the size allows. The largest come first.
std::vector<TriangleTile> triangle_tiles(Index size, Index threads);

}  // namespace fastfit
