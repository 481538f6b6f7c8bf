// The baseline kernels beside scalar loops, for a machine on which the Python tests cannot run.
#include "simd/kernels.hpp"

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

namespace fastfit {
namespace {

using Doubles = std::vector<double>;
constexpr Index kRoom = 64;  // Of every vector, which is more than any padded size here.

const Kernels& k = baseline_kernels;
int checks = 0;
int failures = 0;

void expect(const char* what, double found, double right) {
  ++checks;
  if (std::abs(found - right) <= 1e-12 * (1 + std::abs(right))) return;
  ++failures;
  std::printf("%s: %.17g, but should be %.17g\n", what, found, right);
}

Doubles draw(Index count) {
  static std::mt19937 random(20);
  Doubles values(count);
  for (double& value : values) value = std::normal_distribution<float>(0, 3)(random);
  return values;
}

template <class T>
void check_products(Index rows, Index cols, Type type) {
  const Doubles x = draw(rows * cols), shift = draw(kRoom), w = draw(kRoom), d = draw(kRoom);
  const std::vector<T> stored(x.begin(), x.end());
  const auto at = [&](Index i, Index j) { return x[i * cols + j] - shift[j]; };
  const RowBlock block{
      {reinterpret_cast<const char*>(stored.data()), cols * Index{sizeof(T)}, type}, rows, cols};
  Doubles z(kRoom), g(kRoom), packed(kRoom * kRoom), gram(kRoom * kRoom);
  const Doubles ones(kRoom, 1.0);
  const Strips strips{packed.data(), kRoom * kStrip, rows, cols};
  k.multiply_rows(block, shift.data(), {w.data(), kRoom, 1}, {z.data(), kRoom, 1});
  k.project_rows(block, shift.data(), {d.data(), kRoom, 1}, {g.data(), kRoom, 1});
  k.pack_rows(block, {shift.data(), ones.data(), nullptr}, strips);
  k.gram(strips, 0, cols, 0, gram.data(), kRoom, {});
  Doubles sums(kRoom), squares(kRoom), largest(kRoom);
  k.summarize_rows(block, {shift.data(), ones.data(), nullptr},
                   {sums.data(), squares.data(), largest.data()});
  for (Index i = 0; i < rows; ++i) {
    double sum = 0;
    for (Index j = 0; j < cols; ++j) sum += at(i, j) * w[j];
    expect("multiply_rows", z[i], sum);
  }
  for (Index j = 0; j < cols; ++j) {
    double sum = 0;
    for (Index i = 0; i < rows; ++i) sum += at(i, j) * d[i];
    expect("project_rows", g[j], sum);
    for (Index other = 0; other <= j; ++other) {
      sum = 0;
      for (Index i = 0; i < rows; ++i) sum += at(i, j) * at(i, other);
      expect("gram", gram[j * kRoom + other], sum);
    }
    expect("summarize_rows", squares[j], sum);
  }
}

void check_columns(Index rows, Index cols) {
  const Doubles x = draw(kStrip * kRoom), shift = draw(kRoom), w = draw(kRoom), d = draw(kRoom);
  ColumnGroup group{{}, rows, cols};
  for (Index j = 0; j < kStrip; ++j) group.columns[j] = &x[j * kRoom];
  Doubles z(kRoom), g(kRoom), right_z(kRoom), right_g(kRoom);
  k.multiply_columns(group, shift.data(), {w.data(), kRoom, 1}, {z.data(), kRoom, 1});
  k.project_columns(group, shift.data(), {d.data(), kRoom, 1}, {g.data(), kRoom, 1});
  const Doubles ones(kRoom, 1.0);
  const Transform transform{shift.data(), ones.data(), nullptr};
  Doubles sums(kRoom), squares(kRoom), largest(kRoom), gram(kRoom);
  k.summarize_columns(group, transform, {sums.data(), squares.data(), largest.data()});
  if (cols <= kThinWidth) k.thin_gram(group, transform, gram.data(), kStrip);
  for (Index j = 0; j < cols; ++j) {
    double right_squares = 0;
    for (Index i = 0; i < rows; ++i) {
      right_squares += std::pow(x[j * kRoom + i] - shift[j], 2);
      right_z[i] += (x[j * kRoom + i] - shift[j]) * w[j];
      right_g[j] += (x[j * kRoom + i] - shift[j]) * d[i];
    }
    expect("project_columns", g[j], right_g[j]);
    expect("summarize_columns", squares[j], right_squares);
    if (cols <= kThinWidth) expect("thin_gram", gram[j * kStrip + j], right_squares);
  }
  for (Index i = 0; i < rows; ++i) expect("multiply_columns", z[i], right_z[i]);
}

// One column, with its entries in every second row.
void check_compressed(Index entries) {
  const Doubles values = draw(entries), strip = draw(2 * entries * kStrip), shift = draw(1);
  const std::int64_t starts[] = {0, entries};
  std::vector<std::int32_t> rows(entries);
  for (Index e = 0; e < entries; ++e) rows[e] = static_cast<std::int32_t>(2 * e);
  Doubles g(kStrip);
  for (const Index width : {Index{1}, kInterleaveUnit, kStrip}) {
    k.gather_lines({starts, rows.data(), values.data(), 1, nullptr, shift.data()}, strip.data(),
                   width, g.data());
    for (Index v = 0; v < width; ++v) {
      double sum = 0;
      for (Index e = 0; e < entries; ++e) sum += (values[e] - shift[0]) * strip[2 * e * width + v];
      expect("gather_lines", g[v], sum);
    }
  }
}

// One slice, whose last two pieces are of one line.
void check_slice(Index length) {
  const Doubles values = draw(length * kStrip), table = draw(kRoom);
  const Slice slice{3, static_cast<std::uint16_t>(length), {6, 5, 4, 3, 2, 1, 0, 0}};
  std::vector<SliceStep> steps(length);
  Doubles found(kStrip), right(kStrip);
  for (Index e = 0; e < length; ++e) {
    for (Index lane = 0; lane < kStrip; ++lane) {
      steps[e].offsets[lane] = static_cast<std::uint16_t>(e + lane);
      steps[e].values[lane] = static_cast<float>(values[e * kStrip + lane]);
      right[slice.lines[lane]] += values[e * kStrip + lane] * table[3 + e + lane];
    }
  }
  k.gather_slices(&slice, 1, steps.data(), table.data(), found.data());
  for (Index line = 0; line < kStrip; ++line) expect("gather_slices", found[line], right[line]);
}

void check_losses(Index rows) {
  Doubles y = draw(kRoom), value(kRoom), gradient(kRoom), curvature(kRoom), p(kRoom);
  const Doubles z = draw(kRoom);
  for (double& label : y) label = label > 0;
  const LossBlock block{y.data(),         z.data(), value.data(), gradient.data(),
                        curvature.data(), rows,     kRoom};
  k.binomial_loss(block, BinomialLink::logit);
  double logs = 0, squares = 0, product = 0;
  for (Index i = 0; i < rows; ++i) {
    p[i] = 1 / (1 + std::exp(-z[i]));
    expect("logistic value", value[i], std::log1p(std::exp(z[i])) - y[i] * z[i]);
    expect("logistic gradient", gradient[i], p[i] - y[i]);
    expect("logistic curvature", curvature[i], p[i] * (1 - p[i]));
    logs -= std::log(p[i]);
    squares += (y[i] - z[i]) * (y[i] - z[i]);
    product += y[i] * z[i];
  }
  expect("sum_log_losses", k.sum_log_losses(p.data(), nullptr, rows, 1e-16), logs);
  expect("sum_errors", k.sum_errors({ErrorKind::squared}, y.data(), z.data(), nullptr, rows),
         squares);
  expect("dot", k.dot(y.data(), z.data(), rows), product);
  k.binomial_loss(block, BinomialLink::probit);
  for (Index i = 0; i < rows; ++i)
    expect("probit", value[i], -std::log(std::erfc((1 - 2 * y[i]) * z[i] / std::sqrt(2.0)) / 2));
  k.binomial_probabilities(BinomialLink::cloglog, z.data(), rows, false, p.data(), p.data());
  for (Index i = 0; i < rows; ++i) expect("cloglog", p[i], -std::expm1(-std::exp(z[i])));
  k.poisson_loss(block);
  for (Index i = 0; i < rows; ++i) expect("poisson", value[i], std::exp(z[i]) - y[i] * z[i]);
  k.gamma_loss(block);
  for (Index i = 0; i < rows; ++i) expect("gamma", value[i], z[i] + y[i] * std::exp(-z[i]));
  k.tweedie_loss(block, 1.5);
  for (Index i = 0; i < rows; ++i)
    expect("tweedie", value[i], 2 * (std::exp(z[i] / 2) + y[i] * std::exp(-z[i] / 2)));
  k.negative_binomial_loss(block, 1, 0);
  for (Index i = 0; i < rows; ++i)
    expect("negative binomial", value[i], (1 + y[i]) * std::log1p(std::exp(z[i])) - y[i] * z[i]);
  k.huber_loss(block, 1);
  std::vector<std::uint64_t> keys(kRoom);
  k.to_keys({reinterpret_cast<const char*>(z.data()), 8, Type::f64}, rows, keys.data());
  for (Index i = 0; i < rows; ++i) {
    const double size = std::abs(y[i] - z[i]);
    expect("huber", value[i], size < 1 ? size * size / 2 : size - 0.5);
    expect("to_keys", keys[i] < keys[0], z[i] < z[0]);
  }
}

void check_levels(Index rows, Index levels) {
  const Doubles values = draw(kRoom), w = draw(kRoom), d = draw(kRoom), ones(kRoom, 1.0);
  std::vector<std::int32_t> codes(rows);
  for (Index i = 0; i < rows; ++i) codes[i] = static_cast<std::int32_t>(i * i % (levels + 1) - 1);
  const LevelBlock factor{codes.data(), values.data(), 0, levels, rows};
  Doubles z(kRoom), g(kRoom), table(kRoom * kRoom), by_level(kRoom * kStrip);
  Doubles strip = draw(kRoom * kStrip), zeros(kRoom), sums(kRoom), squares(kRoom), largest(kRoom);
  k.multiply_levels(factor, w.data(), z.data());
  k.project_levels(&factor, 1, d.data(), g.data());
  k.cross_levels(&factor, 1, factor, d.data(), table.data(), kRoom);
  k.sum_by_level(factor, {strip.data(), 0, rows, 3}, d.data(), by_level.data(), kStrip);
  k.summarize_levels(factor, {zeros.data(), ones.data(), d.data()},
                     {sums.data(), squares.data(), largest.data()});
  for (Index i = 0; i < rows; ++i)
    expect("multiply_levels", z[i], codes[i] < 0 ? 0 : values[i] * w[codes[i]]);
  for (Index j = 0; j < levels; ++j) {
    const auto sum = [&](const auto& term) {
      double total = 0;
      for (Index i = 0; i < rows; ++i) total += codes[i] == j ? d[i] * values[i] * term(i) : 0;
      return total;
    };
    expect("project_levels", g[j], sum([](Index) { return 1; }));
    expect("cross_levels", table[j * kRoom + j], sum([&](Index i) { return values[i]; }));
    expect("sum_by_level", by_level[j * kStrip + 2],
           sum([&](Index i) { return strip[i * kStrip + 2]; }));
    expect("summarize_levels", sums[j], sum([&](Index i) { return d[i]; }));
  }
}

void check_class_curvature(Index rows) {
  const Doubles p = draw(2 * kRoom), given = draw(2 * kRoom), weights = draw(kRoom);
  Doubles z = given;
  k.class_curvature_product({p.data(), kRoom, 2}, weights.data(), rows, {z.data(), kRoom, 2});
  for (Index i = 0; i < rows; ++i) {
    const double mean = p[i] * given[i] + p[kRoom + i] * given[kRoom + i];
    expect("class_curvature_product", z[i], weights[i] * p[i] * (given[i] - mean));
  }
}

// A Hessian-vector product's pieces, for one output and for four.
void check_conjugate_gradients(Index count, Index width) {
  const Index size = count * width;
  const Doubles p = draw(size), weights = draw(count), constants = draw(width), given = draw(size);
  Doubles z = given, totals(width);
  k.curve_rows({p.data(), weights.data(), count, width}, constants.data(), z.data(), totals.data());
  for (Index i = 0; i < count; ++i) {
    double mean = 0;
    for (Index c = 0; width > 1 && c < width; ++c)
      mean += p[i * width + c] * (given[i * width + c] + constants[c]);
    for (Index c = 0, at = i * width; c < width; ++c, ++at) {
      const double right = (width > 1 ? weights[i] : 1) * p[at] * (given[at] + constants[c] - mean);
      expect("curve_rows", z[at], right);
    }
  }

  const Doubles inverse = draw(count), ridge = draw(count), means = draw(count), old = draw(size);
  Doubles solution(size), direction = old, residual = given, scores(width);
  const CgColumns cg{solution.data(), direction.data(), residual.data(), inverse.data(),
                     ridge.data(),    means.data(),     count,           width};
  k.advance_residual(cg, 0.5, p.data(), constants.data());
  k.turn_direction(cg, 0.5, 2, scores.data());
  for (Index at = 0; at < size; ++at) {
    const Index j = at / width;
    const double image = p[at] - means[j] * constants[at % width] + ridge[j] * old[at];
    expect("advance_residual", residual[at], given[at] - image / 2);
    expect("turn_direction", direction[at], inverse[j] * residual[at] + 2 * old[at]);
    expect("turn_direction's solution", solution[at], old[at] / 2);
  }
}

void check_ranks(Index rows) {
  const Doubles scores = draw(rows);
  std::vector<std::uint64_t> labels(rows), ranks(rows), keys(rows);
  for (Index i = 0; i < rows; ++i) labels[i] = i % 3;
  const std::uint64_t positive = 1;
  k.to_ranks({reinterpret_cast<const char*>(scores.data()), 8, Type::f64}, rows, ranks.data());
  k.join_classes(ranks.data(), {reinterpret_cast<const char*>(labels.data()), 8, Type::u64}, rows,
                 &positive, keys.data());
  double places = 0;
  for (Index i = 0; i < rows; ++i) {
    expect("to_ranks", ranks[i]<ranks[0], scores[i]> scores[0]);
    expect("join_classes", keys[i] == 2 * ranks[i] + (labels[i] != positive), 1);
    places += labels[i] != positive ? i : 0;
  }
  expect("place_classes", k.place_classes(keys.data(), rows).places, places);
}

}  // namespace
}  // namespace fastfit

int main() {
  using namespace fastfit;
  for (Index rows = 1; rows <= 35; ++rows) {
    check_losses(rows);
    check_compressed(rows);
    check_slice(rows);
    check_class_curvature(rows);
    check_conjugate_gradients(rows, 1);
    check_conjugate_gradients(rows, kInterleaveUnit);
    check_ranks(rows);
    for (Index cols = 1; cols <= 27; ++cols) {
      check_levels(rows, cols);
      check_products<double>(rows, cols, Type::f64);
      check_products<float>(rows, cols, Type::f32);
      if (cols <= kStrip) check_columns(rows, cols);
    }
  }
  std::printf("kernels: %d of %d values wrong\n", failures, checks);
  return failures > 0;
}
