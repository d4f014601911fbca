#include "graph/primitives/elementwise.h"

#include "base/error.h"
#include "graph/primitives/layout.h"
#include "graph/primitives/sources.h"

namespace pentad {
namespace {

// The result takes the axis order of the operand with most axes.
Value ApplyElementwise(OpKind kind, Values operands) {
  Dims dims;
  for (const Value& operand : operands) {
    if (operand.dims().size() > dims.size()) dims = operand.dims();
  }
  for (const Value& operand : operands) dims = Union(dims, operand.dims());
  for (Value& operand : operands) {
    // Left as it is, an operand of the wrong size is reported by the op that the user wrote.
    if (Pick(dims, AxesOf(operand.dims())) == operand.dims()) operand = Broadcast(operand, dims);
  }
  return Apply<ElementwiseOp>(operands, kind);
}

Value ApplyBinary(OpKind kind, const Operand& a, const Operand& b) {
  return ApplyElementwise(kind, {a.Beside(b.value()), b.Beside(a.value())});
}

}  // namespace

std::vector<Type> ElementwiseOp::Infer(const Values& inputs) const {
  const Type& type = inputs.back().type();
  for (size_t i = 0; i + 1 < inputs.size(); ++i) {
    const bool is_condition = kind() == OpKind::kSelect && i == 0;
    RequireType(inputs[i], {is_condition ? DType::kI32 : type.dtype, type.dims},
                fmt::format("input {}", i + 1));
  }
  switch (kind()) {
    case OpKind::kNegate:
    case OpKind::kExp:
    case OpKind::kLog:
    case OpKind::kSqrt:
    case OpKind::kTanh:
    case OpKind::kDivide:
      RequireFloat(inputs[0], "the input");
      return {type};
    case OpKind::kXor:
    case OpKind::kShiftRight:
      RequireType(inputs[0], {DType::kU32, type.dims}, "the input");
      return {type};
    case OpKind::kEqual:
    case OpKind::kLess:
      return {{DType::kI32, type.dims}};
    default:
      return {type};
  }
}

Values ElementwiseOp::Gradient(const GradientRequest& request) const {
  const Value& g = request.output_gradient;
  const Value& y = request.output;
  const Values& x = request.inputs;
  switch (kind()) {
    case OpKind::kNegate:
      return {-g};
    case OpKind::kExp:
      return {g * y};
    case OpKind::kLog:
      return {g / x[0]};
    case OpKind::kSqrt:
      return {g * 0.5 / y};
    case OpKind::kTanh:
      return {g * (1 - y * y)};
    case OpKind::kAdd:
      return {g, g};
    case OpKind::kSubtract:
      return {g, -g};
    case OpKind::kMultiply:
      return {g * x[1], g * x[0]};
    case OpKind::kDivide:
      return {g / x[1], -g * y / x[1]};
    case OpKind::kMaximum:
    case OpKind::kMinimum: {
      // A tie goes to the second operand, so Maximum(x, 0) has no gradient at 0.
      const Value second = Equal(x[1], y);
      return {Select(second, 0, g), Select(second, g, 0)};
    }
    case OpKind::kSelect:
      return {{}, Select(x[0], g, 0), Select(x[0], 0, g)};
    default:
      return Op::Gradient(request);
  }
}

std::vector<Type> ConvertOp::Infer(const Values& inputs) const {
  return {{dtype, inputs[0].dims()}};
}

Values ConvertOp::Gradient(const GradientRequest& request) const {
  return {Convert(request.output_gradient, request.inputs[0].dtype())};
}

Value Operand::Beside(const Value& other) const {
  if (value_) return value_;
  if (!other) throw Error("an op on plain numbers needs a value among its operands");
  return ScalarLike(other, number_);
}

Value operator-(const Value& x) { return ApplyElementwise(OpKind::kNegate, {x}); }
Value Exp(const Value& x) { return ApplyElementwise(OpKind::kExp, {x}); }
Value Log(const Value& x) { return ApplyElementwise(OpKind::kLog, {x}); }
Value Sqrt(const Value& x) { return ApplyElementwise(OpKind::kSqrt, {x}); }
Value Tanh(const Value& x) { return ApplyElementwise(OpKind::kTanh, {x}); }
Value StopGradient(const Value& x) { return ApplyElementwise(OpKind::kStopGradient, {x}); }

Value Convert(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : Apply<ConvertOp>({x}, dtype);
}

Value operator+(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kAdd, a, b); }
Value operator-(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kSubtract, a, b); }
Value operator*(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kMultiply, a, b); }
Value operator/(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kDivide, a, b); }
Value operator^(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kXor, a, b); }
Value operator>>(const Operand& a, const Operand& b) {
  return ApplyBinary(OpKind::kShiftRight, a, b);
}
Value Maximum(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kMaximum, a, b); }
Value Minimum(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kMinimum, a, b); }
Value Equal(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kEqual, a, b); }
Value Less(const Operand& a, const Operand& b) { return ApplyBinary(OpKind::kLess, a, b); }

Value Select(const Value& condition, const Operand& if_true, const Operand& if_false) {
  return ApplyElementwise(OpKind::kSelect, {condition, if_true.Beside(if_false.value()),
                                            if_false.Beside(if_true.value())});
}

}  // namespace pentad
