#include "model/prediction/contributions.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <type_traits>

#include "design/columns/curve.hpp"
#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"
#include "simd/kernels.hpp"

namespace fastfit {
namespace {

constexpr Index kMostRows = 256;
constexpr Index kBlockValues = 16384;  // 128 kB, which stays in the second-level cache.

// A curve's heights above its reference. Rows mostly have the coefficients of the row before.
class CurveHeights {
 public:
  explicit CurveHeights(const ContributionTerm& term)
      : origin_(term.reference_value), heights_(term.size) {}

  double change(const double* rises, double position) {
    if (rises != rises_) {
      rises_ = rises;
      std::exclusive_scan(rises, rises + heights_.size(), heights_.begin(), 0.0);
      at_origin_ = height(origin_);
    }
    return height(position) - at_origin_;
  }

 private:
  double height(double position) const {
    const Index code = segment_of(position, std::ssize(heights_));
    return heights_[code] + rises_[code] * (position - static_cast<double>(code));
  }

  double origin_;
  Vector heights_;
  const double* rises_ = nullptr;
  double at_origin_ = 0;
};

// Adds the term to sums[i·stride]. `coef_of(i)` is the coefficients that explain row i.
template <class CoefOf, class Stride>
void add_term(const ContributionTerm& term, Range rows, CoefOf coef_of, double* __restrict sums,
              Stride stride) {
  double scratch[kMostRows];
  if (!term.values) std::fill_n(scratch, rows.size(), 1.0);
  const double* values = term.values ? term.values->read(rows, scratch) : scratch;
  const auto add = [&, first = term.first, share = term.share](const auto change) {
    for (Index i = 0; i < rows.size(); ++i) {
      sums[i * stride] += share * change(coef_of(rows.begin + i) + first, i);
    }
  };
  const double origin = term.reference_value;
  if (!term.codes && term.size > 1) {
    CurveHeights heights(term);
    add([&](const double* coef, Index i) { return heights.change(coef, values[i]); });
    return;
  }
  if (!term.codes) {
    // A number is centred first, so that a timestamp keeps its digits.
    add([=](const double* coef, Index i) { return *coef * (values[i] - origin); });
    return;
  }
  const std::int32_t* codes = term.codes + rows.begin;
  add([=, reference = term.reference_code](const double* coef, Index i) {
    const auto part = [&](std::int32_t code, double x) { return code < 0 ? 0 : coef[code] * x; };
    return part(codes[i], values[i]) - part(reference, origin);
  });
}

void check_finite(const double* values, Index size) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  if (!kernels().all_within(values, size, -kLargest, kLargest)) throw NonFinite();
}

Index block_rows(Index row_values) {
  return std::clamp<Index>(kBlockValues / row_values, 8, kMostRows);
}

// A block's columns are summed one at a time, so all its work stays in the first-level cache.
template <class CoefOf>
Strongest find_strongest_by(const ContributionInput& input, const CoefOf& coef_of, Index count,
                            int sign) {
  Strongest found{Buffer<std::int32_t>(count * input.rows), Buffer<double>(count * input.rows)};
  std::vector<std::vector<ContributionTerm>> terms_of(input.columns);
  for (const ContributionTerm& term : input.terms) terms_of[term.column].push_back(term);
  for_each_chunk(partition_by_cost(input.rows, input.columns, kMostRows), [&](Range chunk) {
    Vector sums(kMostRows);
    Vector values;
    Vector columns;
    for_each_block(chunk, kMostRows, [&](Range rows) {
      values.assign(count * kMostRows, 0.0);
      columns.assign(count * kMostRows, static_cast<double>(input.columns));
      for (Index column = 0; column < input.columns; ++column) {
        std::ranges::fill(sums, 0.0);
        for (const ContributionTerm& term : terms_of[column]) {
          add_term(term, rows, coef_of, sums.data(), std::integral_constant<Index, 1>());
        }
        check_finite(sums.data(), rows.size());
        for (Index i = 0; sign != 0 && i < rows.size(); ++i)
          sums[i] = sign * sums[i] > 0 ? sums[i] : 0;
        kernels().insert_strongest(sums.data(), rows.size(), static_cast<double>(column),
                                   {values.data(), kMostRows, count}, columns.data());
      }
      for (Index place = 0; place < count; ++place) {
        const Index to = place * input.rows + rows.begin;
        std::copy_n(&values[place * kMostRows], rows.size(), &found.values[to]);
        for (Index i = 0; i < rows.size(); ++i) {
          found.columns[to + i] = static_cast<std::int32_t>(columns[place * kMostRows + i]);
        }
      }
    });
    check_interrupt();
  });
  return found;
}

}  // namespace

Buffer<double> sum_contributions(const ContributionInput& input) {
  const Index width = input.columns * input.outputs;
  Buffer<double> values(input.rows * width);
  const Index block = block_rows(width);
  for_each_chunk(partition_by_cost(input.rows, width, block), [&](Range chunk) {
    for_each_block(chunk, block, [&](Range rows) {
      double* sums = &values[rows.begin * width];
      std::fill_n(sums, rows.size() * width, 0.0);
      for (const ContributionTerm& term : input.terms) {
        for (Index k = 0; k < input.outputs; ++k) {
          const auto coef_of = [&](Index /*row*/) { return input.coef + k * input.features; };
          add_term(term, rows, coef_of, sums + term.column * input.outputs + k, width);
        }
      }
      check_finite(sums, rows.size() * width);
    });
    check_interrupt();
  });
  return values;
}

Strongest find_strongest(const ContributionInput& input, const std::int32_t* row_outputs,
                         Index count, int sign) {
  if (input.outputs == 1) {
    return find_strongest_by(
        input, [coef = input.coef](Index /*row*/) { return coef; }, count, sign);
  }
  const auto coef_of = [&](Index row) { return input.coef + row_outputs[row] * input.features; };
  return find_strongest_by(input, coef_of, count, sign);
}

}  // namespace fastfit
