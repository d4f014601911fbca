#pragma once

#include "graph/graph.h"

namespace pentad {

// Any op whose operands all have the result's axes. Truth values are i32: 0 or 1. Integer
// arithmetic wraps.
struct ElementwiseOp : Op {
  using Op::Op;
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
};

struct ConvertOp : Op {
  explicit ConvertOp(DType dtype) : Op(OpKind::kConvert), dtype(dtype) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;

  DType dtype;
};

// A value or a plain number. Operands are broadcast against each other by axis name.
class Operand {
 public:
  Operand(const Value& value) : value_(value) {}  // NOLINT(google-explicit-constructor)
  Operand(double number) : number_(number) {}     // NOLINT(google-explicit-constructor)

  const Value& value() const { return value_; }
  // A number takes the element type of `other`.
  Value Beside(const Value& other) const;

 private:
  Value value_;
  double number_ = 0;
};

Value operator-(const Value& x);
Value Exp(const Value& x);
Value Log(const Value& x);
Value Sqrt(const Value& x);
Value Tanh(const Value& x);
Value StopGradient(const Value& x);
Value Convert(const Value& x, DType dtype);

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);
Value operator^(const Operand& a, const Operand& b);
Value operator>>(const Operand& a, const Operand& b);
Value Maximum(const Operand& a, const Operand& b);
Value Minimum(const Operand& a, const Operand& b);
Value Equal(const Operand& a, const Operand& b);
Value Less(const Operand& a, const Operand& b);
Value Select(const Value& condition, const Operand& if_true, const Operand& if_false);

}  // namespace pentad
