#include "runtime/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>

#ifndef _WIN32
#include <sys/mman.h>
#include <unistd.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::size_t physical_memory() {
#ifdef _WIN32
  return std::numeric_limits<std::size_t>::max();  // Windows does not overcommit: malloc refuses.
#else
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
#endif
}

// Up to a second-level cache of values are best written by the thread that goes on to use them.
template <class Write>
void write_chunks(Index count, const Write& write) {
  if (count <= Index{1} << 18) return write(Range{0, count});
  for_each_chunk(partition_by_cost(count, 2), write);
}

}  // namespace

// Aligned by hand, with the block's address kept just before it: glibc's aligned_alloc bypasses the
// thread cache and fragments the heap.
void* allocate_bytes(std::size_t bytes) {
  const bool large = bytes >= 2 * kHugePage;
  const auto too_large = [&](const char* limit) {
    return TooLarge("this needs a work array of " + std::to_string(bytes >> 30) +
                    " GiB, more than " + limit);
  };
  if (large && bytes > physical_memory()) throw too_large("the machine's memory");
  // Padding is resident in a block that malloc has used before, so it must be a small share.
  const std::size_t alignment = bytes >= 16 * kHugePage ? kHugePage : kCacheLine;
  char* block = static_cast<char*>(std::malloc(bytes + alignment));
  if (block == nullptr && bytes >> 30 > 0) throw too_large("the system would give");
  if (block == nullptr) throw std::bad_alloc();
  char* memory = block + (alignment - reinterpret_cast<std::uintptr_t>(block) % alignment);
#ifdef MADV_HUGEPAGE
  if (large) {  // One page fault in place of 512.
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
    madvise(memory + skipped, bytes - skipped, MADV_HUGEPAGE);
  }
#endif
#ifdef __SANITIZE_ADDRESS__
  // What alignment leaves over would hide a short overrun.
  ASAN_POISON_MEMORY_REGION(memory + bytes, block + alignment - memory);
#endif
  reinterpret_cast<char**>(memory)[-1] = block;
  return memory;
}

void release_bytes(void* memory) noexcept {
  std::free(static_cast<char**>(memory)[-1]);
}

void fill_zeros(double* values, Index count) {
  write_chunks(count, [&](Range part) { std::fill_n(values + part.begin, part.size(), 0.0); });
}

void copy_values(const double* from, Index count, double* to) {
  write_chunks(count,
               [&](Range part) { std::copy_n(from + part.begin, part.size(), to + part.begin); });
}

}  // namespace fastfit
