// Helpers for kernels. Highway includes this file once for each instruction set.
#if defined(PENTAD_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_KERNELS_SIMD_INL_H
#undef PENTAD_KERNELS_SIMD_INL_H
#else
#define PENTAD_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/random.h"
#include "kernels/matmul.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using BitsTag = hn::RebindToUnsigned<FloatTag>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Bits = hn::Vec<BitsTag>;
using Ints = hn::Vec<IntTag>;
inline constexpr FloatTag kFloat;
inline constexpr BitsTag kBits;
inline constexpr IntTag kInt;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloat);
inline constexpr int64_t kLineFloats = 16;  // In a line of the cache.

HWY_INLINE Floats Splat(float x) { return hn::Set(kFloat, x); }
HWY_INLINE float SumOf(Floats x) { return hn::GetLane(hn::SumOfLanes(kFloat, x)); }
HWY_INLINE float MaxOf(Floats x) { return hn::GetLane(hn::MaxOfLanes(kFloat, x)); }

// Loads `count` elements and zeros, touching no memory beyond them.
template <typename T>
HWY_INLINE hn::Vec<hn::Rebind<T, FloatTag>> LoadSome(const T* from, int64_t count = kLanes) {
  const hn::Rebind<T, FloatTag> tag;
  if (count >= kLanes) return hn::LoadU(tag, from);
#if HWY_MEM_OPS_MIGHT_FAULT
  T padded[kLanes] = {};
  std::copy_n(from, count, padded);
  return hn::LoadU(tag, padded);
#else
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#endif
}

HWY_INLINE void StoreSome(Floats x, float* to, int64_t count = kLanes) {
  if (count >= kLanes) return hn::StoreU(x, kFloat, to);
#if HWY_MEM_OPS_MIGHT_FAULT
  float padded[kLanes];
  hn::StoreU(x, kFloat, padded);
  std::copy_n(padded, count, to);
#else
  hn::BlendedStore(x, hn::FirstN(kFloat, count), kFloat, to);
#endif
}

// Replaces the lanes from `count` on.
HWY_INLINE Floats FirstOr(Floats x, int64_t count, float rest) {
  return count >= kLanes ? x : hn::IfThenElse(hn::FirstN(kFloat, count), x, Splat(rest));
}

// Calls body(offset, count) over [0, size). Whole vectors get a constant count, so the checks in
// LoadSome and StoreSome vanish from the main loop.
template <typename Body>
HWY_INLINE HWY_FLATTEN void ForVectors(int64_t size, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= size; offset += kLanes) body(offset, kLanes);
  if (offset < size) body(offset, size - offset);
}

// For x below 88. Within 3e-7 relative; exactly 0 from -88 down. It compares instead of
// clamping because Min and Max lose a NaN on some instruction sets.
HWY_INLINE Floats BoundedExp(Floats x) {
  // Adding this leaves round(x / ln 2) plus the exponent bias in the low bits.
  const Floats shifter = Splat(0x1.8p23F + 127);
  const Floats shifted = hn::MulAdd(x, Splat(1.44269504F), shifter);
  const Floats twos = hn::Sub(shifted, shifter);
  Floats rest = hn::NegMulAdd(twos, Splat(0.693359375F), x);
  rest = hn::MulAdd(twos, Splat(2.12194440e-4F), rest);
  Floats series = Splat(1.0F / 720);
  series = hn::MulAdd(series, rest, Splat(1.0F / 120));
  series = hn::MulAdd(series, rest, Splat(1.0F / 24));
  series = hn::MulAdd(series, rest, Splat(1.0F / 6));
  series = hn::MulAdd(series, rest, Splat(0.5F));
  series = hn::MulAdd(series, rest, Splat(1.0F));
  series = hn::MulAdd(series, rest, Splat(1.0F));
  const Floats power = hn::BitCast(kFloat, hn::ShiftLeft<23>(hn::BitCast(kBits, shifted)));
  return hn::IfThenZeroElse(hn::Lt(x, Splat(-88.0F)), hn::Mul(series, power));
}

// Infinite from 88.4 up.
HWY_INLINE Floats ExpOf(Floats x) {
  return hn::IfThenElse(hn::Gt(x, Splat(88.4F)), Splat(INFINITY), BoundedExp(x));
}

// Near 0 the exponential would lose the digits that count, so a series serves there.
HWY_INLINE Floats TanhOf(Floats x) {
  const Floats square = hn::Mul(x, x);
  Floats series = Splat(62.0F / 2835);
  for (const float term : {-17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F})
    series = hn::MulAdd(series, square, Splat(term));
  const Floats fall = BoundedExp(hn::Mul(hn::Abs(x), Splat(-2)));
  const Floats far = hn::Div(hn::Sub(Splat(1), fall), hn::Add(Splat(1), fall));
  return hn::IfThenElse(hn::Lt(square, Splat(1.0F / 16)), hn::Mul(x, series),
                        hn::CopySignToAbs(far, x));
}

HWY_INLINE Floats SoftCapOf(Floats x, float cap) {
  return hn::Mul(TanhOf(hn::Div(x, Splat(cap))), Splat(cap));
}

// The slope of SoftCapOf where its result is `capped`.
HWY_INLINE Floats SoftCapSlope(Floats capped, float cap) {
  const Floats share = hn::Mul(capped, Splat(1 / cap));
  return hn::NegMulAdd(share, share, Splat(1));
}

HWY_INLINE Bits MixBitsOf(Bits x) {
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(kBits, kMixMultiplier1));
  x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(kBits, kMixMultiplier2));
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

HWY_INLINE Bits FoldInto(Bits keys, uint32_t counter) {
  return MixBitsOf(hn::Add(keys, hn::Set(kBits, (counter + 1) * kCounterStride)));
}

HWY_INLINE Floats ZeroWhereBelow(Bits bits, uint32_t threshold, Floats x) {
  return hn::IfThenZeroElse(hn::RebindMask(kFloat, hn::Lt(bits, hn::Set(kBits, threshold))), x);
}

// Writes to[column][row] = from[row][column]. Each row of `to` is padded with zeros to whole
// vectors.
HWY_INLINE void TransposePadded(const float* from, int64_t from_stride, int64_t rows,
                                int64_t columns, float* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; row += kLanes) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      Floats square[kLanes];
#pragma GCC unroll 16
      for (int64_t i = 0; i < kLanes; ++i) {
        square[i] = row + i < rows
                        ? LoadSome(from + (row + i) * from_stride + column, columns - column)
                        : hn::Zero(kFloat);
      }
#if HWY_TARGET != HWY_SCALAR
      // Separating even from odd elements log2(lanes) times transposes a square.
#pragma GCC unroll 4
      for (int64_t round = 1; round < kLanes; round *= 2) {
        Floats next[kLanes];
#pragma GCC unroll 8
        for (int64_t i = 0; i < kLanes / 2; ++i) {
          next[i] = hn::ConcatEven(kFloat, square[2 * i + 1], square[2 * i]);
          next[i + kLanes / 2] = hn::ConcatOdd(kFloat, square[2 * i + 1], square[2 * i]);
        }
#pragma GCC unroll 16
        for (int64_t i = 0; i < kLanes; ++i) square[i] = next[i];
      }
#endif
#pragma GCC unroll 16
      for (int64_t i = 0; i < kLanes; ++i) {
        if (column + i < columns) StoreSome(square[i], to + (column + i) * to_stride + row);
      }
    }
  }
}

// Copies a matrix that is stored either way round into rows, each padded to whole vectors.
HWY_INLINE void CopyPadded(MatrixView from, int64_t rows, int64_t columns, float* to,
                           int64_t to_stride) {
  if (from.column_stride != 1) {
    return TransposePadded(from.data, from.column_stride, columns, rows, to, to_stride);
  }
  for (int64_t row = 0; row < rows; ++row, to += to_stride) {
    const float* source = from.data + row * from.row_stride;
    ForVectors(columns,
               [&](int64_t i, int64_t n) HWY_ATTR { StoreSome(LoadSome(source + i, n), to + i); });
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
