#pragma once

#include <bit>
#include <cstdint>

// The two 16-bit floats. Widening is exact; narrowing rounds to nearest, ties to even, and gives an
// infinity where the value is too large. A NaN stays a NaN.
namespace pentad::checkpoint {

constexpr float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

constexpr uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7fffffff) > 0x7f800000) return static_cast<uint16_t>(bits >> 16 | 0x40);
  return static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

constexpr float FromF16(uint16_t bits) {
  const uint32_t exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  const uint32_t wide_exponent = exponent == 0x1f ? 0xff : exponent + (127 - 15);
  const float magnitude = exponent == 0
                              ? static_cast<float>(fraction) * 0x1p-24F
                              : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return std::bit_cast<float>((bits & 0x8000U) << 16 | std::bit_cast<uint32_t>(magnitude));
}

constexpr uint16_t ToF16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7fffffff;
  uint32_t half = 0;
  if (magnitude > 0x7f800000) {
    half = 0x7e00;
  } else if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) {
    half = 0x7c00;
  } else if (magnitude >= std::bit_cast<uint32_t>(0x1p-14F)) {
    half = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  } else {
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
           std::bit_cast<uint32_t>(0.5F);
  }
  return static_cast<uint16_t>(sign | half);
}

}  // namespace pentad::checkpoint
