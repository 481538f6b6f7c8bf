#!/usr/bin/env bash
# Builds a wheel for AArch64 Linux, and runs the tests under QEMU. Arguments go to pytest.
source tools/cross/common.sh
folder=$root/build/aarch64
install_programs g++-aarch64-linux-gnu qemu-user
install_python linux-aarch64 "$folder/python"

build_wheel "$folder" linux_aarch64 ".cpython-${version/./}-aarch64-linux-gnu.so" CMAKE_SYSTEM_NAME=Linux \
  CMAKE_C_COMPILER=aarch64-linux-gnu-gcc CMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  Python_INCLUDE_DIR="$folder/python/include/python$version"

# The compiler splits vectors that it has no instructions for, and says nothing.
aarch64-linux-gnu-objdump -d "$folder"/core/CMakeFiles/kernels_baseline.dir/csrc/simd/table.cpp.o > "$folder/kernels.s"
vector=$(grep -cP '\tf(mla|mls|mul|add|sub|div)\tv\d+\.2d' "$folder/kernels.s")
scalar=$(grep -cP '\tf(n?madd|n?msub|mul|add|sub|div)\td\d' "$folder/kernels.s")
echo "The kernels' arithmetic has $vector NEON instructions and $scalar scalar ones."
[ "$vector" -gt $((5 * scalar)) ]

install_for_tests "$folder"/*.whl "$folder/python/lib/python$version/site-packages" \
  linux_aarch64 manylinux2014_aarch64 manylinux_2_{17..36}_aarch64

# QEMU looks for each file under this folder first. ONNX Runtime crashes on the host's /proc/cpuinfo.
mkdir -p "$folder/root/proc"
ln -sfn /usr/aarch64-linux-gnu/lib "$folder/root/lib"
for ((processor = 0; processor < $(nproc --all); ++processor)); do
  printf '%s\n' "processor : $processor" "Features : fp asimd" "CPU implementer : 0x41" \
    "CPU architecture: 8" "CPU variant : 0x3" "CPU part : 0xd0c" "CPU revision : 1" ""
done > "$folder/root/proc/cpuinfo"

# Python takes this script for its own executable, so the processes that tests start are emulated too.
python=$folder/python/bin/emulated
cat > "$python" << END
#!/bin/sh
exec qemu-aarch64 -L "$folder/root" -0 "\$0" "$folder/python/bin/python$version" "\$@"
END
chmod +x "$python"
QEMU_CPU=neoverse-n1 "$python" -m pytest -q -p no:cacheprovider -n 2 "$@"
