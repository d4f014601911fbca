#include "kernels/top_k.h"

#include <array>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/top_k.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// So few are kept sorted, by insertion. More are found by a threshold, and sorted once at the end.
// A row that comes in parts needs several thresholds, so there they pay only for more.
constexpr int64_t kMostInserted = 16, kMostInsertedByParts = 64;

// Puts an element at `place` or, if it is larger than those before, further up.
HWY_INLINE void InsertRanked(float x, int64_t index, int64_t place, float* values,
                             int32_t* indices) {
  for (; place > 0 && values[place - 1] < x; --place) {
    values[place] = values[place - 1];
    indices[place] = indices[place - 1];
  }
  values[place] = x;
  indices[place] = static_cast<int32_t>(index);
}

constexpr int64_t kBitsInWord = 64;

// A bit for each of at most 64 elements.
HWY_INLINE uint64_t BitsOfAtLeast(const float* x, int64_t size, float least) {
  uint64_t all = 0;
  ForVectors(size, [&](int64_t i, int64_t n) HWY_ATTR {
    std::array<uint8_t, sizeof all> bits{};
    hn::StoreMaskBits(kFloat, hn::Ge(FirstOr(LoadSome(x + i, n), n, NAN), Splat(least)),
                      bits.data());
    all |= std::bit_cast<uint64_t>(bits) << i;
  });
  return all;
}

void InsertLargest(const float* x, int64_t size, int64_t first_index, const Ranked& best) {
  float* const values = best.values;
  const int64_t last = best.count - 1;
  for (int64_t start = 0; start < size; start += kBitsInWord) {
    uint64_t bits = BitsOfAtLeast(x + start, std::min(kBitsInWord, size - start), values[last]);
    for (; bits != 0; bits &= bits - 1) {
      const int64_t index = start + std::countr_zero(bits);
      if (x[index] > values[last])
        InsertRanked(x[index], first_index + index, last, values, best.indices);
    }
  }
}

// Whole numbers in the order of the floats. Adding zero joins the two zeros.
HWY_INLINE uint32_t OrderOf(float x) {
  const auto bits = std::bit_cast<uint32_t>(x + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

HWY_INLINE float FloatAt(uint32_t order) {
  return std::bit_cast<float>(order >> 31 != 0 ? order & ~(1U << 31) : ~order);
}

// The least and the largest.
std::pair<float, float> RangeOf(const float* x, int64_t size) {
  Floats least = Splat(INFINITY), largest = Splat(-INFINITY);
  ForVectors(size, [&](int64_t i, int64_t n) HWY_ATTR {
    least = hn::Min(least, FirstOr(LoadSome(x + i, n), n, INFINITY));
    largest = hn::Max(largest, FirstOr(LoadSome(x + i, n), n, -INFINITY));
  });
  return {-MaxOf(hn::Neg(least)), MaxOf(largest)};
}

int64_t CountAbove(const float* x, int64_t size, float threshold) {
  // A true lane is -1. Two sums hide the latency of adding.
  Ints first = hn::Zero(kInt), second = first;
  const auto above = [&](Floats next) HWY_ATTR {
    return hn::BitCast(kInt, hn::VecFromMask(kFloat, hn::Gt(next, Splat(threshold))));
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= size; i += 2 * kLanes) {
    first = hn::Sub(first, above(LoadSome(x + i)));
    second = hn::Sub(second, above(LoadSome(x + i + kLanes)));
  }
  for (; i < size; i += kLanes) {
    first = hn::Sub(first, above(FirstOr(LoadSome(x + i, size - i), size - i, -INFINITY)));
  }
  return hn::GetLane(hn::SumOfLanes(kInt, hn::Add(first, second)));
}

// The largest elements are those above `value`, and the first `ties` of those that equal it.
struct Threshold {
  float value;
  int64_t ties = 0;
};

// By bisection: of the values, which is quick for logits, and then of their bits, which must end.
Threshold ThresholdFor(const float* x, int64_t size, int64_t count) {
  constexpr int kStepsByValue = 16;
  const auto [least, largest] = RangeOf(x, size);
  uint32_t low = OrderOf(least), high = OrderOf(largest);
  for (int step = 0; low < high; ++step) {
    uint32_t middle = OrderOf((FloatAt(low) + FloatAt(high)) / 2);
    if (step >= kStepsByValue || middle <= low || middle >= high) middle = low + (high - low) / 2;
    const int64_t above = CountAbove(x, size, FloatAt(middle));
    if (above == count) return {FloatAt(middle)};
    above > count ? low = middle + 1 : high = middle;
  }
  return {FloatAt(high), count - CountAbove(x, size, FloatAt(high))};
}

// Appends the elements that pass to `kept`, in their order, each with index_of(its place). `kept`
// may be where they are. Highway's Compress took ten times as long with AVX2 and GCC 12.
template <typename IndexOf>
HWY_INLINE void AppendPassing(const float* x, int64_t size, const IndexOf& index_of,
                              Threshold threshold, Ranked& kept) {
  for (int64_t start = 0; start < size; start += kBitsInWord) {
    uint64_t bits = BitsOfAtLeast(x + start, std::min(kBitsInWord, size - start), threshold.value);
    for (; bits != 0; bits &= bits - 1) {
      const int64_t place = start + std::countr_zero(bits);
      if (x[place] == threshold.value && threshold.ties-- <= 0) continue;
      kept.values[kept.count] = x[place];
      kept.indices[kept.count++] = static_cast<int32_t>(index_of(place));
    }
  }
}

// An empty list with room for `most`.
HWY_INLINE Ranked ListIn(float* scratch, int64_t most) {
  return {.values = scratch, .indices = reinterpret_cast<int32_t*>(scratch + most), .count = 0};
}

HWY_INLINE void CopyPlaces(int64_t begin, int64_t end, const Ranked& from, const Ranked& to) {
  std::copy(from.values + begin, from.values + end, to.values + begin);
  std::copy(from.indices + begin, from.indices + end, to.indices + begin);
}

// A radix sort, which keeps equal elements in their order and has no branch to mispredict.
void SortBestFirst(const Ranked& unsorted, const Ranked& best, float* scratch) {
  constexpr int kDigits = 4;
  const int64_t count = best.count;
  auto* const keys = reinterpret_cast<uint32_t*>(scratch);
  uint32_t *from = keys + count, *to = from + count;
  std::array<std::array<uint32_t, kDigits>, 256> places{};
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t key = keys[i] = ~OrderOf(unsorted.values[i]);
    for (int digit = 0; digit < kDigits; ++digit) ++places[key >> 8 * digit & 0xff][digit];
  }
  std::array<uint32_t, kDigits> before{};
  for (auto& counts : places) {
    for (int digit = 0; digit < kDigits; ++digit)
      before[digit] += std::exchange(counts[digit], before[digit]);
  }
  std::iota(from, from + count, 0);
  for (int digit = 0; digit < kDigits; ++digit, std::swap(from, to)) {
    for (int64_t i = 0; i < count; ++i)
      to[places[keys[from[i]] >> 8 * digit & 0xff][digit]++] = from[i];
  }
  for (int64_t i = 0; i < count; ++i) {
    best.values[i] = unsorted.values[from[i]];
    best.indices[i] = unsorted.indices[from[i]];
  }
}

}  // namespace

void KeepLargest(const float* x, int64_t size, int64_t first_index, const Ranked& best,
                 float* scratch) {
  if (best.count <= kMostInsertedByParts) return InsertLargest(x, size, first_index, best);
  // Newcomers wait in the places after the best, which are chosen again only when those are full.
  const int64_t places = KeptPlaces(best.count);
  const int64_t taken = std::partition_point(best.values + best.count, best.values + places,
                                             [](float value) { return value > -INFINITY; }) -
                        best.values;
  Ranked pool = ListIn(scratch, places + size);
  pool.count = taken;
  const auto new_index = [&](int64_t place) { return first_index + place; };
  AppendPassing(x, size, new_index, {RangeOf(best.values, best.count).first}, pool);
  if (pool.count <= places) return CopyPlaces(taken, pool.count, pool, best);

  CopyPlaces(0, taken, best, pool);
  const int64_t pooled = std::exchange(pool.count, 0);
  const auto index_of = [&](int64_t place) { return pool.indices[place]; };
  AppendPassing(pool.values, pooled, index_of, ThresholdFor(pool.values, pooled, best.count), pool);
  CopyPlaces(0, best.count, pool, best);
  std::fill(best.values + best.count, best.values + places, -INFINITY);
}

void TopK(const float* x, int64_t size, const Ranked& best, float* scratch) {
  if (best.count > kMostInserted) {
    Ranked kept = ListIn(scratch, size);
    AppendPassing(x, size, std::identity(), ThresholdFor(x, size, best.count), kept);
    // Only a NaN upsets the count, and insertion copes with it.
    if (kept.count == best.count) return SortBestFirst(kept, best, scratch + 2 * size);
  }
  for (int64_t i = 0; i < best.count; ++i) InsertRanked(x[i], i, i, best.values, best.indices);
  InsertLargest(x + best.count, size - best.count, best.count, best);
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(TopK);
HWY_EXPORT(KeepLargest);

int64_t KeptPlaces(int64_t count) {
  return count <= HWY_NAMESPACE::kMostInsertedByParts ? count : 2 * count;
}

int64_t TopKScratchSize(int64_t size, int64_t count) {
  return count <= HWY_NAMESPACE::kMostInserted ? 0 : 2 * size + 4 * count;
}

void TopK(const float* x, int64_t size, const Ranked& best, float* scratch) {
  HWY_DYNAMIC_DISPATCH(TopK)(x, size, best, scratch);
}

void KeepLargest(const float* x, int64_t size, int64_t first_index, const Ranked& best,
                 float* scratch) {
  HWY_DYNAMIC_DISPATCH(KeepLargest)(x, size, first_index, best, scratch);
}

}  // namespace pentad::kernels
#endif
