// The table of leaf kernels: the only code built once per instruction set. A kernel works on one
// block, on one thread, and owns no memory. Plain data only here, since table.cpp includes it.
#pragma once

#include <cstdint>

#include "runtime/cpu.hpp"
#include "runtime/index.hpp"
#include "simd/lane_layout.hpp"

namespace fastfit {

// Doubles in the widest vector. "Padded" arrays have room for a whole number of these.
constexpr Index kStrip = 8;

// The products of this many columns fit in the registers.
constexpr Index kThinWidth = 4;

enum class Type : std::uint8_t { f64, f32, i64, i32, i16, i8, u64, u32, u16, u8 };

// Numbers of one type, `stride` bytes apart, at any alignment.
struct Values {
  const char* data;
  Index stride;
  Type type;
};

// How much of a later block a product prefetches. A pass that uses each block twice takes a half
// each time, so that memory never waits.
enum class Ahead : std::uint8_t { whole, first_half, second_half };

// Rows of adjacent f64 or f32 values, `first.stride` bytes from row to row.
struct RowBlock {
  Values first;
  Index rows;
  Index cols;
  Ahead ahead = Ahead::whole;
};

// Up to kStrip columns of adjacent doubles. Unused entries repeat a used one.
struct ColumnGroup {
  const double* columns[kStrip];
  Index rows;
  Index cols;
};

// Rows or columns of a sparse matrix. Line j has entries starts[j] to starts[j + 1]. Any shifts are
// taken off the stored values, before those are squared.
struct CompressedLines {
  const std::int64_t* starts;
  const std::int32_t* indices;
  const double* values;
  Index count;
  const double* index_shift = nullptr;
  const double* line_shift = nullptr;
  bool squared = false;
};

// kStrip pieces of such lines, side by side. A shorter piece ends in zeros.
struct Slice {
  std::int32_t first_row;  // Of the table.
  std::uint16_t steps;
  std::uint16_t lines[kStrip];
};

// One entry of each of those pieces.
struct SliceStep {
  std::uint16_t offsets[kStrip];  // From the slice's first row.
  float values[kStrip];
};

// An interleaved table has rows of one value, or of a multiple of this many.
constexpr Index kInterleaveUnit = 4;

// The second derivatives of some rows, interleaved. With a width of one they are weighted already.
// Otherwise they are weight·(diag(p) − p·pᵀ), and `curvatures` holds p.
struct CurvedRows {
  const double* curvatures;
  const double* weights;
  Index count;
  Index width;
};

// The state of conjugate gradients in some columns of X: interleaved tables, and then one value for
// each column.
struct CgColumns {
  double* solution;
  double* direction;
  double* residual;
  const double* inverse_diagonal;  // The preconditioner, which all outputs share.
  const double* ridge;
  const double* means;
  Index count;
  Index width;
};

struct ClassPlaces {
  std::uint64_t negatives;
  std::uint64_t places;  // The sum of the negative rows' positions.
  bool has_mixed_tie;    // Whether neighbours have one rank and two classes.
};

// Some rows of a factor. Row i holds values[i], or 1 if that is null, in column first + codes[i].
// With a code of −1 it holds nothing.
struct LevelBlock {
  const std::int32_t* codes;
  const double* values;
  Index first;
  Index levels;
  Index rows;
};

// Some rows on an axis of `size` knots or levels. Among knots they have positions. Otherwise they
// are as in a LevelBlock, and null codes are zeros.
struct AxisRows {
  const float* positions = nullptr;
  const std::int32_t* codes = nullptr;
  const double* values = nullptr;
  Index size = 0;
};

// The same on a grid. The outer axis has knots only if the inner has, and may have no size.
struct GridRows {
  AxisRows outer;
  AxisRows inner;
  Index rows;
};

// A symmetric matrix whose entry (j, j + offsets[d]) is values[j·count + d]. offsets[0] is 0.
struct Diagonals {
  const double* values;
  const Index* offsets;
  Index count;
  Index size;
};

// Value (i, j) becomes (x − shift[j])·row_scale[i]·scale[j]. All are padded; row_scale may be null.
struct Transform {
  const double* shift;
  const double* scale;
  const double* row_scale;
};

// Of each transformed column x: Σ row_scale·x, Σ x² and max |x|. All are padded.
struct ColumnTotals {
  double* sums;
  double* squares;
  double* largest;
};

// A block in strips of kStrip columns: (i, j) is data[j / kStrip·strip_stride + i·kStrip + j %
// kStrip].
struct Strips {
  double* data;
  Index strip_stride;
  Index rows;
  Index cols;
};

// Memory that the next block will read.
struct Span {
  const char* begin;
  const char* end;
};

// A walk over spans, which kernels advance as they work.
struct Prefetcher {
  const Span* span = nullptr;
  const Span* last = nullptr;
  const char* at = nullptr;
  const char* end = nullptr;
};

// `count` vectors, `stride` doubles apart.
template <class T>
struct VectorSet {
  T* data;
  Index stride;
  Index count;
};

// A block of rows for a loss. z, gradient and curvature have a vector for each output, `stride`
// apart. All are padded.
struct LossBlock {
  const double* y;
  const double* z;
  double* value;
  double* gradient;
  double* curvature;
  Index rows;
  Index stride;
};

enum class BinomialLink : std::uint8_t { logit, probit, cloglog };

enum class ErrorKind : std::uint8_t {
  absolute,
  squared,
  pinball,
  huber,
  relative,
  squared_log,
  hinge
};

struct ErrorFunction {
  ErrorKind kind;
  double parameter = 0;  // The quantile, or Huber's delta.
};

struct Kernels {
  InstructionSet instruction_set;

  // convert.hpp
  void (*to_doubles)(Values values, Index count, double* out);
  // Unsigned keys in the values' order, with −0 as 0. Returns false if there is a NaN.
  bool (*to_keys)(Values values, Index count, std::uint64_t* out);
  void (*square_roots)(const double* values, Index count, double* out);

  // keys.hpp
  Index (*count_equal)(const std::uint64_t* keys, Index count, std::uint64_t key);
  // As to_keys, in the opposite order.
  bool (*to_ranks)(Values values, Index count, std::uint64_t* out);
  // Each rank above a last bit that is 0 where the label's key is *positive. That may be null.
  void (*join_classes)(const std::uint64_t* ranks, Values labels, Index count,
                       const std::uint64_t* positive, std::uint64_t* out);
  bool (*any_below)(const std::uint64_t* a, const std::uint64_t* b, Index count);
  // Of at least one such joined key.
  ClassPlaces (*place_classes)(const std::uint64_t* keys, Index count);

  // pack.hpp
  void (*pack_rows)(RowBlock block, Transform transform, Strips out);
  void (*pack_columns)(const ColumnGroup& group, Transform transform, double* strip);
  // To column-major order, with zeros in the padding rows. `out` has room for padded columns.
  void (*unpack)(Strips strips, double* out, Index stride);

  // summary.hpp
  void (*summarize_rows)(RowBlock block, Transform transform, ColumnTotals totals);
  void (*summarize_columns)(const ColumnGroup& group, Transform transform, ColumnTotals totals);

  // gram.hpp: gram[i·stride + j] += Σ x_i·x_j for j in [first, last) and i ≥ max(j, from), and for
  // some i < j. `first` and `from` are multiples of kStrip.
  void (*gram)(Strips strips, Index first, Index last, Index from, double* gram, Index stride,
               Prefetcher prefetcher);
  // The same sums for all i ≥ j, of up to kThinWidth columns that are read in place.
  void (*thin_gram)(const ColumnGroup& group, Transform transform, double* gram, Index stride);

  // products.hpp: z_k += (X − shift)·w_k, and g_k += (X − shift)ᵀ·d_k. All vectors are padded.
  void (*multiply_rows)(RowBlock block, const double* shift, VectorSet<const double> w,
                        VectorSet<double> z);
  void (*multiply_columns)(const ColumnGroup& group, const double* shift, VectorSet<const double> w,
                           VectorSet<double> z);
  void (*project_rows)(RowBlock block, const double* shift, VectorSet<const double> d,
                       VectorSet<double> g);
  void (*project_columns)(const ColumnGroup& group, const double* shift, VectorSet<const double> d,
                          VectorSet<double> g);

  // interleaved.hpp. out = x·table.
  void (*gather_lines)(CompressedLines x, const double* table, Index width, double* out);
  // out += slices·table, for a width of one. The slices' steps follow each other.
  void (*gather_slices)(const Slice* slices, Index count, const SliceStep* steps,
                        const double* table, double* out);
  // Multiplies each row's z + constants by its second derivative, and adds the results to totals.
  // Returns the sum of the quadratic forms.
  double (*curve_rows)(CurvedRows rows, const double* constants, double* z, double* totals);
  // Takes length·(products − means·totals + ridge·direction) off the residual, and returns the
  // sum of its squares times inverse_diagonal.
  double (*advance_residual)(const CgColumns& cg, double length, const double* products,
                             const double* totals);
  // Adds length·direction to the solution, and turns the direction: inverse_diagonal·residual +
  // kept·direction. Of that, adds Σ means·direction to mean_scores and returns Σ ridge·direction².
  double (*turn_direction)(const CgColumns& cg, double length, double kept, double* mean_scores);

  // levels.hpp. The factors of one call have the same rows, and z is padded.
  void (*multiply_levels)(const LevelBlock& factor, const double* w, double* z);
  void (*project_levels)(const LevelBlock* factors, Index count, const double* d, double* g);
  // The transform and the totals are by column of X.
  void (*summarize_levels)(const LevelBlock& factor, Transform transform, ColumnTotals totals);
  // table[column of `outer`·stride + column of a factor] += weight·both values. Weights may be
  // null.
  void (*cross_levels)(const LevelBlock* factors, Index count, const LevelBlock& outer,
                       const double* weights, double* table, Index stride);
  // Adds row_scale·value·row to the sums of the row's level, which lie `stride` apart from level 0.
  void (*sum_by_level)(const LevelBlock& factor, Strips rows, const double* row_scale, double* sums,
                       Index stride);

  // curves.hpp. A position is the number of the segment, plus the fraction of the way along it
  // unless it is to be `whole`. It is NaN for a value that is not finite.
  void (*find_positions)(const double* values, Index count, const double* knots, Index segments,
                         bool whole, double* positions);
  // Into padded codes, and (fraction − shift)·scale. Those two are by segment, and may be null.
  void (*split_positions)(const double* positions, Index count, Index segments, const double* shift,
                          const double* scale, std::int32_t* codes, double* fractions);
  // Of up to 128 rows. Each curve has a table with each earlier one, in turn, whose cell for two
  // segments sums weight·(1, its own value, the earlier's, both). Weights may be null.
  void (*cross_curves)(const LevelBlock* curves, Index count, const double* weights, double* cells);

  // grids.hpp. Each row and each height has kStrip lanes: z += grid·heights, and sums += gridᵀ·d.
  void (*multiply_grid)(const GridRows& grid, const double* heights, double* z);
  void (*project_grid)(const GridRows& grid, const double* d, double* sums);
  // Adds the grid's weighted Gram matrix to the values of Diagonals. Their offsets are 0, 1 and,
  // for two curves, the inner size with −1, 0 and 1 added.
  void (*cross_grid)(const GridRows& grid, const double* weights, Index diagonals, double* sums);
  // Multiplies each row's lanes by its weight, if any, and its second derivative: the curvature, or
  // diag(p) − p·pᵀ for several. The outputs' lanes lie `stride` apart.
  void (*curve_lanes)(VectorSet<const double> curvatures, const double* weights, Index rows,
                      double* z, Index stride);

  // bands.hpp. x, y and `out` have kStrip lanes. The first adds a·x to `out`.
  void (*multiply_diagonals)(const Diagonals& a, const double* x, double* out);
  // Each column has its diagonal entry and `width` below. They become L's, with 1/L on the
  // diagonal.
  void (*factor_band)(double* band, Index size, Index width);
  // Solves with Lᵀ, after L if `forward`.
  void (*solve_band)(const double* band, Index size, Index width, bool forward, double* x);
  void (*dot_lanes)(const double* x, const double* y, Index size, double* dots);
  void (*add_lanes)(const double* factors, const double* x, Index size, double* y);

  // level1.hpp
  double (*dot)(const double* x, const double* y, Index count);
  void (*axpy)(double factor, const double* x, double* y, Index count);
  // Applies I − tau·[1; v][1; v]ᵀ to each [head; column]. Heads lie head_stride apart.
  void (*reflect)(const double* v, Index length, double tau, double* heads, Index head_stride,
                  VectorSet<double> columns);

  // compensated.hpp: with r = y − columns·(coef + coef_low), adds Σ weight·r·column in about 32
  // digits to that column's 2·kStrip sums (high parts, then low parts). `rows` is padded.
  void (*residual_products)(VectorSet<const double> columns, Index rows, const double* coef,
                            const double* coef_low, const double* y, const double* weights,
                            double* sums);

  // lane_moments.hpp. `out` may be the first moments.
  void (*add_lane_row)(LaneShape shape, ScaledLanes so_far, const double* row, double* out);
  void (*merge_lanes)(LaneShape shape, ScaledLanes a, ScaledLanes b, double* out);
  // lane_solve.hpp. `factor` gets L·D·Lᵀ of the products, with D on the diagonal of their triangle.
  void (*solve_lanes)(LaneShape shape, const double* moments, LaneProblem problem, double* factor,
                      double* solution);

  // losses.hpp; the formulas are in model/families/.
  void (*huber_loss)(const LossBlock& block, double delta);
  void (*pinball_loss)(const LossBlock& block, double above, double below);
  void (*poisson_loss)(const LossBlock& block);
  void (*gamma_loss)(const LossBlock& block);
  void (*tweedie_loss)(const LossBlock& block, double power);  // Any power but 1 and 2.
  void (*negative_binomial_loss)(const LossBlock& block, double theta, double log_theta);
  void (*multinomial_loss)(const LossBlock& block, Index classes);
  // The softmax over z's vectors, or its logarithm, laid out like z. All are padded.
  void (*probabilities)(VectorSet<const double> z, Index rows, bool logarithms, double* out);
  // Multiplies each row's z by weight·(diag(p) − p·pᵀ). Both are padded; weights may be null.
  void (*class_curvature_product)(VectorSet<const double> p, const double* weights, Index rows,
                                  VectorSet<double> z);
  // Weights the gradients d in place. Adds to sums: Σ weight·value, Σ weight·d², Σ weight, and then
  // Σ weight·d for each output.
  void (*weigh_losses)(const LossBlock& block, Index outputs, const double* weights, double* sums);

  // binomial.hpp. y may lie between 0 and 1.
  void (*binomial_loss)(const LossBlock& block, BinomialLink link);
  // Or their logarithms. All are padded, and `of_one` is stored last, so the two may be one array.
  void (*binomial_probabilities)(BinomialLink link, const double* z, Index rows, bool logarithms,
                                 double* of_zero, double* of_one);

  // classes.hpp. Null weights count as ones.
  void (*mark_equal)(const std::uint64_t* keys, Index count, std::uint64_t key, std::int32_t code,
                     std::int32_t* codes);
  // Returns the number of rows with both keys, and sets `weight` to their weight.
  Index (*weigh_pair)(const std::uint64_t* a, const std::uint64_t* b, std::uint64_t key_a,
                      std::uint64_t key_b, const double* weights, Index count, double* weight);
  bool (*all_within)(const double* values, Index count, double low, double high);
  // Sets own to p in the rows of class `code`. With code < 0: to p for class 1 and 1 − p for class
  // 0.
  void (*pick_probabilities)(const double* p, const std::int32_t* codes, Index count,
                             std::int32_t code, double* own);
  // Takes the scores of class `code` into each row's best score of another class than its own, and
  // into the number of classes that outrank its own. Of equal scores the later class does.
  void (*compare_with_own)(const double* scores, const double* codes, Index count, double code,
                           const double* own, double* best_other, double* outranking);
  // Adds one label's true positives, false positives, false negatives and true negatives to `sums`
  // by weight, and the first three to each row's. Returns whether all values are 0 or 1.
  bool (*count_indicators)(const double* truth, const double* predicted, const double* weights,
                           Index count, double* sums, VectorSet<double> of_rows);
  double (*sum_log_losses)(const double* probability, const double* weights, Index count,
                           double clip);

  // sums.hpp. Null weights count as ones.
  double (*total)(const double* values, Index count);
  double (*sum_errors)(ErrorFunction function, const double* y, const double* prediction,
                       const double* weights, Index count);
  // Of the rows that have weight. It passes over NaN.
  double (*largest_error)(const double* y, const double* prediction, const double* weights,
                          Index count);
  // The weight of the rows whose absolute error is under `low`, and of those over `high`.
  void (*weigh_tails)(const double* y, const double* prediction, const double* weights, Index count,
                      double low, double high, double* sums);
  // Σ weight·d and Σ weight·d² for d = (y − anchor) − centre, then Σ weight.
  void (*sum_deviations)(const double* y, double anchor, double centre, const double* weights,
                         Index count, double* sums);

  // deviances.hpp: Σ weight·deviance, or NaN if a value is outside the domain of the power.
  double (*sum_deviances)(double power, const double* y, const double* prediction,
                          const double* weights, Index count);

  // strongest.hpp. Puts each row's value into its list, after those of no smaller size. `columns`
  // is laid out like `strongest`, and says where each entry came from.
  void (*insert_strongest)(const double* values, Index rows, double column,
                           VectorSet<double> strongest, double* columns);
};

extern const Kernels baseline_kernels;
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;

const Kernels& kernels();

// Picks the best table that the CPU runs, up to `cap`. Call it before any work starts.
void select_kernels(InstructionSet cap);

}  // namespace fastfit
