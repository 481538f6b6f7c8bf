// Products with factors: gathers from their levels, and scatters to them.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

using Codes = std::int32_t __attribute__((vector_size(4 * kLanes)));

// Lanes past the end are in no level.
template <bool kWhole>
FASTFIT_INLINE Mask load_codes(Step<kWhole> step, const std::int32_t* codes) {
  if constexpr (kWhole) {
#ifdef __AVX512F__
    return reinterpret_cast<Mask>(
        _mm512_maskz_cvtepi32_epi64(0xFF, load_as<__m256i>(codes + step.at)));
#elif defined(__AVX2__)
    return reinterpret_cast<Mask>(_mm256_cvtepi32_epi64(load_as<__m128i>(codes + step.at)));
#else
    return __builtin_convertvector(load_as<Codes>(codes + step.at), Mask);
#endif
  }
  Mask lanes = Mask{} - 1;
  for (Index lane = 0; lane < step.count; ++lane) lanes[lane] = codes[step.at + lane];
  return lanes;
}

// Zero where a code is negative.
FASTFIT_INLINE Vec gather(const double* table, Mask codes) {
#ifdef __AVX512F__
  const auto places = reinterpret_cast<__m512i>(codes);
  return _mm512_mask_i64gather_pd(Vec{}, _mm512_cmpge_epi64_mask(places, __m512i{}), places, table,
                                  8);
#else
  const Mask places = codes < 0 ? Mask{} : codes;
  Vec found;
  FASTFIT_UNROLL
  for (Index lane = 0; lane < kLanes; ++lane) found[lane] = table[places[lane]];
  return codes < 0 ? Vec{} : found;
#endif
}

// A value for each level, to look up by codes. Four registers hold a small table, as gathers are
// slow.
class LevelValues {
 public:
  FASTFIT_INLINE LevelValues(const double* table, [[maybe_unused]] Index levels) : table_(table) {
#ifdef __AVX512F__
    levels_ = levels;
    for (Index k = 0; k < 4 && k * kLanes < levels && levels <= 4 * kLanes; ++k)
      held_[k] = load_first(table + k * kLanes, smaller(levels - k * kLanes, kLanes));
#endif
  }

  // Zero where a code is negative.
  FASTFIT_INLINE Vec at(Mask codes) const {
#ifdef __AVX512F__
    if (levels_ <= 4 * kLanes) {
      const auto places = reinterpret_cast<__m512i>(codes);
      const Vec low = _mm512_permutex2var_pd(held_[0], places, held_[1]);
      const Vec high = _mm512_permutex2var_pd(held_[2], places, held_[3]);
      return codes < 0 ? Vec{} : codes < 2 * kLanes ? low : high;
    }
#endif
    return gather(table_, codes);
  }

 private:
  const double* table_;
#ifdef __AVX512F__
  Index levels_;
  Vec held_[4] = {};
#endif
};

inline void multiply_levels(const LevelBlock& factor, const double* w, double* z) {
  const LevelValues table(w + factor.first, factor.levels);
  for_each_vector(factor.rows,
                  [&, codes = factor.codes, values = factor.values, rows = factor.rows](auto step) {
                    __builtin_prefetch(codes + rows + step.at);  // The next block's.
                    Vec terms = table.at(load_codes(step, codes));
                    if (values) terms *= step.load(values);
                    store(z + step.at, load(z + step.at) + terms);
                  });
}

// Additions to scattered places. Each to one place must wait for the last, so several lists take
// turns.
class Scatter {
 public:
  static constexpr Index kRows = 128;

  Scatter(double* table, Index rows) : table_(table), rows_(rows) {}

  // place(step) and term(step) give the list's entries. A negative place gets nothing.
  template <class Place, class Term>
  FASTFIT_INLINE void add(Index first, const Place& place, const Term& term) {
    std::int64_t* places = places_[count_];
    double* terms = terms_[count_];
    for_each_vector(rows_, [&](auto step) {
      const Mask found = place(step);
      const Mask kept = (found < 0 ? Mask{} : found) + first;
      __builtin_memcpy(places + step.at, &kept, sizeof kept);
      store(terms + step.at, found < 0 ? Vec{} : term(step));
    });
    if (++count_ == kLists) flush();
  }

  void flush() {
    for_each_group<kLists>(count_, [&]<int lists>(Width<lists>, Index) {
      double* table = table_;
      const Index rows = rows_;
      for (Index i = 0; i < rows; ++i) {
        FASTFIT_UNROLL
        for (int k = 0; k < lists; ++k) table[places_[k][i]] += terms_[k][i];
      }
    });
    count_ = 0;
  }

 private:
  static constexpr int kLists = 6;

  alignas(64) std::int64_t places_[kLists][kRows];
  alignas(64) double terms_[kLists][kRows];
  double* table_;
  Index rows_;
  Index count_ = 0;
};

FASTFIT_INLINE LevelBlock rows_from(LevelBlock factor, Index row) {
  factor.codes += row;
  if (factor.values) factor.values += row;
  factor.rows = smaller(factor.rows - row, Scatter::kRows);
  return factor;
}

// Sums of up to kLanes levels from `least` on, in registers.
inline void project_few_levels(const LevelBlock& factor, Index least, Index count, const double* d,
                               double* g) {
  Vec totals[kLanes] = {};
  for_each_vector(factor.rows, [&](auto step) {
    const Mask codes = load_codes(step, factor.codes) - least;
    const Vec terms = factor.values ? step.load(d) * step.load(factor.values) : step.load(d);
    FASTFIT_UNROLL
    for (Index k = 0; k < kLanes; ++k) totals[k] = codes == k ? totals[k] + terms : totals[k];
  });
  const Vec sums = sum_each(totals);
  for (Index k = 0; k < count; ++k) g[factor.first + least + k] += sums[k];
}

// Whether the rows' levels are few and adjacent, as they are in a small or a sorted factor.
inline bool has_few_levels(const LevelBlock& factor, Index& least, Index& count) {
  least = 0;
  count = factor.levels;
  if (count <= kLanes) return true;
  const Index ends = factor.codes[0] - Index{factor.codes[factor.rows - 1]};
  if (ends >= kLanes || ends <= -kLanes) return false;
  auto low = static_cast<std::uint32_t>(factor.levels - 1);  // Unsigned, to pass over −1.
  std::int32_t high = -1;
  for (Index i = 0; i < factor.rows; ++i) {
    const std::int32_t code = factor.codes[i];
    low = static_cast<std::uint32_t>(code) < low ? static_cast<std::uint32_t>(code) : low;
    high = code > high ? code : high;
  }
  least = low;
  count = high - least + 1;
  return count <= kLanes;
}

inline void project_levels(const LevelBlock* factors, Index count, const double* d, double* g) {
  for (Index row = 0; row < factors[0].rows; row += Scatter::kRows) {
    Scatter scatter(g, rows_from(factors[0], row).rows);
    const double* terms = d + row;
    for (Index f = 0; f < count; ++f) {
      const LevelBlock factor = rows_from(factors[f], row);
      if (Index least = 0, levels = 0; has_few_levels(factor, least, levels)) {
        project_few_levels(factor, least, levels, terms, g);
        continue;
      }
      scatter.add(
          factor.first, [&](auto step) { return load_codes(step, factor.codes); },
          [&](auto step) {
            return factor.values ? step.load(terms) * step.load(factor.values) : step.load(terms);
          });
    }
    scatter.flush();
  }
}

inline void summarize_levels(const LevelBlock& factor, Transform transform, ColumnTotals totals) {
  for (Index row = 0; row < factor.rows; row += Scatter::kRows) {
    const LevelBlock part = rows_from(factor, row);
    alignas(64) std::int64_t columns[Scatter::kRows];
    alignas(64) double values[Scatter::kRows];
    alignas(64) double weighted[Scatter::kRows];
    for_each_vector(part.rows, [&](auto step) {
      const Mask codes = load_codes(step, part.codes);
      const Mask column = (codes < 0 ? Mask{} : codes) + part.first;
      __builtin_memcpy(columns + step.at, &column, sizeof column);
      const Vec row_scale =
          transform.row_scale ? step.load(transform.row_scale + row) : broadcast(1);
      const Vec stored = part.values ? step.load(part.values) : broadcast(1);
      // The scale of no level is zero, which leaves a NaN to be noticed.
      const Vec value = (stored - gather(transform.shift + part.first, codes)) * row_scale *
                        gather(transform.scale + part.first, codes);
      store(values + step.at, value);
      store(weighted + step.at, value * row_scale);
    });
    for (Index i = 0; i < part.rows; ++i) {
      const Index j = columns[i];
      const double size = __builtin_fabs(values[i]);
      totals.sums[j] += weighted[i];
      totals.squares[j] += size * size;
      totals.largest[j] = size > totals.largest[j] ? size : totals.largest[j];
    }
  }
}

inline void cross_levels(const LevelBlock* factors, Index count, const LevelBlock& outer,
                         const double* weights, double* table, Index stride) {
  for (Index row = 0; row < outer.rows; row += Scatter::kRows) {
    const LevelBlock own = rows_from(outer, row);
    alignas(64) std::int64_t starts[Scatter::kRows];
    alignas(64) double shares[Scatter::kRows];
    for_each_vector(own.rows, [&](auto step) {
      const Mask start = load_codes(step, own.codes) * stride;
      __builtin_memcpy(starts + step.at, &start, sizeof start);
      const Vec share = weights ? step.load(weights + row) : broadcast(1);
      store(shares + step.at, own.values ? share * step.load(own.values) : share);
    });
    Scatter scatter(table + own.first * stride, own.rows);
    for (Index f = 0; f < count; ++f) {
      const LevelBlock factor = rows_from(factors[f], row);
      scatter.add(
          factor.first,
          [&](auto step) {
            const Mask codes = load_codes(step, factor.codes);
            return codes < 0 ? codes : codes + load_as<Mask>(starts + step.at);
          },
          [&](auto step) {
            const Vec share = load(shares + step.at);
            return factor.values ? share * step.load(factor.values) : share;
          });
    }
    scatter.flush();
  }
}

inline void sum_by_level(const LevelBlock& factor, Strips rows, const double* row_scale,
                         double* sums, Index stride) {
  for (Index row = 0; row < factor.rows; row += Scatter::kRows) {
    const LevelBlock part = rows_from(factor, row);
    alignas(64) std::int64_t starts[Scatter::kRows];
    alignas(64) double shares[Scatter::kRows];
    for_each_vector(part.rows, [&](auto step) {
      const Mask codes = load_codes(step, part.codes);
      const Mask start = (codes < 0 ? Mask{} : codes) * stride;
      __builtin_memcpy(starts + step.at, &start, sizeof start);
      Vec share = row_scale ? step.load(row_scale + row) : broadcast(1);
      if (part.values) share *= step.load(part.values);
      store(shares + step.at, codes < 0 ? Vec{} : share);
    });
    for (Index col = 0; col < rows.cols; col += kLanes) {
      const double* from = rows.data + col / kStrip * rows.strip_stride + col % kStrip;
      from += row * kStrip;
      for (Index i = 0; i < part.rows; ++i) {
        double* to = sums + starts[i] + col;
        store(to, fma(broadcast(shares[i]), load(from + i * kStrip), load(to)));
      }
    }
  }
}

}  // namespace
}  // namespace fastfit
