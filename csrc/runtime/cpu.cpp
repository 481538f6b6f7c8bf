#include "runtime/cpu.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace fastfit {

// Not __builtin_cpu_supports, whose runtime library clang-cl does not link.
InstructionSet best_instruction_set() {
#ifdef __x86_64__
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA) ||
      !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
    return InstructionSet::baseline;
  }
  // The registers that the operating system saves when it switches threads.
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xE6;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (has(b, bit_AVX2) && has(saved, kYmmState)) {
    const bool avx512 =
        has(b, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW) && has(saved, kZmmState);
    return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

}  // namespace fastfit
