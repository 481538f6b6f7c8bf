#!/usr/bin/env bash
# Compiles every source file for both kinds of Mac, against libc++. Nothing is linked or run, as
# Zig's linker crashes on a bundle.
source tools/cross/common.sh
python -m pip --quiet install ziglang
zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig

for names in aarch64:arm64:osx-arm64 x86_64:x86_64:osx-64; do
  IFS=: read -r processor machine platform <<< "$names"
  folder=$root/build/macos-$machine
  install_python "$platform" "$folder/python"
  for compiler in cc c++; do
    printf '#!/bin/sh\nexec "%s" %s -target %s-macos.13.3 "$@"\n' "$zig" "$compiler" "$processor" > "$folder/$compiler"
    chmod +x "$folder/$compiler"
  done
  # Optimising would double the time, for code that cannot run here.
  cmake -S . -B "$folder/core" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Darwin \
    -DCMAKE_C_COMPILER="$folder/cc" -DCMAKE_CXX_COMPILER="$folder/c++" -DFASTFIT_WERROR=ON \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g0 -fno-sanitize=all -DNDEBUG" \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_INSTALL_NAME_TOOL=/bin/true \
    -Dpybind11_DIR="$(python -m pybind11 --cmakedir)" -DPython_EXECUTABLE="$(command -v python)" \
    -DPython_INCLUDE_DIR="$folder/python/include/python$version"
  mapfile -t objects < <(ninja -C "$folder/core" -t targets all | grep -o '^[^:]*\.o\b')
  ninja --quiet -C "$folder/core" "${objects[@]}"
  echo "Compiled ${#objects[@]} objects for $machine."
done
