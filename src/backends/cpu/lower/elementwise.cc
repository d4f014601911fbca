#include "kernels/elementwise.h"

#include <cmath>

#include "backends/cpu/lower/ops.h"
#include "base/error.h"

namespace pentad::cpu {
namespace {

using Kernel = std::function<void(const Call&)>;

template <typename T, typename Function>
Kernel Unary(Function function) {
  return [function](const Call& call) {
    const T* x = call.in<T>(0);
    auto* result = call.out<decltype(function(T{}))>();
    for (int64_t i = 0, size = call.out_size(); i < size; ++i) result[i] = function(x[i]);
  };
}

template <typename T, typename Function>
Kernel Binary(Function function) {
  return [function](const Call& call) {
    const T* a = call.in<T>(0);
    const T* b = call.in<T>(1);
    auto* result = call.out<decltype(function(T{}, T{}))>();
    for (int64_t i = 0, size = call.out_size(); i < size; ++i) result[i] = function(a[i], b[i]);
  };
}

Kernel VectorArithmetic(kernels::Arithmetic arithmetic) {
  return [arithmetic](const Call& call) {
    kernels::Combine(arithmetic, call.in(0), call.in(1), call.out_size(), call.out());
  };
}

template <typename T>
Kernel Comparison(OpKind kind) {
  // `a != a` lets a NaN through.
  // NOLINTBEGIN(misc-redundant-expression)
  if (kind == OpKind::kMaximum) return Binary<T>([](T a, T b) { return a > b || a != a ? a : b; });
  if (kind == OpKind::kMinimum) return Binary<T>([](T a, T b) { return a < b || a != a ? a : b; });
  // NOLINTEND(misc-redundant-expression)
  if (kind == OpKind::kEqual) return Binary<T>([](T a, T b) -> int32_t { return a == b; });
  return Binary<T>([](T a, T b) -> int32_t { return a < b; });
}

void SelectElements(const Call& call) {
  const auto* condition = call.in<int32_t>(0);
  const auto* if_true = call.in<uint32_t>(1);
  const auto* if_false = call.in<uint32_t>(2);
  auto* result = call.out<uint32_t>();
  for (int64_t i = 0, size = call.out_size(); i < size; ++i) {
    result[i] = condition[i] != 0 ? if_true[i] : if_false[i];
  }
}

// Signed integers share the unsigned kernels, which wrap.
Kernel KernelFor(OpKind kind, DType dtype) {
  using kernels::Arithmetic;
  const bool real = dtype == DType::kF32;
  switch (kind) {
    case OpKind::kNegate:
      return Unary<float>([](float x) { return -x; });
    case OpKind::kExp:
      return [](const Call& c) { kernels::Exponentiate(c.in(0), c.out_size(), c.out()); };
    case OpKind::kSqrt:
      return [](const Call& c) { kernels::SquareRoot(c.in(0), c.out_size(), c.out()); };
    case OpKind::kLog:
      return Unary<float>([](float x) { return std::log(x); });
    case OpKind::kTanh:
      return Unary<float>([](float x) { return std::tanh(x); });
    case OpKind::kAdd:
      return real ? VectorArithmetic(Arithmetic::kAdd) : Binary<uint32_t>(std::plus<>());
    case OpKind::kSubtract:
      return real ? VectorArithmetic(Arithmetic::kSubtract) : Binary<uint32_t>(std::minus<>());
    case OpKind::kMultiply:
      return real ? VectorArithmetic(Arithmetic::kMultiply) : Binary<uint32_t>(std::multiplies<>());
    case OpKind::kDivide:
      return VectorArithmetic(Arithmetic::kDivide);
    case OpKind::kXor:
      return Binary<uint32_t>(std::bit_xor<>());
    case OpKind::kShiftRight:
      return Binary<uint32_t>([](uint32_t a, uint32_t b) { return b < 32 ? a >> b : 0; });
    case OpKind::kMaximum:
    case OpKind::kMinimum:
    case OpKind::kEqual:
    case OpKind::kLess:
      return real                   ? Comparison<float>(kind)
             : dtype == DType::kI32 ? Comparison<int32_t>(kind)
                                    : Comparison<uint32_t>(kind);
    case OpKind::kSelect:
      return SelectElements;
    default:
      throw Error("{} has no cpu kernel", NameOf(kind));
  }
}

Kernel ConversionFor(DType from, DType to) {
  if (from == DType::kF32) {
    return Unary<float>([](float x) { return static_cast<uint32_t>(static_cast<int64_t>(x)); });
  }
  if (to != DType::kF32) return Unary<uint32_t>([](uint32_t x) { return x; });
  if (from == DType::kI32) return Unary<int32_t>([](int32_t x) { return static_cast<float>(x); });
  return Unary<uint32_t>([](uint32_t x) { return static_cast<float>(x); });
}

void AddElementwiseStep(Builder& builder, const Site& site, Kernel kernel) {
  Step step{.rows = builder.RowsOver(site.node.types[0].dims), .run = std::move(kernel)};
  for (const Port input : site.node.inputs) {
    if (builder.graph().type(input) == site.node.types[0]) {
      step.overwrites.push_back({static_cast<int>(step.reads.size()), 0});
    }
    step.reads.push_back(builder.Read(input, step.rows));
  }
  step.writes = {builder.Write(site.out(), step.rows)};
  builder.Add(std::move(step));
}

}  // namespace

void LowerElementwise(Builder& builder, const Site& site) {
  if (TryLowerWithRepeatedOperand(builder, site)) return;
  AddElementwiseStep(builder, site,
                     KernelFor(site.node.kind(), builder.graph().type(site.in(0)).dtype));
}

void LowerConvert(Builder& builder, const Site& site) {
  AddElementwiseStep(
      builder, site,
      ConversionFor(builder.graph().type(site.in(0)).dtype, site.node.types[0].dtype));
}

}  // namespace pentad::cpu
