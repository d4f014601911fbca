#include "kernels/bf16_matmul.h"

#include "kernels/elementwise.h"
#include "kernels/large_matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bf16_matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/operand_forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// To the nearest, and to even on a tie. The result is in the high half.
HWY_INLINE Floats RoundedToBf16(Floats x) {
  const Bits bits = hn::BitCast(kBits, x);
  const Bits odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kBits, 1));
  const Floats rounded = hn::BitCast(kFloat, hn::Add(hn::Add(bits, odd), hn::Set(kBits, 0x7FFF)));
  // Rounding could carry a NaN over into a zero.
  return hn::IfThenElse(hn::Eq(x, x), rounded, Splat(NAN));
}

struct PortableRounding {
  HWY_INLINE Floats Words(Floats low, Floats high) const {
    return WordsOfHalves(RoundedToBf16(low), RoundedToBf16(high));
  }
};

// What to use where HasBf16DotProduct(). It takes 2 instructions in place of 15.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct NativeRounding {
  HWY_INLINE Floats Words(Floats low, Floats high) const {
    asm("vcvtne2ps2bf16 %0, %1, %0\n\tvpermw %0, %2, %0"
        : "+&v"(low.raw)
        : "v"(high.raw), "v"(interleaving.raw));
    return low;
  }

  // Word i takes the halves i and 16 + i.
  Bits interleaving = hn::Or(hn::Iota(kBits, 0), hn::ShiftLeft<16>(hn::Iota(kBits, kLanes)));
};
#else
using NativeRounding = PortableRounding;
#endif

template <typename Rounding>
MatrixView PairUpBy(MatrixView left, int64_t rows, int64_t depth, float* words) {
  const Rounding rounding{};
  // `high` may be the shorter.
  const auto pair_runs = [&](const float* low, int64_t size, const float* high, int64_t high_size,
                             float* to) HWY_ATTR {
    ForVectors(high_size, [&](int64_t i, int64_t n) HWY_ATTR {
      StoreSome(rounding.Words(LoadSome(low + i, n), LoadSome(high + i, n)), to + i, n);
    });
    ForVectors(size - high_size, [&](int64_t i, int64_t n) HWY_ATTR {
      StoreSome(rounding.Words(LoadSome(low + high_size + i, n), hn::Zero(kFloat)),
                to + high_size + i, n);
    });
  };
  const int64_t pairs = PairCount(depth);
  if (left.column_stride == 1) {
    for (int64_t row = 0; row < rows; ++row) {
      const float* const from = left.From(row, 0).data;
      pair_runs(from, pairs, from + pairs, depth - pairs, words + row * pairs);
    }
    return {words, pairs, 1};
  }
  for (int64_t pair = 0; pair < pairs; ++pair) {
    pair_runs(left.From(0, pair).data, rows, left.From(0, pair + pairs).data,
              pair + pairs < depth ? rows : 0, words + pair * rows);
  }
  return {words, 1, rows};
}

}  // namespace

MatrixView PairUp(MatrixView left, int64_t rows, int64_t depth, float* words) {
  if (HasBf16DotProduct()) return PairUpBy<NativeRounding>(left, rows, depth, words);
  return PairUpBy<PortableRounding>(left, rows, depth, words);
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(PairUp);

namespace {

// oneDNN compiles each shape, so its operands are padded with zeros to a few sizes.
constexpr int64_t kLibraryRows = 48, kLibraryWords = 32;
static_assert(kBf16Rows % kLibraryRows == 0 && kBf16Rows <= PairCount(kBf16Depth));

int64_t LibraryWords(int64_t depth) { return RoundUp(PairCount(depth), kLibraryWords); }

// Each row's words follow one another.
void LayOutForLibrary(MatrixView from, int64_t rows, int64_t padded_rows, int64_t depth,
                      float* words, float* scratch) {
  std::fill_n(words, padded_rows * LibraryWords(depth), 0.0F);
  CopyMatrix(PairUp(from, rows, depth, scratch), rows, PairCount(depth), words,
             LibraryWords(depth));
}

void MultiplyBandByLibrary(const Product& band, const float* right_words, float* left_words,
                           float* sums) {
  const int64_t rows = RoundUp(band.rows, kLibraryRows),
                columns = RoundUp(band.columns, kColumnMultiple);
  LayOutForLibrary(band.left, band.rows, rows, band.depth, left_words, sums);
  MultiplyWordsByOneDnn(rows, LibraryWords(band.depth), columns, left_words, right_words, sums);
  for (int64_t row = 0; row < band.rows; ++row, sums += columns) {
    float* const result = band.result + row * band.result_stride;
    if (band.addend == nullptr) {
      std::copy_n(sums, band.columns, result);
    } else {
      Combine(Arithmetic::kAdd, sums, band.addend + row * band.addend_stride, band.columns, result);
    }
  }
}

}  // namespace

MatrixView PairUp(MatrixView left, int64_t rows, int64_t depth, float* words) {
  return HWY_DYNAMIC_DISPATCH(PairUp)(left, rows, depth, words);
}

Product InPairs(Product product, float* words) {
  product.left = PairUp(product.left, product.rows, product.depth, words);
  product.depth = PairCount(product.depth);
  product.operands = Operands::kBf16Pairs;
  return product;
}

void PackInPairs(MatrixView right, int64_t depth, int64_t columns, float* packed, float* scratch) {
  Pack(PairUp(right.Transposed(), columns, depth, scratch).Transposed(), PairCount(depth), columns,
       packed);
}

void MultiplyInBf16(const Product& product, MatrixView right, float* scratch) {
  if (product.depth == 0) return Multiply(product, right);
  float *const packed = scratch, *const spare = packed + kBf16Columns * PairCount(kBf16Depth),
               *const left_words = spare + kBf16Columns * PairCount(kBf16Depth);
  const bool by_library = PrefersOneDnnInBf16();
  // Slices of one size, since a thin one would reread the whole result for little arithmetic.
  const int64_t slice_depth =
      RoundUp(CeilDiv(product.depth, CeilDiv(product.depth, kBf16Depth)), 2);
  for (int64_t column = 0; column < product.columns; column += kBf16Columns) {
    for (int64_t step = 0; step < product.depth; step += slice_depth) {
      Product band = product;
      band.columns = std::min(kBf16Columns, product.columns - column);
      band.depth = std::min(slice_depth, product.depth - step);
      by_library
          ? LayOutForLibrary(right.From(step, column).Transposed(), band.columns,
                             RoundUp(band.columns, kColumnMultiple), band.depth, packed, spare)
          : PackInPairs(right.From(step, column), band.depth, band.columns, packed, spare);
      for (int64_t row = 0; row < product.rows; row += kBf16Rows) {
        band.rows = std::min(kBf16Rows, product.rows - row);
        band.left = product.left.From(row, step);
        band.result = product.result + row * product.result_stride + column;
        if (step > 0) {
          band.addend = band.result;
          band.addend_stride = band.result_stride;
        } else if (product.addend != nullptr) {
          band.addend = product.addend + row * product.addend_stride + column;
        }
        by_library ? MultiplyBandByLibrary(band, packed, left_words, spare)
                   : MultiplyPacked(InPairs(band, left_words), packed);
      }
    }
  }
}

}  // namespace pentad::kernels
#endif
