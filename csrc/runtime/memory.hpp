// Cache-line aligned storage.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

// Throws TooLarge, with the size, for more than the machine's memory.
void* allocate_bytes(std::size_t bytes);
void release_bytes(void* memory) noexcept;

template <class T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) noexcept { release_bytes(memory); }
  bool operator==(const AlignedAllocator&) const = default;
};

template <class T>
struct UninitializedAllocator : AlignedAllocator<T> {
  using AlignedAllocator<T>::AlignedAllocator;

  template <class U>
  void construct(U* place) {
    new (place) U;
  }
};

// Starts as zeros.
using Vector = std::vector<double, AlignedAllocator<double>>;

// Starts unwritten, so that the threads that fill it also take its page faults.
template <class T>
using Buffer = std::vector<T, UninitializedAllocator<T>>;

// These use all threads for many values, as most of the time goes to page faults.
void fill_zeros(double* values, Index count);
void copy_values(const double* from, Index count, double* to);

}  // namespace fastfit
