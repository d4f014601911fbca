#include "kernels/adam.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adam.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {

void UpdateAdam(const AdamArrays& arrays, const AdamScalars& scalars) {
  ForVectors(arrays.size, [a = arrays, s = scalars](int64_t i, int64_t n) HWY_ATTR {
    const Floats gradient = hn::Mul(LoadSome(a.gradient + i, n), Splat(s.gradient_scale));
    Floats first = LoadSome(a.first_moment + i, n);
    Floats second = LoadSome(a.second_moment + i, n);
    first = hn::MulAdd(hn::Sub(gradient, first), Splat(s.first_rate), first);
    second = hn::MulAdd(hn::MulSub(gradient, gradient, second), Splat(s.second_rate), second);
    const Floats divisor =
        hn::MulAdd(hn::Sqrt(second), Splat(s.second_correction), Splat(s.epsilon));
    const Floats change = hn::Div(hn::Mul(first, Splat(s.step_size)), divisor);
    StoreSome(first, a.first_moment + i, n);
    StoreSome(second, a.second_moment + i, n);
    StoreSome(hn::MulSub(LoadSome(a.parameter + i, n), Splat(s.parameter_scale), change),
              a.parameter + i, n);
  });
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(UpdateAdam);

void UpdateAdam(const AdamArrays& arrays, const AdamScalars& scalars) {
  HWY_DYNAMIC_DISPATCH(UpdateAdam)(arrays, scalars);
}

}  // namespace pentad::kernels
#endif
