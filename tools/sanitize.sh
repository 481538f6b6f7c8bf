#!/usr/bin/env bash
# Runs the pool under ThreadSanitizer, and the tests under AddressSanitizer and
# UndefinedBehaviorSanitizer. It needs GCC on Linux. Arguments go to pytest.
set -euo pipefail
folder=build/sanitize
mkdir -p $folder

g++ -std=c++20 -O1 -g -fsanitize=thread -Icsrc tests/native/pool_stress.cpp \
  csrc/runtime/{thread_pool,job,task_log,interrupt}.cpp -o $folder/pool_stress
# GCC 12's ThreadSanitizer cannot cope with the address randomisation of recent kernels.
setarch "$(uname -m)" --addr-no-randomize $folder/pool_stress

# This environment has a fastfit of its own, and borrows every other package.
python -m venv --without-pip $folder/venv
packages='import sysconfig; print(sysconfig.get_path("platlib"))'
python -c "$packages" > "$($folder/venv/bin/python -c "$packages")/borrowed.pth"
$folder/venv/bin/python -m pip --quiet install --no-build-isolation --no-deps --ignore-installed \
  -C build-dir=$folder/core -C cmake.define.FASTFIT_SANITIZE=ON -C install.strip=false .

# A build without the sanitizers would pass too.
nm -D --undefined-only $folder/venv/lib/python*/site-packages/fastfit/_fastfit_core*.so > $folder/symbols
grep -q __asan_report $folder/symbols
grep -q __ubsan_handle $folder/symbols

# The core's interfaces, as a new part would use them.
g++ -std=c++20 -O1 -fsanitize=address,undefined -pthread -Icsrc tests/native/extension.cpp \
  $(find $folder/core -name '*.cpp.o' -not -path '*/Unity/*') -o $folder/extension
ASAN_OPTIONS=detect_leaks=0 $folder/extension

# Python itself leaks at exit. test_memory.py checks for leaks, and is left out here with the other
# tests that measure the process or mostly run other libraries, and with the dense twins of one slow
# sparse test.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2:quarantine_size_mb=32 \
  $folder/venv/bin/python -m pytest -q --capture=sys -n auto --maxprocesses 4 \
  --ignore=tests/test_{memory,runtime,command,dask,plot,interface,export,routes,dask_pairing}.py \
  --ignore=tests/test_{own_encodings,export_cells,model_files,command_endings,command_defaults}.py \
  --ignore=tests/test_{docs,docstrings,display,layers,start_up,totals_row,additive_routes}.py \
  --ignore=tests/test_{formulas,instruments,after_the_fit,model_report,drift}.py \
  --deselect="tests/test_lasso.py::test_the_gap_holds_at_every_alpha[sparse-"{lasso,weighted\ net}-{C,F}] "$@"
