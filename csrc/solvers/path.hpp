// Elastic-net fits by coordinate descent along a falling sequence of alphas, each started from the
// last.
#pragma once

#include <optional>

#include "linalg/moments.hpp"
#include "solvers/minimize.hpp"

namespace fastfit {

struct Grid {
  Vector alphas;    // Descending. If empty: `count` geometric ones from the least that zeroes the
  Index count = 0;  // penalised coefficients, down to `eps` times that.
  double eps = 0;
  bool solve = true;  // Otherwise only the alphas are wanted.
};

struct Path {
  Vector alphas;
  Buffer<double> coefs;  // alphas × outputs × features.
  Vector intercepts;
  std::vector<Result> results;  // Without their points.
  double null_objective = 0;    // For the squared loss.
  bool separated = false;
};

// Whether a path on this X is best followed on its moments, without working sets.
bool suits_moments(const Design& x, Index alphas);

// `net` is the penalty at alpha = 1. With the squared loss there is no offset, and any `moments`
// stand in for the rows. The callback sees every alpha's iterates. Throws NonFinite.
Path fit_path(const Source& source, const Loss& loss, ElasticNet net, const Grid& grid,
              const Request& request, std::optional<Moments> moments);

}  // namespace fastfit
