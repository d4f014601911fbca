#include "kernels/matmul.h"

#include <cstring>
#include <utility>

#include "base/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/operand_forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// A block of the result is held in registers: 6 x 4 vectors of 32, or 6 x 2 of 16.
constexpr int kBlockVectors = HWY_ARCH_X86 && kLanes < 16 ? 2 : 4;
constexpr int64_t kPanelWidth = kBlockVectors * kLanes;
// A block one vector wide needs 8 rows to hide the latency of its multiply-adds.
constexpr int kNarrowBlockRows = 8;
// The slice of a panel that stays in the first-level cache while all rows pass.
constexpr int64_t kSliceDepth = kLanes == 16 ? 128 : kMostSliceDepth;
// A packed panel streams from the second level fast enough for AVX-512, and a deeper slice rereads
// the result less. On Zen 5, 1,024 gained 2 to 7% over 128 on depths of 512 and 1,024.
constexpr int64_t kPackedSliceDepth = kLanes == 16 ? 1024 : kSliceDepth;

// A block prefetches one address for each step of depth, `stride` floats apart.
struct PrefetchWalk {
  const float* next;
  int64_t stride;
};

// Spreads the prefetching of two ranges evenly over the blocks of some work. At a line for each
// step it would outrun the memory and stall the arithmetic.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(Upcoming first, Upcoming second, int64_t rows, int64_t depth, int64_t panels = 1)
      : first_(first), second_(second), depth_(depth) {
    const int64_t steps = std::max<int64_t>(1, (rows / kRowMultiple * panels - 1) * depth);
    stride_ = std::min(kLineFloats, CeilDiv(first.size + second.size, steps));
  }

  // Falls back on `idle`, an address that is in cache anyway.
  PrefetchWalk Next(const float* idle) {
    Upcoming& range = first_.size > 0 ? first_ : second_;
    if (range.size <= 0) return {idle, 0};
    range.size -= stride_ * depth_;
    return {std::exchange(range.data, range.data + stride_ * depth_), stride_};
  }

 private:
  Upcoming first_, second_;
  int64_t depth_ = 0, stride_ = 0;
};

// The part of the caller's upcoming memory that falls to one of several equal pieces of work.
Upcoming ShareOf(Upcoming upcoming, int64_t piece, int64_t pieces) {
  const int64_t share = upcoming.size / pieces;
  return {upcoming.data + piece * share, share};
}

// Whole vectors of `right` are read, even past the product's last column.
template <typename Form, int kRows, int kVectors>
HWY_NOINLINE void MultiplyBlock(const Product& product, int64_t row, const float* right,
                                int64_t right_stride, PrefetchWalk walk) {
  const int64_t last_lanes = product.columns - (kVectors - 1) * kLanes;
  const int64_t result_stride = product.result_stride;
  float* const result = product.result + row * result_stride;
  Floats sums[kRows][kVectors];
  if (product.addend == nullptr) {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kFloat);
  } else {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int r = i / kVectors, v = i % kVectors;
      sums[r][v] = LoadSome(product.addend + (row + r) * product.addend_stride + v * kLanes,
                            v == kVectors - 1 ? last_lanes : kLanes);
    }
  }
  // A block that has just read its result fetches the next block's.
  const float* const wanted =
      result + (product.addend == product.result ? kRows * result_stride : 0);
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    __builtin_prefetch(wanted + i / kVectors * result_stride + i % kVectors * kLanes, 1, 2);
  }

  const int64_t left_stride = product.left.row_stride;
  const int64_t left_step = product.left.column_stride;
  const float* left = product.left.data + row * left_stride;
  // On Zen 3 this gained 8 to 10% on every shape of a layer. Constant strides added nothing, and
  // unrolling by hand made GCC spill.
#pragma GCC unroll 4
  for (int64_t remaining = product.depth; remaining > 0; --remaining) {
    Floats factors[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) factors[v] = Form::Factor(right, v);
    __builtin_prefetch(walk.next, 0, 2);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const Floats element = Splat(left[r * left_stride]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = Form::Add(sums[r][v], element, factors[v]);
    }
    left += left_step;
    right += right_stride;
    walk.next += walk.stride;
  }

#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const int r = i / kVectors, v = i % kVectors;
    StoreSome(sums[r][v], result + r * result_stride + v * kLanes,
              v == kVectors - 1 ? last_lanes : kLanes);
  }
}

template <typename Form, int kRows, int kVectors>
HWY_INLINE void MultiplyRows(const Product& product, int64_t row, const float* right,
                             int64_t right_stride, Lookahead& lookahead) {
  for (; row + kRows <= product.rows; row += kRows) {
    MultiplyBlock<Form, kRows, kVectors>(product, row, right, right_stride, lookahead.Next(right));
  }
  if constexpr (kRows > 1) {
    if (row < product.rows) {
      MultiplyRows<Form, kRows - 1, kVectors>(product, row, right, right_stride, lookahead);
    }
  }
}

template <typename Form, int kVectors = kBlockVectors>
void MultiplyPanelOf(const Product& product, const float* right, int64_t right_stride,
                     Lookahead& lookahead) {
  if constexpr (kVectors == 1) {
    MultiplyRows<Form, kNarrowBlockRows, 1>(product, 0, right, right_stride, lookahead);
  } else if (product.columns > (kVectors - 1) * kLanes) {
    MultiplyRows<Form, kRowMultiple, kVectors>(product, 0, right, right_stride, lookahead);
  } else {
    MultiplyPanelOf<Form, kVectors - 1>(product, right, right_stride, lookahead);
  }
}

// For a product at most one panel wide.
HWY_INLINE void MultiplyPanel(const Product& product, const float* right, int64_t right_stride,
                              Lookahead& lookahead) {
  VisitForm(product.operands, [&](auto form) HWY_ATTR {
    MultiplyPanelOf<decltype(form)>(product, right, right_stride, lookahead);
  });
}

// One row by kPanelsAtOnce whole panels, which start at `column`.
template <typename Form>
HWY_NOINLINE void MultiplyRow(const Product& product, int64_t column, const float* panels) {
  constexpr int kVectors = kPanelsAtOnce * kBlockVectors;
  constexpr int64_t kRowWords = kPanelWidth / Form::kElementsInWord;
  Floats sums[kVectors];
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) {
    sums[v] = product.addend != nullptr ? LoadSome(product.addend + column + v * kLanes)
                                        : hn::Zero(kFloat);
  }
  const int64_t panel_size = product.depth * kRowWords;
  for (int64_t step = 0; step < product.depth; ++step, panels += kRowWords) {
    const Floats element = Splat(product.left.data[step * product.left.column_stride]);
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = Form::Add(sums[v], element,
                          Form::Factor(panels + v / kBlockVectors * panel_size, v % kBlockVectors));
    }
  }
#pragma GCC unroll 16
  for (int v = 0; v < kVectors; ++v) StoreSome(sums[v], product.result + column + v * kLanes);
}

// The part of a product that one slice of one panel contributes.
HWY_INLINE Product SliceOf(const Product& product, int64_t step, int64_t column,
                           int64_t most_depth = kSliceDepth) {
  Product slice = product;
  slice.depth = std::min(most_depth, product.depth - step);
  slice.columns = std::min(kPanelWidth, product.columns - column);
  slice.left = product.left.From(0, step);
  slice.result += column;
  if (step > 0) {
    slice.addend = slice.result;
    slice.addend_stride = slice.result_stride;
  } else if (slice.addend != nullptr) {
    slice.addend += column;
  }
  return slice;
}

// Copies a transposed matrix into strips of kRowMultiple rows, each [depth, kRowMultiple], which a
// block reads in order. Read in place, 512 x 512 gradients ran at 50 GFLOP/s on Zen 2, not 76.
void PackStrips(MatrixView left, int64_t rows, int64_t depth, float* strips) {
  constexpr int64_t kStepsAtOnce = 8;
  const int64_t stride = left.column_stride;
  for (int64_t first = 0; first < depth; first += kStepsAtOnce) {
    const int64_t end = std::min(depth, first + kStepsAtOnce);
    for (int64_t row = 0; row < rows; row += kRowMultiple) {
      for (int64_t step = first; step < end; ++step) {
        const float* from = left.data + step * stride + row;
        float* to = strips + row * depth + step * kRowMultiple;
        __builtin_prefetch(from + kStepsAtOnce * stride, 0, 2);
        if (row + kRowMultiple <= rows) {
          std::memcpy(to, from, kRowMultiple * sizeof(float));
        } else {
          std::copy_n(from, rows - row, to);
        }
      }
    }
  }
}

// The part of a product that one slice of depth contributes to a band of its rows and columns.
void MultiplyBand(const Product& band, int64_t step, const float* strips, const float* packed) {
  for (int64_t column = 0; column < band.columns; column += kPanelWidth) {
    Product strip = SliceOf(band, step, column);
    const float* const panel = packed + column * strip.depth;
    const int64_t panel_size = kPanelWidth * strip.depth;
    Lookahead lookahead({panel + panel_size, panel_size}, {}, band.rows, strip.depth);
    for (int64_t row = 0; row < band.rows; row += kRowMultiple) {
      strip.rows = std::min(kRowMultiple, band.rows - row);
      strip.left = {strips + row * strip.depth, 1, kRowMultiple};
      MultiplyPanel(strip, panel, kPanelWidth, lookahead);
      strip.result += kRowMultiple * strip.result_stride;
      if (strip.addend != nullptr) strip.addend += kRowMultiple * strip.addend_stride;
    }
  }
}

}  // namespace

void Pack(MatrixView right, int64_t depth, int64_t columns, float* packed) {
  // A few rows are read from end to end before the next, which suits the prefetchers.
  const int64_t steps_at_once = right.column_stride == 1 ? 4 : depth;
  for (int64_t step = 0; step < depth; step += steps_at_once) {
    for (int64_t column = 0; column < columns; column += kPanelWidth) {
      CopyPadded(right.From(step, column), std::min(steps_at_once, depth - step),
                 std::min(kPanelWidth, columns - column),
                 packed + column * depth + step * kPanelWidth, kPanelWidth);
    }
  }
}

void UnpackColumn(const float* packed, Operands form, int64_t depth, int64_t column,
                  float* elements) {
  const int64_t words = AreNarrow(form) ? kPanelWidth / 2 : kPanelWidth,
                place = column % kPanelWidth;
  const float* const panel = packed + column / kPanelWidth * words * depth;
  if (!AreNarrow(form)) {
    for (int64_t step = 0; step < depth; ++step) elements[step] = panel[step * words + place];
    return;
  }
  VisitForm(form, [&](auto narrow) HWY_ATTR {
    HWY_ALIGN_MAX float lanes[kLanes];
    for (int64_t step = 0; step < depth; ++step) {
      StoreSome(narrow.Factor(panel + step * words, static_cast<int>(place / kLanes)), lanes);
      elements[step] = lanes[place % kLanes];
    }
  });
}

void MultiplyPacked(const Product& product, const float* packed_right) {
  const int64_t row_words = AreNarrow(product.operands) ? kPanelWidth / 2 : kPanelWidth;
  const int64_t panels = CeilDiv(product.columns, kPanelWidth);
  const float* const end = packed_right + panels * row_words * product.depth;
  const int64_t slices = panels * CeilDiv(product.depth, kPackedSliceDepth);
  constexpr int64_t kRowWidth = kPanelsAtOnce * kPanelWidth;
  int64_t column = 0;
  for (; product.rows == 1 && column + kRowWidth <= product.columns; column += kRowWidth) {
    VisitForm(product.operands, [&](auto form) HWY_ATTR {
      MultiplyRow<decltype(form)>(product, column, packed_right);
    });
    packed_right += kPanelsAtOnce * row_words * product.depth;
  }
  for (int64_t done = 0; column < product.columns; column += kPanelWidth) {
    for (int64_t step = 0; step < product.depth; step += kPackedSliceDepth) {
      const Product slice = SliceOf(product, step, column, kPackedSliceDepth);
      const float* const next = packed_right + slice.depth * row_words;
      Lookahead lookahead({next, std::min(end - next, next - packed_right)},
                          ShareOf(product.upcoming, done++, slices), slice.rows, slice.depth);
      MultiplyPanel(slice, packed_right, row_words, lookahead);
      packed_right = next;
    }
  }
}

void Multiply(const Product& product, MatrixView right) {
  // A thin last slice would reread the whole result for little arithmetic.
  constexpr int64_t kDeepestSlice = kSliceDepth + kSliceDepth / 8;
  const int64_t slice_depth = product.depth <= kDeepestSlice ? kDeepestSlice : kSliceDepth;
  HWY_ALIGN_MAX float panel[kDeepestSlice * kPanelWidth];
  const MatrixView left = product.left;
  // A product of no depth still has to write its addend.
  for (int64_t step = 0; step == 0 || step < product.depth; step += slice_depth) {
    // The next slices of the operands, where they are contiguous; after the last, the caller's.
    const int64_t next = step + slice_depth, ahead = std::min(slice_depth, product.depth - next);
    Upcoming first = product.upcoming, second;
    if (ahead > 0) {
      first = {left.From(0, next).data,
               left.column_stride == product.rows ? ahead * product.rows : 0};
      second = {right.From(next, 0).data,
                right.row_stride == product.columns ? ahead * product.columns : 0};
    }
    Lookahead lookahead(first, second, product.rows, std::min(slice_depth, product.depth - step),
                        CeilDiv(product.columns, kPanelWidth));
    for (int64_t column = 0; column < product.columns; column += kPanelWidth) {
      const Product slice = SliceOf(product, step, column, slice_depth);
      CopyPadded(right.From(step, column), slice.depth, slice.columns, panel, kPanelWidth);
      MultiplyPanel(slice, panel, kPanelWidth, lookahead);
    }
  }
}

void MultiplyBlocked(const Product& product, MatrixView right, float* scratch) {
  if (product.depth == 0 || product.rows == 0 || product.left.row_stride != 1)
    return HWY_NAMESPACE::Multiply(product, right);
  const int64_t band_rows =
      RoundUp(CeilDiv(product.rows, CeilDiv(product.rows, kBandRows)), kRowMultiple);
  float* const packed = scratch + kBandRows * kSliceDepth;
  for (int64_t column = 0; column < product.columns; column += kBandColumns) {
    const int64_t columns = std::min(kBandColumns, product.columns - column);
    for (int64_t step = 0; step < product.depth; step += kSliceDepth) {
      const int64_t depth = std::min(kSliceDepth, product.depth - step);
      HWY_NAMESPACE::Pack(right.From(step, column), depth, columns, packed);
      for (int64_t row = 0; row < product.rows; row += band_rows) {
        Product band = product;
        band.rows = std::min(band_rows, product.rows - row);
        band.columns = columns;
        band.result += row * band.result_stride + column;
        if (band.addend != nullptr) band.addend += row * band.addend_stride + column;
        PackStrips(product.left.From(row, step), band.rows, depth, scratch);
        MultiplyBand(band, step, scratch, packed);
      }
    }
  }
}

void CopyMatrix(MatrixView from, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  CopyPadded(from, rows, columns, to, to_stride);
}

void MultiplyInPlace(const Product& product, const float* right, int64_t right_stride) {
  if (product.columns % kLanes != 0)
    return HWY_NAMESPACE::Multiply(product, {right, right_stride, 1});
  Lookahead none;
  if (product.columns <= kPanelWidth && product.depth <= kSliceDepth) {
    return MultiplyPanel(product, right, right_stride, none);
  }
  for (int64_t column = 0; column < product.columns; column += kPanelWidth) {
    for (int64_t step = 0; step == 0 || step < product.depth; step += kSliceDepth) {
      MultiplyPanel(SliceOf(product, step, column), right + step * right_stride + column,
                    right_stride, none);
    }
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Pack);
HWY_EXPORT(UnpackColumn);
HWY_EXPORT(MultiplyPacked);
HWY_EXPORT(Multiply);
HWY_EXPORT(MultiplyBlocked);
HWY_EXPORT(CopyMatrix);
HWY_EXPORT(MultiplyInPlace);

int64_t PackedSize(int64_t depth, int64_t columns) {
  return depth * RoundUp(columns, kColumnMultiple);
}

void Pack(MatrixView right, int64_t depth, int64_t columns, float* packed) {
  HWY_DYNAMIC_DISPATCH(Pack)(right, depth, columns, packed);
}

void UnpackColumn(const float* packed, Operands form, int64_t depth, int64_t column,
                  float* elements) {
  HWY_DYNAMIC_DISPATCH(UnpackColumn)(packed, form, depth, column, elements);
}

void MultiplyPacked(const Product& product, const float* packed_right) {
  HWY_DYNAMIC_DISPATCH(MultiplyPacked)(product, packed_right);
}

void Multiply(const Product& product, MatrixView right) {
  HWY_DYNAMIC_DISPATCH(Multiply)(product, right);
}

void MultiplyBlocked(const Product& product, MatrixView right, float* scratch) {
  HWY_DYNAMIC_DISPATCH(MultiplyBlocked)(product, right, scratch);
}

void CopyMatrix(MatrixView from, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  HWY_DYNAMIC_DISPATCH(CopyMatrix)(from, rows, columns, to, to_stride);
}

void MultiplyInPlace(const Product& product, const float* right, int64_t right_stride) {
  HWY_DYNAMIC_DISPATCH(MultiplyInPlace)(product, right, right_stride);
}

}  // namespace pentad::kernels
#endif
