// A binary scorer's rows as integers. A score becomes a rank, which rises as the score falls.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "design/columns/column.hpp"
#include "runtime/errors.hpp"

namespace fastfit {

constexpr std::uint64_t kTopBit = std::uint64_t{1} << 63;
constexpr Index kScoreBlock = 512;  // The most rows that are read at once.

struct ScoredLabels {
  Column labels;
  Index positive_row;  // A row of the positive class, or −1 if there is none.
  Column scores;
  Weights weights;
};

// The key holds the rank above a last bit that is 1 for a negative row. The rank's top bit makes
// room for it, so only rows that share that bit can be compared.
struct CountedRow {
  using Mass = std::uint64_t;
  std::uint64_t key;

  static Mass mass() { return 1; }
};

struct WeightedRow {
  using Mass = double;
  std::uint64_t key;
  double weight;

  Mass mass() const { return weight; }
};

// For a metric that must find its way back to the rows.
struct NumberedRow {
  using Mass = std::uint64_t;
  std::uint64_t key;
  Index number;

  static Mass mass() { return 1; }
};

template <class Row>
bool tied(const Row& a, const Row& b) {
  return (a.key ^ b.key) <= 1;
}

// The mass of each class in some rows.
struct Masses {
  double positive = 0;
  double negative = 0;

  double both() const { return positive + negative; }
  bool operator==(const Masses&) const = default;
  Masses operator+(const Masses& other) const {
    return {positive + other.positive, negative + other.negative};
  }
};

// All the rows of one score.
struct ScoreTotal {
  std::uint64_t rank;
  Masses masses;
};

inline void read_ranks(const Column& scores, Range rows, std::uint64_t* ranks) {
  if (!kernels().to_ranks(scores.from(rows.begin), rows.size(), ranks)) throw NonFinite();
}

inline std::uint64_t rank_at(const Column& scores, Index row) {
  std::uint64_t rank = 0;
  read_ranks(scores, {row, row + 1}, &rank);
  return rank;
}

// Undoes read_ranks.
inline double score_of(std::uint64_t rank, Type type) {
  if (type == Type::u64) return static_cast<double>(~rank);
  const auto value = static_cast<std::int64_t>(~rank - kTopBit);
  if (type != Type::f64 && type != Type::f32) return static_cast<double>(value);
  return value < 0 ? -std::bit_cast<double>(-value) : std::bit_cast<double>(value);
}

// Reads blocks of the input as rows. Throws NonFinite on a NaN score.
template <class Row>
class RowReader {
 public:
  explicit RowReader(const ScoredLabels& input) : input_(input) {
    if (input.positive_row >= 0)
      kernels().to_keys(input.labels.from(input.positive_row), 1, &positive_);
  }

  // Calls use(i, the rank, the row) for each position i in the block.
  template <class Use>
  void read(Range rows, const Use& use) const {
    std::uint64_t ranks[kScoreBlock];
    std::uint64_t keys[kScoreBlock];
    double scratch[kScoreBlock];
    read_ranks(input_.scores, rows, ranks);
    kernels().join_classes(ranks, input_.labels.from(rows.begin), rows.size(),
                           input_.positive_row >= 0 ? &positive_ : nullptr, keys);
    const double* weights = read_weights(input_.weights, rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) {
      if constexpr (std::is_same_v<Row, WeightedRow>) {
        use(i, ranks[i], Row{keys[i], weights[i]});
      } else if constexpr (std::is_same_v<Row, NumberedRow>) {
        use(i, ranks[i], Row{keys[i], rows.begin + i});
      } else {
        use(i, ranks[i], Row{keys[i]});
      }
    }
  }

 private:
  ScoredLabels input_;
  std::uint64_t positive_ = 0;
};

}  // namespace fastfit
