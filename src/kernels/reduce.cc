#include "kernels/reduce.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// Sums term(offset, count) in four chains, to hide the latency of the additions.
template <typename Term>
HWY_INLINE float SumTerms(int64_t size, const Term& term) {
  Floats a = hn::Zero(kFloat), b = a, c = a, d = a;
  int64_t i = 0;
  for (; i + 4 * kLanes <= size; i += 4 * kLanes) {
    a = hn::Add(a, term(i, kLanes));
    b = hn::Add(b, term(i + kLanes, kLanes));
    c = hn::Add(c, term(i + 2 * kLanes, kLanes));
    d = hn::Add(d, term(i + 3 * kLanes, kLanes));
  }
  for (; i < size; i += kLanes) a = hn::Add(a, term(i, size - i));
  return SumOf(hn::Add(hn::Add(a, b), hn::Add(c, d)));
}

}  // namespace

float Sum(const float* x, int64_t size) {
  return SumTerms(size, [&](int64_t i, int64_t n) HWY_ATTR { return LoadSome(x + i, n); });
}

float SumOfProducts(const float* a, const float* b, int64_t size) {
  return SumTerms(size, [&](int64_t i, int64_t n)
                            HWY_ATTR { return hn::Mul(LoadSome(a + i, n), LoadSome(b + i, n)); });
}

float LogSumExp(const float* x, int64_t size, float* largest) {
  // Two chains hide the latency of comparing.
  Floats first = Splat(-INFINITY), second = first;
  int64_t start = 0;
  for (; start + 2 * kLanes <= size; start += 2 * kLanes) {
    first = hn::Max(first, LoadSome(x + start));
    second = hn::Max(second, LoadSome(x + start + kLanes));
  }
  ForVectors(size - start, [&](int64_t i, int64_t n) HWY_ATTR {
    first = hn::Max(first, FirstOr(LoadSome(x + start + i, n), n, -INFINITY));
  });
  const float shift = MaxOf(hn::Max(first, second));
  if (largest != nullptr) *largest = shift;
  return shift + std::log(SumTerms(size, [&](int64_t i, int64_t n) HWY_ATTR {
           return FirstOr(BoundedExp(hn::Sub(LoadSome(x + i, n), Splat(shift))), n, 0);
         }));
}

void AddRows(const float* x, int64_t rows, int64_t width, float* total) {
  // Four rows for each load and store of the total.
  for (; rows >= 4; rows -= 4, x += 4 * width) {
    ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats first = hn::Add(LoadSome(x + i, n), LoadSome(x + width + i, n));
      const Floats second = hn::Add(LoadSome(x + 2 * width + i, n), LoadSome(x + 3 * width + i, n));
      StoreSome(hn::Add(LoadSome(total + i, n), hn::Add(first, second)), total + i, n);
    });
  }
  for (; rows > 0; --rows, x += width) {
    ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
      StoreSome(hn::Add(LoadSome(total + i, n), LoadSome(x + i, n)), total + i, n);
    });
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Sum);
HWY_EXPORT(SumOfProducts);
HWY_EXPORT(LogSumExp);
HWY_EXPORT(AddRows);

float Sum(const float* x, int64_t size) { return HWY_DYNAMIC_DISPATCH(Sum)(x, size); }

float SumOfProducts(const float* a, const float* b, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(SumOfProducts)(a, b, size);
}

float LogSumExp(const float* x, int64_t size, float* largest) {
  return HWY_DYNAMIC_DISPATCH(LogSumExp)(x, size, largest);
}

void AddRows(const float* x, int64_t rows, int64_t width, float* total) {
  HWY_DYNAMIC_DISPATCH(AddRows)(x, rows, width, total);
}

}  // namespace pentad::kernels
#endif
