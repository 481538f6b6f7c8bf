cmake_minimum_required(VERSION 3.20...4.1)
project(fastfit LANGUAGES C CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "fastfit needs GCC's vector extensions, which MSVC lacks. Install MinGW-w64, "
                      "and set CC=gcc, CXX=g++ and CMAKE_GENERATOR=Ninja.")
endif()

option(FASTFIT_WERROR "Treat compiler warnings as errors" OFF)
option(FASTFIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(POLICY CMP0190 AND CMAKE_CROSSCOMPILING)
  cmake_policy(SET CMP0190 OLD)  # The host's interpreter only runs Cython.
endif()
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(fastfit_options INTERFACE)
target_include_directories(fastfit_options INTERFACE csrc)
# Compensated sums break when the compiler fuses a product into a later statement's sum.
if(MSVC)  # clang-cl
  target_compile_options(fastfit_options INTERFACE
    /clang:-ffp-contract=off /clang:-fno-math-errno /utf-8)
else()
  target_compile_options(fastfit_options INTERFACE
    -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow $<$<BOOL:${FASTFIT_WERROR}>:-Werror>)
endif()

if(FASTFIT_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(fastfit_options INTERFACE ${sanitizers} -O1 -g1)
  target_link_options(fastfit_options INTERFACE ${sanitizers})
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER sources EXCLUDE REGEX "simd/table\\.cpp$")
# NO_EXTRAS: link-time optimisation could move AVX code into baseline functions.
pybind11_add_module(_fastfit_core NO_EXTRAS ${sources})
target_link_libraries(_fastfit_core PRIVATE fastfit_options Threads::Threads)

# Compiled apart, each with pybind11, the bindings take half the time of the whole build.
file(GLOB bindings CONFIGURE_DEPENDS csrc/bindings/*.cpp)
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)
set_target_properties(_fastfit_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

function(add_kernels name)
  add_library(kernels_${name} OBJECT csrc/simd/table.cpp)
  target_compile_definitions(kernels_${name} PRIVATE FASTFIT_TABLE=${name}_kernels)
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_link_libraries(kernels_${name} PRIVATE fastfit_options)
  target_link_libraries(_fastfit_core PRIVATE kernels_${name})
endfunction()

add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" FASTFIT_X86_64)
if(FASTFIT_X86_64)
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

add_custom_command(
  OUTPUT _blas.c
  COMMAND Python::Interpreter -m cython -3 --module-name fastfit._blas
          "${CMAKE_CURRENT_SOURCE_DIR}/src/fastfit/_blas.pyx" -o _blas.c
  DEPENDS src/fastfit/_blas.pyx
  VERBATIM)
Python_add_library(_blas MODULE WITH_SOABI "${CMAKE_CURRENT_BINARY_DIR}/_blas.c")

install(TARGETS _fastfit_core _blas DESTINATION fastfit)

if(MINGW)
  # Python's headers define this for MSVC alone, and otherwise take pointers for 32 bits.
  target_compile_definitions(_blas PRIVATE MS_WIN64=)
  target_compile_definitions(_fastfit_core PRIVATE MS_WIN64=)
  target_link_options(_fastfit_core PRIVATE -static)  # Python brings none of GCC's libraries.
  target_link_options(_blas PRIVATE -static)
  # GCC aligns Windows' stack to 16 bytes, and yet spills wider vectors by aligned moves.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND FASTFIT_X86_64)
    target_compile_options(kernels_avx2 PRIVATE -Wa,-muse-unaligned-vector-move)
    target_compile_options(kernels_avx512 PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
endif()
