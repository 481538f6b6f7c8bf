// Reads numbers of any type and stride. The loops are simple enough for the compiler to vectorise.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

template <class T, class Visit>
FASTFIT_INLINE void for_each_value_as(Values values, Index count, const Visit& visit) {
  const char* data = values.data;
  if (values.stride == sizeof(T)) {
    for (Index i = 0; i < count; ++i) visit(i, load_as<T>(data + i * sizeof(T)));
  } else {
    for (Index i = 0; i < count; ++i) visit(i, load_as<T>(data + i * values.stride));
  }
}

template <class Visit>
FASTFIT_INLINE void for_each_value(Values values, Index count, const Visit& visit) {
  switch (values.type) {
    case Type::f64:
      return for_each_value_as<double>(values, count, visit);
    case Type::f32:
      return for_each_value_as<float>(values, count, visit);
    case Type::i64:
      return for_each_value_as<std::int64_t>(values, count, visit);
    case Type::i32:
      return for_each_value_as<std::int32_t>(values, count, visit);
    case Type::i16:
      return for_each_value_as<std::int16_t>(values, count, visit);
    case Type::i8:
      return for_each_value_as<std::int8_t>(values, count, visit);
    case Type::u64:
      return for_each_value_as<std::uint64_t>(values, count, visit);
    case Type::u32:
      return for_each_value_as<std::uint32_t>(values, count, visit);
    case Type::u16:
      return for_each_value_as<std::uint16_t>(values, count, visit);
    case Type::u8:
      return for_each_value_as<std::uint8_t>(values, count, visit);
  }
}

inline void to_doubles(Values values, Index count, double* out) {
  for_each_value(values, count,
                 [out](Index i, auto value) { out[i] = static_cast<double>(value); });
}

// Calls use(i, a key in the values' order). Returns false if one is NaN.
template <class Use>
FASTFIT_INLINE bool for_each_key(Values values, Index count, const Use& use) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  constexpr std::uint64_t kInfinity = std::uint64_t{0x7FF} << 52;
  std::uint64_t beyond_infinity = 0;
  for_each_value(values, count, [&beyond_infinity, use](Index i, auto value) {
    if constexpr (std::is_floating_point_v<decltype(value)>) {
      const auto bits = __builtin_bit_cast(std::uint64_t, static_cast<double>(value));
      const std::uint64_t magnitude = bits & ~kSign;
      const std::uint64_t negative = 0 - (bits >> 63);
      beyond_infinity |= kInfinity - magnitude;
      use(i, kSign + ((magnitude ^ negative) - negative));
    } else if constexpr (std::is_same_v<decltype(value), std::uint64_t>) {
      use(i, value);
    } else {
      use(i, kSign + static_cast<std::uint64_t>(value));
    }
  });
  return (beyond_infinity & kSign) == 0;
}

inline bool to_keys(Values values, Index count, std::uint64_t* out) {
  return for_each_key(values, count, [out](Index i, std::uint64_t key) { out[i] = key; });
}

inline void square_roots(const double* values, Index count, double* out) {
  for (Index i = 0; i < count; ++i) out[i] = __builtin_sqrt(values[i]);
}

}  // namespace
}  // namespace fastfit
