// Compiled once per instruction set. Everything but the table has internal linkage, and nothing
// here calls an inline function of another header: the linker could keep its AVX form for all
// callers.
#include "simd/compensated.hpp"
#include "simd/convert.hpp"
#include "simd/gram.hpp"
#include "simd/kernels.hpp"
#include "simd/keys.hpp"
#include "simd/level1.hpp"
#include "simd/pack.hpp"
#include "simd/products.hpp"
#include "simd/sums.hpp"

namespace fastfit {

const Kernels FASTFIT_TABLE = {
    .instruction_set = kInstructionSet,
    .to_doubles = to_doubles,
    .to_keys = to_keys,
    .square_roots = square_roots,
    .count_equal = count_equal,
    .find_buckets = find_buckets,
    .pack_rows = pack_rows,
    .pack_columns = pack_columns,
    .unpack = unpack,
    .summarize = summarize,
    .gram = gram,
    .multiply_rows = multiply_rows,
    .multiply_columns = multiply_columns,
    .project_rows = project_rows,
    .project_columns = project_columns,
    .dot = dot,
    .axpy = axpy,
    .reflect = reflect,
    .residual_products = residual_products,
    .sum_errors = sum_errors,
    .sum_deviations = sum_deviations,
};

}  // namespace fastfit
