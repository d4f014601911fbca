#include "kernels/narrow_weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow_weights.cc"
#include <hwy/foreach_target.h>

#include "kernels/operand_forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {
namespace {

template <typename RoundTrip>
bool Survive(const float* elements, int64_t size, const RoundTrip& round_trip) {
  for (int64_t i = 0; i < size; i += kLanes) {
    const Floats x = LoadSome(elements + i, size - i);
    if (!hn::AllTrue(kBits, hn::Eq(hn::BitCast(kBits, x), hn::BitCast(kBits, round_trip(x)))))
      return false;
  }
  return true;
}

}  // namespace

Operands NarrowestForm(const float* elements, int64_t size) {
  if (Survive(elements, size, [](Floats x) HWY_ATTR { return HighOf(x); }))
    return Operands::kBf16Weights;
  const auto through_f16 = [](Floats x) HWY_ATTR {
    return hn::PromoteTo(kFloat, hn::DemoteTo(HalfTag(), x));
  };
  return Survive(elements, size, through_f16) ? Operands::kF16Weights : Operands::kFloats;
}

void Narrow(const float* packed, int64_t size, Operands form, float* words) {
  for (int64_t i = 0; i < size; i += 2 * kLanes, words += kLanes) {
    const Floats first = LoadSome(packed + i), second = LoadSome(packed + i + kLanes);
    if (form == Operands::kBf16Weights) {
      StoreSome(WordsOfHalves(first, second), words);
      continue;
    }
    auto* const halves = reinterpret_cast<hwy::float16_t*>(words);
    hn::StoreU(hn::DemoteTo(HalfTag(), first), HalfTag(), halves);
    hn::StoreU(hn::DemoteTo(HalfTag(), second), HalfTag(), halves + kLanes);
  }
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pentad::kernels {

HWY_EXPORT(NarrowestForm);
HWY_EXPORT(Narrow);

Operands NarrowestForm(const float* elements, int64_t size) {
  return HWY_DYNAMIC_DISPATCH(NarrowestForm)(elements, size);
}

void Narrow(const float* packed, int64_t size, Operands form, float* words) {
  HWY_DYNAMIC_DISPATCH(Narrow)(packed, size, form, words);
}

}  // namespace pentad::kernels
#endif
