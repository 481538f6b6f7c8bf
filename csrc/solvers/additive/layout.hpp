// Where each term's variables lie in a vector of them all.
#pragma once

#include "runtime/partition.hpp"
#include "solvers/additive/grid.hpp"

namespace fastfit::additive {

struct TermShape {
  Grid grid;
  Vector line = {};
  // 1 or −1 if the heights must rise or fall along that axis.
  int outer_sign = 0;
  int inner_sign = 0;
};

// A term has its grid's heights for each output in turn, each followed by any slope.
struct Place {
  Grid grid;
  Index size;  // Of one output.
  Index first;
  Index first_gram;  // Among the values of the terms' own Gram matrices.

  Index at(Index output) const { return first + output * size; }
  Index gram_size() const { return grid.size() * grid.diagonals(); }
};

// The intercept is the first term.
struct Layout {
  Index outputs;
  std::vector<Place> terms = {};
  Index size = 0;
  Index gram_size = 0;
  Index touched = 0;     // The heights that a row reads, for one output.
  Index band_cells = 0;  // In the factors of the terms' own matrices.

  void add(const Grid& grid, bool has_line) {
    terms.push_back({grid, grid.size() + has_line, size, gram_size});
    size += outputs * terms.back().size;
    gram_size += outputs * terms.back().gram_size();
    touched += grid.is_surface() ? 4 : grid.inner->is_curve() ? 2 : 1;
    band_cells += outputs * grid.size() * (grid.offset(grid.diagonals() - 1) + 4);
  }

  Index count() const { return std::ssize(terms); }
  Lanes zeros() const { return {kStrip, size}; }

  // Calls visit(term) for each, on all threads.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    for_each_chunk(partition_by_cost(count(), 2 * kStrip * band_cells / count()), [&](Range chunk) {
      for (Index t = chunk.begin; t < chunk.end; ++t) visit(t);
    });
  }
};

}  // namespace fastfit::additive
