#include "solvers/many/rolling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "model/sources/source.hpp"
#include "moments/block_tree.hpp"
#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// The rows of one block that are in one series.
struct Piece {
  Range rows;
  Index series_begin;
  bool is_accurate = false;
};

struct Rolling {
  const Dataset& data;            // In the order of the series.
  const std::int32_t* given_row;  // Null if that is the order given.
  const RollingOptions& options;
  const Shape& shape;  // Without the columns that mark missing cells.
  Index block_rows;
  RollingFits& fits;
};

// Fits kStrip pieces at a time, on one thread.
class PieceFitter {
 public:
  PieceFitter(const Rolling& rolling, const BlockTree& tree, LaneShape shape)
      : rolling_(rolling),
        options_(rolling.options),
        tree_(tree),
        rows_(rolling.data.features()),
        head_(shape),
        window_(shape),
        filled_({rolling.shape.features() + 1, shape.centre, shape.parts}),
        solver_(rolling.shape, filled_.shape()) {}

  void fit(std::span<Piece> pieces) {
    const bool has_tails = sum_tails(pieces);
    std::array<Range, kStrip> shared{};
    Index steps = 0;
    for (Index lane = 0; lane < std::ssize(pieces); ++lane) {
      Piece& piece = pieces[lane];
      piece = {.rows = piece.rows, .series_begin = piece.series_begin, .is_accurate = true};
      shared[lane] = {std::max(first_shared_row(piece), piece.series_begin), piece.rows.begin};
      steps = std::max(steps, piece.rows.size());
    }
    tree_.sum(shared, head_, rows_, window_);

    rows_.clear(steps);
    for (Index lane = 0; lane < std::ssize(pieces); ++lane)
      rows_.read(rolling_.data, pieces[lane].rows, lane, 0);
    if (rows_.has_read_large_value()) throw NonFinite();
    const LaneValues decay = in_every_lane(options_.decay);
    const LaneValues alphas = in_every_lane(options_.alpha);
    double tail_decay = std::pow(options_.decay, options_.window - rolling_.block_rows);
    for (Index step = 0; step < steps; ++step) {
      head_.set_with_row(head_, decay, rows_.at(step));
      tail_decay *= options_.decay;
      if (has_tails) window_.set_merged(tails_[step], in_every_lane(tail_decay), head_);
      const LaneMoments& summed = has_tails ? window_ : head_;
      const LaneMoments& moments = options_.filled.empty() ? summed : fill(summed, pieces, step);
      solver_.solve(moments, alphas);
      for (Index lane = 0; lane < std::ssize(pieces); ++lane) {
        if (step < pieces[lane].rows.size()) store(moments, lane, pieces[lane], step);
      }
    }
  }

 private:
  Index first_shared_row(const Piece& piece) const {
    return piece.rows.begin + rolling_.block_rows - options_.window;
  }

  Index row_at(const Piece& piece, Index step) const {
    const Index place = piece.rows.begin + step;
    return rolling_.given_row ? rolling_.given_row[place] : place;
  }

  const LaneMoments& fill(const LaneMoments& summed, std::span<const Piece> pieces, Index step) {
    if (&summed != &window_) window_ = summed;
    cancelled_ = kUnscaled;
    Index marks = rolling_.shape.features();
    for (const auto& [feature, shifts] : options_.filled) {
      LaneValues own{};
      for (Index lane = 0; lane < std::ssize(pieces); ++lane) {
        if (step < pieces[lane].rows.size()) own[lane] = shifts[row_at(pieces[lane], step)];
      }
      window_.add_to_column(feature, own, marks++, cancelled_);
    }
    filled_.set_leading(window_);
    return filled_;
  }

  // Whether the fills have cost a lane's fit no digit that it needs. A shift has 16 digits, which
  // the root of the two factors below leaves at 9.
  bool survives_fills(const LaneMoments& moments, Index lane, bool independent) const {
    if (cancelled_[lane] <= 8) return true;
    if (moments.shape().parts == 1 || !independent) return false;
    double inflation = 1;
    for (Index j = 0; j < rolling_.shape.features(); ++j)
      inflation += solver_.variance(j, lane) * moments.squares(j, lane);
    return cancelled_[lane] * inflation <= 1e13;
  }

  // tails_[step] has the rows of that step's window before the shared ones, if any lane has such.
  bool sum_tails(std::span<const Piece> pieces) {
    const auto has_tail = [&](const Piece& piece) {
      return first_shared_row(piece) > piece.series_begin;
    };
    if (std::ranges::none_of(pieces, has_tail)) return false;
    const Index steps = rolling_.block_rows - 1;
    tails_.resize(steps + 1, LaneMoments(head_.shape()));
    rows_.clear(steps);
    for (Index lane = 0; lane < std::ssize(pieces); ++lane) {
      const Index end = first_shared_row(pieces[lane]);
      const Range tail{std::max(end - steps, pieces[lane].series_begin), end};
      rows_.read(rolling_.data, tail, lane, steps - tail.size());
    }
    double decay = 1;
    for (Index step = steps - 1; step >= 0; --step) {
      rows_.scale_weights(step, decay);
      tails_[step].set_with_row(tails_[step + 1], kUnscaled, rows_.at(step));
      decay *= options_.decay;
    }
    return true;
  }

  void store(const LaneMoments& moments, Index lane, Piece& piece, Index step) {
    const Index features = rolling_.shape.features();
    const Index row = row_at(piece, step);
    double* coef = &rolling_.fits.coef[row * features];
    std::int16_t& varying = rolling_.fits.varying[row];
    std::int16_t& rank = rolling_.fits.rank[row];
    if (!(moments.rows(lane) >= options_.min_rows && moments.weight(lane) > 0)) {
      std::fill_n(coef, features, std::numeric_limits<double>::quiet_NaN());
      rolling_.fits.intercept[row] = coef[0];
      rank = varying = -1;
      return;
    }
    const bool is_ridge = options_.alpha > 0;
    const bool independent = solver_.get(kOthersIndependent, lane) > 0;
    rank = varying = static_cast<std::int16_t>(features - solver_.get(kConstantColumns, lane));
    if (!survives_fills(moments, lane, independent)) {
      piece.is_accurate = false;
      rank = kUnfittedWindow;
    } else if (moments.shape().parts == 1) {
      piece.is_accurate &= independent && solver_.get(kAccurate, lane) > 0;
    } else if (!independent) {
      rank = static_cast<std::int16_t>(solver_.take_least_norm(moments, lane, is_ridge));
    }
    for (Index j = 0; j < features; ++j) coef[j] = solver_.coef(j, lane);
    rolling_.fits.intercept[row] = solver_.get(kIntercept, lane);
  }

  const Rolling& rolling_;
  const RollingOptions& options_;
  const BlockTree& tree_;
  LaneRows rows_;
  LaneMoments head_;  // With the shared rows.
  LaneMoments window_;
  LaneMoments filled_;
  LaneValues cancelled_ = kUnscaled;  // The most that a fill has divided a column's squares by.
  std::vector<LaneMoments> tails_;
  LaneFits solver_;
};

void fit_pieces(const Rolling& rolling, std::span<Piece> pieces, Index parts) {
  const LaneShape shape{rolling.data.features() + 1, rolling.data.centre, parts};
  const BlockTree tree(rolling.data, shape, rolling.block_rows,
                       rolling.options.window - rolling.block_rows, rolling.options.decay);
  // A chunk clears a block's moments before it starts, and must be worth that.
  const Index cost = rolling.block_rows * LaneMoments::lane_size(shape) * parts;
  for_each_chunk(partition_by_cost(std::ssize(pieces), cost, 4 * kStrip), [&](Range chunk) {
    PieceFitter fitter(rolling, tree, shape);
    for_each_block(chunk, kStrip, [&](Range some) {
      fitter.fit(pieces.subspan(some.begin, some.size()));
      check_interrupt();
    });
  });
}

std::vector<Piece> cut_pieces(const LevelRows* series, Index rows, Index block_rows) {
  std::vector<Piece> pieces;
  for (Index k = 0; k < (series ? series->count() : 1); ++k) {
    const Range all = series ? Range{series->starts[k], series->starts[k + 1]} : Range{0, rows};
    for (Index begin = all.begin; begin < all.end; begin = pieces.back().rows.end)
      pieces.push_back({{begin, std::min(round_up(begin + 1, block_rows), all.end)}, all.begin});
  }
  return pieces;
}

}  // namespace

RollingFits fit_rolling(const Dataset& data, const LevelRows* series,
                        const RollingOptions& options) {
  if (has_tiny_column(data))
    throw std::invalid_argument("a column of X, or y, varies by less than 1e-90; rescale it");
  std::optional<TakenRows> ordered;
  if (series && !std::ranges::is_sorted(series->rows)) ordered.emplace(data, series->rows);
  Vector epsilons = data.epsilons();
  epsilons.resize(epsilons.size() - options.filled.size());
  const Shape shape(data.rows(), std::move(epsilons), 1, data.centre);
  RollingFits fits{Buffer<double>(data.rows() * shape.features()), Buffer<double>(data.rows()),
                   Buffer<std::int16_t>(data.rows()), Buffer<std::int16_t>(data.rows())};
  // Blocks that nearly divide the window leave few of the shared rows outside the tree.
  const Index block_rows = options.window / ceil_div(options.window, LaneRows::kMostSteps);
  const Rolling rolling{ordered ? ordered->data() : data,
                        ordered ? series->rows.data() : nullptr,
                        options,
                        shape,
                        block_rows,
                        fits};

  std::vector<Piece> pieces = cut_pieces(series, data.rows(), block_rows);
  fit_pieces(rolling, pieces, 1);
  const auto inaccurate = std::ranges::partition(pieces, &Piece::is_accurate);
  if (!inaccurate.empty()) fit_pieces(rolling, inaccurate, 2);
  return fits;
}

}  // namespace fastfit
