#include "graph/op.h"

#include <iterator>

#include "base/error.h"

namespace pentad {

std::string_view NameOf(OpKind kind) {
  // clang-format off
  static constexpr std::string_view kNames[] = {
      "Input", "Variable", "Constant", "Iota", "Negate", "Exp", "Log", "Sqrt", "Tanh", "Add",
      "Subtract", "Multiply", "Divide", "Maximum", "Minimum", "Xor", "ShiftRight", "Equal", "Less",
      "Select", "Convert", "StopGradient", "Broadcast", "Reshape", "ReduceSum", "ReduceMax", "Dot",
      "Gather", "Scatter", "TopK", "Collective", "Norm", "Dropout", "Activation",
      "ReluGradient", "SoftCap", "Rotary", "LogSumExp", "Attention", "CachedAttention",
      "ProjectionLoss", "RoutedDot", "RoutedOuter", "AdamUpdate", "Orthogonalize", "Barrier",
      "Backward"};
  // clang-format on
  static_assert(std::size(kNames) == static_cast<size_t>(OpKind::kBackward) + 1);
  return kNames[static_cast<int>(kind)];
}

Values Op::Gradient(const GradientRequest& request) const {
  throw Error("{} in {} has no gradient. Put StopGradient on its result.", NameOf(kind_),
              request.output.layer());
}

Values Op::Decompose(const Values& /*inputs*/) const {
  throw Error("{} is a primitive and has no decomposition", NameOf(kind_));
}

void RequireFloat(const Value& value, std::string_view role) {
  if (!IsFloat(value.dtype())) {
    throw Error("{} must hold floating-point numbers, not {}", role, NameOf(value.dtype()));
  }
}

void RequireType(const Value& value, const Type& type, std::string_view role) {
  if (value.type() != type) {
    throw Error("{} must be {}, not {}", role, Describe(type), Describe(value.type()));
  }
}

}  // namespace pentad
