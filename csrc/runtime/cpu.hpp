// What the processor and the operating system can run.
#pragma once

#include <cstdint>

namespace fastfit {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

InstructionSet best_instruction_set();

}  // namespace fastfit
