#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace pentad {

enum class DType { kF32, kF64, kI32, kU32 };

constexpr size_t SizeOf(DType dtype) { return dtype == DType::kF64 ? 8 : 4; }

constexpr bool IsFloat(DType dtype) { return dtype == DType::kF32 || dtype == DType::kF64; }

constexpr std::string_view NameOf(DType dtype) {
  constexpr std::string_view kNames[] = {"f32", "f64", "i32", "u32"};
  return kNames[static_cast<int>(dtype)];
}

template <typename T>
constexpr DType DTypeOf() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::kF32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kF64;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return DType::kI32;
  } else {
    static_assert(std::is_same_v<T, uint32_t>);
    return DType::kU32;
  }
}

// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <typename Visitor>
auto VisitDType(DType dtype, const Visitor& visitor) {
  if (dtype == DType::kF32) return visitor(float{});
  if (dtype == DType::kF64) return visitor(double{});
  if (dtype == DType::kI32) return visitor(int32_t{});
  return visitor(uint32_t{});
}

}  // namespace pentad
