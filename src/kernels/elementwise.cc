#include "kernels/elementwise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// `b` gives the second operand for an offset and a count.
template <typename Second>
HWY_INLINE void CombineWith(Arithmetic arithmetic, const float* a, const Second& b, int64_t size,
                            float* result) {
  const auto apply = [&](const auto& operation) HWY_ATTR {
    ForVectors(size, [&](int64_t i, int64_t n) HWY_ATTR {
      StoreSome(operation(LoadSome(a + i, n), b(i, n)), result + i, n);
    });
  };
  switch (arithmetic) {
    case Arithmetic::kAdd:
      return apply([](Floats x, Floats y) HWY_ATTR { return hn::Add(x, y); });
    case Arithmetic::kSubtract:
      return apply([](Floats x, Floats y) HWY_ATTR { return hn::Sub(x, y); });
    case Arithmetic::kMultiply:
      return apply([](Floats x, Floats y) HWY_ATTR { return hn::Mul(x, y); });
    case Arithmetic::kDivide:
      return apply([](Floats x, Floats y) HWY_ATTR { return hn::Div(x, y); });
  }
}

}  // namespace

void Combine(Arithmetic arithmetic, const float* a, const float* b, int64_t size, float* result) {
  CombineWith(
      arithmetic, a, [b](int64_t i, int64_t n) HWY_ATTR { return LoadSome(b + i, n); }, size,
      result);
}

void CombineWithScalar(Arithmetic arithmetic, const float* a, float b, int64_t size,
                       float* result) {
  CombineWith(
      arithmetic, a, [b](int64_t, int64_t) HWY_ATTR { return Splat(b); }, size, result);
}

void Exponentiate(const float* x, int64_t size, float* result) {
  ForVectors(size, [&](int64_t i, int64_t n)
                       HWY_ATTR { StoreSome(ExpOf(LoadSome(x + i, n)), result + i, n); });
}

void SquareRoot(const float* x, int64_t size, float* result) {
  ForVectors(size, [&](int64_t i, int64_t n)
                       HWY_ATTR { StoreSome(hn::Sqrt(LoadSome(x + i, n)), result + i, n); });
}

void SoftCap(const float* x, int64_t size, float cap, float* result) {
  ForVectors(size, [&](int64_t i, int64_t n)
                       HWY_ATTR { StoreSome(SoftCapOf(LoadSome(x + i, n), cap), result + i, n); });
}

void Rotate(const float* x, int64_t size, const float* turns, int64_t angles, float direction,
            float* result) {
  for (int64_t run = 0; run < size; run += 2 * angles) {
    ForVectors(angles, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats sine = hn::Mul(LoadSome(turns + i, n), Splat(direction));
      const Floats cosine = LoadSome(turns + angles + i, n);
      const Floats first = LoadSome(x + run + i, n), second = LoadSome(x + run + angles + i, n);
      StoreSome(hn::MulSub(first, cosine, hn::Mul(second, sine)), result + run + i, n);
      StoreSome(hn::MulAdd(second, cosine, hn::Mul(first, sine)), result + run + angles + i, n);
    });
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Combine);
HWY_EXPORT(CombineWithScalar);
HWY_EXPORT(Exponentiate);
HWY_EXPORT(SquareRoot);
HWY_EXPORT(SoftCap);
HWY_EXPORT(Rotate);

void Combine(Arithmetic arithmetic, const float* a, const float* b, int64_t size, float* result) {
  HWY_DYNAMIC_DISPATCH(Combine)(arithmetic, a, b, size, result);
}

void CombineWithScalar(Arithmetic arithmetic, const float* a, float b, int64_t size,
                       float* result) {
  HWY_DYNAMIC_DISPATCH(CombineWithScalar)(arithmetic, a, b, size, result);
}

void Exponentiate(const float* x, int64_t size, float* result) {
  HWY_DYNAMIC_DISPATCH(Exponentiate)(x, size, result);
}

void SquareRoot(const float* x, int64_t size, float* result) {
  HWY_DYNAMIC_DISPATCH(SquareRoot)(x, size, result);
}

void SoftCap(const float* x, int64_t size, float cap, float* result) {
  HWY_DYNAMIC_DISPATCH(SoftCap)(x, size, cap, result);
}

void Rotate(const float* x, int64_t size, const float* turns, int64_t angles, float direction,
            float* result) {
  HWY_DYNAMIC_DISPATCH(Rotate)(x, size, turns, angles, direction, result);
}

}  // namespace pentad::kernels
#endif
