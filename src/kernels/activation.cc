#include "kernels/activation.h"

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

  float linear, cubic;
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
      return StoreDropped(rows, result,
                          [x, gate = LogisticGate(nonlinearity)](int64_t i, int64_t n) HWY_ATTR {
                            const Floats input = LoadSome(x + i, n);
                            return hn::Mul(input, gate.At(input));
                          });
  }
}

void SmoothBackward(Nonlinearity nonlinearity, const ActivationRows& rows,
                    const float* result_gradient, float* x_gradient) {
  const LogisticGate logistic(nonlinearity);
  StoreDropped(rows, x_gradient, [&](int64_t i, int64_t n) HWY_ATTR {
    const Floats x = LoadSome(rows.x + i, n);
    const Floats gate = logistic.At(x);
    const Floats inner =
        hn::MulAdd(hn::Mul(x, x), Splat(3 * logistic.cubic), Splat(logistic.linear));
    const Floats gate_slope = hn::Mul(hn::NegMulAdd(gate, gate, gate), inner);
    return hn::Mul(LoadSome(result_gradient + i, n), hn::MulAdd(x, gate_slope, gate));
  });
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
