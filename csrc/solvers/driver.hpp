// Sets a fit up, solves it at each strength of the penalty, certifies each result and stores it. A
// single fit is a path of one.
#pragma once

#include "solvers/setup.hpp"

namespace fastfit {

struct Grid {
  Vector alphas;    // Descending. If empty: `count` geometric ones from the least that zeroes the
  Index count = 0;  // penalised coefficients, down to `eps` times that. Only "cd" finds those.
  double eps = 0;

  Index size() const { return alphas.empty() ? count : std::ssize(alphas); }
};

struct Path {
  Vector alphas;
  Buffer<double> coefs;  // alphas × outputs × features.
  Vector intercepts;
  std::vector<Result> results;  // Without their points.
  Vector deviations;            // Of the features.
};

// Each alpha starts from the last one's fit, and the callback sees every alpha's iterates. After a
// fit that diverged, the rest of the path is undefined.
Path fit_path(Setup& setup, const Grid& grid);

// The alphas that fit_path() would take.
Vector find_alphas(Setup& setup, const Grid& grid);

// See joint_huber.hpp. `scale` is a starting value, or zero.
Fit fit_joint_huber(const Source& source, const PenaltyForm& penalty, double epsilon, double alpha,
                    double scale, const Request& request);

}  // namespace fastfit
