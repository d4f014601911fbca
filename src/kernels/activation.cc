#include "kernels/activation.h"

#include "base/gelu_fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activation.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

// GELU and SiLU are both x times the logistic function of x * (linear + cubic * x^2).
struct LogisticGate {
  explicit LogisticGate(Nonlinearity nonlinearity)
      : linear(nonlinearity == Nonlinearity::kSilu ? 1 : 1.5957691216F),
        cubic(nonlinearity == Nonlinearity::kSilu ? 0 : linear * 0.044715F) {}

  HWY_INLINE Floats At(Floats x) const {
    const Floats slope = hn::MulAdd(hn::Mul(x, x), Splat(-cubic), Splat(-linear));
    return hn::Div(Splat(1), hn::Add(Splat(1), ExpOf(hn::Mul(x, slope))));
  }

  // The slope of the logistic function's argument.
  HWY_INLINE Floats InnerSlope(Floats x) const {
    return hn::MulAdd(hn::Mul(x, x), Splat(3 * cubic), Splat(linear));
  }

  float linear, cubic;
};

// The same for exact GELU, whose argument is twice the fitted polynomial.
struct FittedGate {
  HWY_INLINE Floats At(Floats x) const {
    const Floats bounded = Bounded(x);
    return hn::Div(Splat(1),
                   hn::Add(Splat(1), BoundedExp(hn::Mul(bounded, Series<false>(bounded, -2)))));
  }

  HWY_INLINE Floats InnerSlope(Floats x) const { return Series<true>(Bounded(x), 2); }

 private:
  static HWY_INLINE Floats Bounded(Floats x) {
    return hn::Min(hn::Max(x, Splat(-kGeluFitsUpTo)), Splat(kGeluFitsUpTo));
  }

  template <bool kDerivative>
  static HWY_INLINE Floats Series(Floats x, double factor) {
    const Floats square = hn::Mul(x, x);
    Floats sum = hn::Zero(kFloat);
    double power = 2 * kGeluFit.size() - 1;
    for (const double term : kGeluFit) {
      sum = hn::MulAdd(sum, square,
                       Splat(static_cast<float>(factor * term * (kDerivative ? power : 1))));
      power -= 2;
    }
    return sum;
  }
};

// Stores dropout(element(offset, count)) over all the rows.
template <typename Element>
HWY_INLINE void StoreDropped(const ActivationRows& rows, float* result, const Element& element) {
  const DropoutMask mask = rows.mask;
  const int64_t width = rows.width;
  if (mask.keys == nullptr) {
    return ForVectors(rows.rows * width, [&](int64_t i, int64_t n)
                                             HWY_ATTR { StoreSome(element(i, n), result + i, n); });
  }
  const Bits first_counters = hn::Mul(hn::Iota(kBits, 1), hn::Set(kBits, kCounterStride));
  const Bits advance = hn::Set(kBits, static_cast<uint32_t>(kLanes * kCounterStride));
  for (int64_t row = 0; row < rows.rows; ++row) {
    Bits counters = hn::Add(first_counters, hn::Set(kBits, FoldIn(mask.keys[row], mask.salt)));
    ForVectors(width, [&](int64_t i, int64_t n) HWY_ATTR {
      const Floats kept = hn::Mul(element(row * width + i, n), Splat(mask.kept_scale));
      StoreSome(ZeroWhereBelow(MixBitsOf(counters), mask.threshold, kept), result + row * width + i,
                n);
      counters = hn::Add(counters, advance);
    });
  }
}

template <typename Gate>
HWY_INLINE void ActivateBy(const Gate& gate, const ActivationRows& rows, float* result) {
  StoreDropped(rows, result, [x = rows.x, gate](int64_t i, int64_t n) HWY_ATTR {
    const Floats input = LoadSome(x + i, n);
    return hn::Mul(input, gate.At(input));
  });
}

template <typename Gate>
HWY_INLINE void BackwardBy(const Gate& logistic, const ActivationRows& rows,
                           const float* result_gradient, float* x_gradient) {
  StoreDropped(rows, x_gradient, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats x = LoadSome(rows.x + i, n);
    const Floats gate = logistic.At(x);
    const Floats gate_slope = hn::Mul(hn::NegMulAdd(gate, gate, gate), logistic.InnerSlope(x));
    return hn::Mul(LoadSome(result_gradient + i, n), hn::MulAdd(x, gate_slope, gate));
  });
}

}  // namespace

void Activate(Nonlinearity nonlinearity, const ActivationRows& rows, float* result) {
  const float* const x = rows.x;
  switch (nonlinearity) {
    case Nonlinearity::kNone:
      return StoreDropped(rows, result,
                          [x](int64_t i, int64_t n) HWY_ATTR { return LoadSome(x + i, n); });
    case Nonlinearity::kRelu:
      return StoreDropped(rows, result, [x](int64_t i, int64_t n) HWY_ATTR {
        // Unlike Max, this lets a NaN through on every instruction set.
        const Floats input = LoadSome(x + i, n);
        return hn::IfThenZeroElse(hn::Lt(input, hn::Zero(kFloat)), input);
      });
    case Nonlinearity::kGeluTanh:
    case Nonlinearity::kSilu:
      return ActivateBy(LogisticGate(nonlinearity), rows, result);
    case Nonlinearity::kGeluExact:
      return ActivateBy(FittedGate(), rows, result);
  }
}

void SmoothBackward(Nonlinearity nonlinearity, const ActivationRows& rows,
                    const float* result_gradient, float* x_gradient) {
  if (nonlinearity == Nonlinearity::kGeluExact)
    return BackwardBy(FittedGate(), rows, result_gradient, x_gradient);
  BackwardBy(LogisticGate(nonlinearity), rows, result_gradient, x_gradient);
}

void ReluBackward(const float* result, const float* result_gradient, int64_t size, float kept_scale,
                  float* x_gradient) {
  ForVectors(size, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats scaled = hn::Mul(LoadSome(result_gradient + i, n), Splat(kept_scale));
    StoreSome(hn::IfThenElseZero(hn::Gt(LoadSome(result + i, n), hn::Zero(kFloat)), scaled),
              x_gradient + i, n);
  });
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(Activate);
HWY_EXPORT(SmoothBackward);
HWY_EXPORT(ReluBackward);

void Activate(Nonlinearity nonlinearity, const ActivationRows& rows, float* result) {
  HWY_DYNAMIC_DISPATCH(Activate)(nonlinearity, rows, result);
}

void SmoothBackward(Nonlinearity nonlinearity, const ActivationRows& rows,
                    const float* result_gradient, float* x_gradient) {
  HWY_DYNAMIC_DISPATCH(SmoothBackward)(nonlinearity, rows, result_gradient, x_gradient);
}

void ReluBackward(const float* result, const float* result_gradient, int64_t size, float kept_scale,
                  float* x_gradient) {
  HWY_DYNAMIC_DISPATCH(ReluBackward)(result, result_gradient, size, kept_scale, x_gradient);
}

}  // namespace pentad::kernels
#endif
