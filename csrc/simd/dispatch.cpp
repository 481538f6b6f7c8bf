#include <algorithm>

#include "simd/kernels.hpp"

namespace fastfit {
namespace {

const Kernels* selected = &baseline_kernels;

}  // namespace

const Kernels& kernels() {
  return *selected;
}

void select_kernels([[maybe_unused]] InstructionSet cap) {
#ifdef __x86_64__
  const Kernels* const tables[] = {&baseline_kernels, &avx2_kernels, &avx512_kernels};
  selected = tables[static_cast<int>(std::min(cap, best_instruction_set()))];
#endif
}

}  // namespace fastfit
