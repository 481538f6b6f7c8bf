// Compiled once per instruction set. Everything but the table has internal linkage, and nothing
// here calls an inline function of another header: the linker could keep its AVX form for all
// callers.
#include "simd/bands.hpp"
#include "simd/binomial.hpp"
#include "simd/classes.hpp"
#include "simd/compensated.hpp"
#include "simd/convert.hpp"
#include "simd/curves.hpp"
#include "simd/deviances.hpp"
#include "simd/gram.hpp"
#include "simd/grids.hpp"
#include "simd/interleaved.hpp"
#include "simd/kernels.hpp"
#include "simd/keys.hpp"
#include "simd/lane_moments.hpp"
#include "simd/lane_solve.hpp"
#include "simd/level1.hpp"
#include "simd/levels.hpp"
#include "simd/losses.hpp"
#include "simd/pack.hpp"
#include "simd/products.hpp"
#include "simd/strongest.hpp"
#include "simd/summary.hpp"
#include "simd/sums.hpp"

namespace fastfit {

const Kernels FASTFIT_TABLE = {
    .instruction_set = kInstructionSet,
    .to_doubles = to_doubles,
    .to_keys = to_keys,
    .square_roots = square_roots,
    .count_equal = count_equal,
    .to_ranks = to_ranks,
    .join_classes = join_classes,
    .any_below = any_below,
    .place_classes = place_classes,
    .pack_rows = pack_rows,
    .pack_columns = pack_columns,
    .unpack = unpack,
    .summarize_rows = summarize_rows,
    .summarize_columns = summarize_columns,
    .gram = gram,
    .thin_gram = thin_gram,
    .multiply_rows = multiply_rows,
    .multiply_columns = multiply_columns,
    .project_rows = project_rows,
    .project_columns = project_columns,
    .gather_lines = gather_lines,
    .gather_slices = gather_slices,
    .curve_rows = curve_rows,
    .advance_residual = advance_residual,
    .turn_direction = turn_direction,
    .multiply_levels = multiply_levels,
    .project_levels = project_levels,
    .summarize_levels = summarize_levels,
    .cross_levels = cross_levels,
    .sum_by_level = sum_by_level,
    .find_positions = find_positions,
    .split_positions = split_positions,
    .cross_curves = cross_curves,
    .multiply_grid = multiply_grid,
    .project_grid = project_grid,
    .cross_grid = cross_grid,
    .curve_lanes = curve_lanes,
    .multiply_diagonals = multiply_diagonals,
    .factor_band = factor_band,
    .solve_band = solve_band,
    .dot_lanes = dot_lanes,
    .add_lanes = add_lanes,
    .dot = dot,
    .axpy = axpy,
    .reflect = reflect,
    .residual_products = residual_products,
    .add_lane_row = add_lane_row,
    .merge_lanes = merge_lanes,
    .solve_lanes = solve_lanes,
    .huber_loss = huber_loss,
    .pinball_loss = pinball_loss,
    .poisson_loss = poisson_loss,
    .gamma_loss = gamma_loss,
    .tweedie_loss = tweedie_loss,
    .negative_binomial_loss = negative_binomial_loss,
    .multinomial_loss = multinomial_loss,
    .probabilities = probabilities,
    .class_curvature_product = class_curvature_product,
    .weigh_losses = weigh_losses,
    .binomial_loss = binomial_loss,
    .binomial_probabilities = binomial_probabilities,
    .mark_equal = mark_equal,
    .weigh_pair = weigh_pair,
    .all_within = all_within,
    .pick_probabilities = pick_probabilities,
    .compare_with_own = compare_with_own,
    .count_indicators = count_indicators,
    .sum_log_losses = sum_log_losses,
    .total = total,
    .sum_errors = sum_errors,
    .largest_error = largest_error,
    .weigh_tails = weigh_tails,
    .sum_deviations = sum_deviations,
    .sum_deviances = sum_deviances,
    .insert_strongest = insert_strongest,
};

}  // namespace fastfit
