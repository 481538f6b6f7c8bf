// A scalar of about 32 digits, for the short sums that join the compensated kernel's results.
#pragma once

#include <cmath>

namespace fastfit {

struct DoubleDouble {
  double high = 0;
  double low = 0;

  void add(double value) {
    const double total = high + value;
    const double part = total - high;
    low += (high - (total - part)) + (value - part);
    high = total;
  }

  void add_product(double a, double b) {
    const double product = a * b;
    add(product);
    low += std::fma(a, b, -product);
  }

  void merge(const DoubleDouble& other) {
    add(other.high);
    low += other.low;
  }

  double value() const { return high + low; }
};

}  // namespace fastfit
