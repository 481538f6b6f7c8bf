#!/usr/bin/env bash
# Builds a wheel for Windows with MinGW-w64, and runs the tests under Wine. Arguments go to pytest.
source tools/cross/common.sh
folder=$root/build/windows
install_programs g++-mingw-w64-x86-64-posix wine wine64
install_python win-64 "$folder/python"

build_wheel "$folder" win_amd64 ".cp${version/./}-win_amd64.pyd" CMAKE_SYSTEM_NAME=Windows \
  CMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix CMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix \
  Python_INCLUDE_DIR="$folder/python/include" Python_LIBRARY="$folder/python/libs/python${version/./}.lib"
install_for_tests "$folder"/*.whl "$folder/python/Lib/site-packages" win_amd64

# Wine 8 lacks the library from which Rust takes random bytes, and parts of the C runtime that conda has.
x86_64-w64-mingw32-gcc-posix -shared -x c - -o "$folder/python/bcryptprimitives.dll" << 'END'
char SystemFunction036(void* bytes, unsigned long count);
int ProcessPrng(void* bytes, unsigned long long count) { return SystemFunction036(bytes, count) != 0; }
END
# Dask's cluster waits for the clock to repeat itself, as Windows' does and Wine's does not.
echo 'import time; fine = time.time; time.time = lambda fine=fine: fine() * 64 // 1 / 64' \
  > "$folder/python/Lib/site-packages/coarse_clock.pth"
export WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe=d"
export WINEPREFIX=$folder/wine WINEDEBUG=-all WINEPATH="Z:$folder/python/Library/bin" LC_ALL=C.UTF-8
wine winecfg -v win10
# Python cannot use the streams that Wine makes of files.
true | wine "$folder/python/python.exe" -m pytest -q -p no:cacheprovider -n 2 "$@" 2>&1 | cat
