#include "model/prediction/contributions.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kMostRows = 256;
constexpr Index kBlockValues = 16384;  // 128 kB, which stays in the second-level cache.

// Adds the term to sums[i·stride]. `coef_of(i)` is the coefficients that explain row i.
template <class CoefOf>
void add_term(const ContributionTerm& term, Range rows, const CoefOf& coef_of, double* sums,
              Index stride) {
  double scratch[kMostRows];
  const double* values = term.values ? term.values->read(rows, scratch) : nullptr;
  for (Index i = 0; i < rows.size(); ++i) {
    const double* coef = coef_of(rows.begin + i) + term.first;
    const double value = values ? values[i] : 1;
    const auto part = [&](std::int32_t code, double x) { return code < 0 ? 0 : coef[code] * x; };
    // A number is centred first, so that a timestamp keeps its digits.
    const double change = term.codes ? part(term.codes[rows.begin + i], value) -
                                           part(term.reference_code, term.reference_value)
                                     : *coef * (value - term.reference_value);
    sums[i * stride] += term.share * change;
  }
}

void check_finite(const double* values, Index size) {
  bool finite = true;
  for (Index i = 0; i < size; ++i) finite &= std::isfinite(values[i]);
  if (!finite) throw NonFinite();
}

Index block_rows(Index row_values) {
  return std::clamp<Index>(kBlockValues / row_values, 8, kMostRows);
}

// Orders the first `count` entries of `order` by falling size of their values.
void order_strongest(const double* values, Index count, std::vector<std::int32_t>& order) {
  const auto size = [&](Index place) { return std::abs(values[order[place]]); };
  for (std::int32_t column = 0; column < std::ssize(order); ++column) {
    const double own = std::abs(values[column]);
    Index place = std::min<Index>(column, count);
    for (; place > 0 && own > size(place - 1); --place) order[place] = order[place - 1];
    order[place] = column;
  }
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
                         Index count) {
  Strongest found{Buffer<std::int32_t>(count * input.rows), Buffer<double>(count * input.rows)};
  const Index width = input.columns;
  const Index block = block_rows(width);
  const auto coef_of = [&](Index row) { return input.coef + row_outputs[row] * input.features; };
  for_each_chunk(partition_by_cost(input.rows, width, block), [&](Range chunk) {
    Vector sums;
    std::vector<std::int32_t> order(width);
    for_each_block(chunk, block, [&](Range rows) {
      sums.assign(rows.size() * width, 0.0);
      for (const ContributionTerm& term : input.terms) {
        add_term(term, rows, coef_of, &sums[term.column], width);
      }
      check_finite(sums.data(), std::ssize(sums));
      for (Index row = rows.begin; row < rows.end; ++row) {
        const double* own = &sums[(row - rows.begin) * width];
        order_strongest(own, count, order);
        for (Index place = 0; place < count; ++place) {
          const double value = own[order[place]];
          found.columns[place * input.rows + row] = value == 0 ? -1 : order[place];
          found.values[place * input.rows + row] = value;
        }
      }
    });
    check_interrupt();
  });
  return found;
}

}  // namespace fastfit
