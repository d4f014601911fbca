// How a product reads each of the forms in Operands. Highway includes this file once for each
// instruction set.
#if defined(PENTAD_KERNELS_OPERAND_FORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PENTAD_KERNELS_OPERAND_FORMS_INL_H
#undef PENTAD_KERNELS_OPERAND_FORMS_INL_H
#else
#define PENTAD_KERNELS_OPERAND_FORMS_INL_H
#endif

#include "base/system.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pentad::kernels::HWY_NAMESPACE {

// A word of two bf16 numbers travels as a float.
HWY_INLINE Floats HighOf(Floats words) {
  return hn::And(words, hn::BitCast(kFloat, hn::Set(kBits, 0xFFFF0000U)));
}
HWY_INLINE Floats LowOf(Floats words) {
  return hn::BitCast(kFloat, hn::ShiftLeft<16>(hn::BitCast(kBits, words)));
}
// From the high halves of the two.
HWY_INLINE Floats WordsOfHalves(Floats low, Floats high) {
  return hn::Or(hn::BitCast(kFloat, hn::ShiftRight<16>(hn::BitCast(kBits, low))), HighOf(high));
}

using HalfTag = hn::Rebind<hwy::float16_t, FloatTag>;

struct FloatForm {
  static constexpr int kElementsInWord = 1;  // Of a row of the right operand.

  // One vector of such a row.
  static HWY_INLINE Floats Factor(const float* row, int vector) {
    return LoadSome(row + vector * kLanes);
  }
  static HWY_INLINE Floats Add(Floats sums, Floats left, Floats factor) {
    return hn::MulAdd(left, factor, sums);
  }
};

// Two neighbouring vectors share their words, so each is widened by one instruction.
struct Bf16WeightForm : FloatForm {
  static constexpr int kElementsInWord = 2;

  static HWY_INLINE Floats Factor(const float* row, int vector) {
    const Floats words = LoadSome(row + vector / 2 * kLanes);
    return vector % 2 == 0 ? LowOf(words) : HighOf(words);
  }
};

struct F16WeightForm : FloatForm {
  static constexpr int kElementsInWord = 2;

  static HWY_INLINE Floats Factor(const float* row, int vector) {
    return hn::PromoteTo(kFloat, hn::LoadU(HalfTag(), reinterpret_cast<const hwy::float16_t*>(row) +
                                                          vector * kLanes));
  }
};

struct WidenedPairForm : FloatForm {
  static HWY_INLINE Floats Add(Floats sums, Floats a, Floats b) {
    return hn::MulAdd(LowOf(a), LowOf(b), hn::MulAdd(HighOf(a), HighOf(b), sums));
  }
};

// In assembly for the reasons in byte_products-inl.h.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct NativePairForm : FloatForm {
  static HWY_INLINE Floats Add(Floats sums, Floats a, Floats b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};
#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
struct NativePairForm : FloatForm {
  static HWY_INLINE Floats Add(Floats sums, Floats a, Floats b) {
    asm(".arch armv8.2-a+crypto+bf16\n\tbfdot %0.4s, %1.8h, %2.8h"
        : "+w"(sums.raw)
        : "w"(a.raw), "w"(b.raw));
    return sums;
  }
};
#else
using NativePairForm = WidenedPairForm;
#endif

// Calls `visit` with a value of the form's type.
template <typename Visit>
HWY_INLINE void VisitForm(Operands operands, const Visit& visit) {
  if (operands == Operands::kFloats) return visit(FloatForm());
  if (operands == Operands::kBf16Weights) return visit(Bf16WeightForm());
  if (operands == Operands::kF16Weights) return visit(F16WeightForm());
  if (HasBf16DotProduct()) return visit(NativePairForm());
  visit(WidenedPairForm());
}

}  // namespace pentad::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
