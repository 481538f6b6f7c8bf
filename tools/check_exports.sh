#!/usr/bin/env bash
# Fails if an instruction set's object, in the build folder $1, exports anything but its table. The
# linker could otherwise give a baseline caller the AVX form of a shared function.
set -euo pipefail
for object in "$1"/CMakeFiles/kernels_*.dir/csrc/simd/table.cpp.o; do
  symbols=$(nm --extern-only --defined-only "$object")
  if grep -v -E '_kernelsE$|DW\.ref\.__gxx_personality' <<< "$symbols"; then
    echo "$object exports the symbols above." >&2
    exit 1
  fi
done
