#include "runtime/blas.hpp"

#include <atomic>
#include <limits>
#include <memory>
#include <string>

#include "runtime/errors.hpp"

namespace fastfit {
namespace {

Blas (*load_table)() = nullptr;
std::atomic<const Blas*> table{nullptr};

}  // namespace

void set_blas_loader(Blas (*loader)()) {
  load_table = loader;
}

// No lock is held while loading: the loader takes Python's, and a fork could leave ours locked.
const Blas& blas() {
  const Blas* known = table;
  if (known != nullptr) return *known;
  auto loaded = std::make_unique<const Blas>(load_table());
  return table.compare_exchange_strong(known, loaded.get()) ? *loaded.release() : *known;
}

int blas_int(Index value) {
  if (value > std::numeric_limits<int>::max()) {
    throw TooLarge("this needs a matrix dimension or work array of " + std::to_string(value) +
                   " numbers, more than LAPACK's 32-bit integers can count");
  }
  return static_cast<int>(value);
}

}  // namespace fastfit
