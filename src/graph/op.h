#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "graph/type.h"
#include "graph/value.h"

namespace pentad {

enum class OpKind {
  // Primitives: every back end implements these.
  kInput,
  kVariable,
  kConstant,
  kIota,
  kNegate,
  kExp,
  kLog,
  kSqrt,
  kTanh,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kXor,
  kShiftRight,
  kEqual,
  kLess,
  kSelect,
  kConvert,
  kStopGradient,
  kBroadcast,
  kReshape,
  kReduceSum,
  kReduceMax,
  kDot,
  kGather,
  kScatter,
  kTopK,
  kCollective,
  // Composites: defined by their decomposition, which a back end may replace with a fused kernel.
  kNorm,
  kDropout,
  kActivation,
  kReluGradient,
  kSoftCap,
  kRotary,
  kLogSumExp,
  kAttention,
  kCachedAttention,
  kProjectionLoss,
  kRoutedDot,
  kRoutedOuter,
  kAdamUpdate,
  kOrthogonalize,
  kBarrier,
  kBackward,
};

std::string_view NameOf(OpKind kind);

// What an op needs to build its gradient. Only an op's first output is differentiable.
struct GradientRequest {
  Values inputs;
  Value output;
  Value output_gradient;
  std::vector<bool> wanted;  // One flag for each input.
};

// An operation and its attributes. An optional input that is left out is an empty Value.
class Op : public std::enable_shared_from_this<Op> {
 public:
  explicit Op(OpKind kind) : kind_(kind) {}
  virtual ~Op() = default;

  OpKind kind() const { return kind_; }
  bool is_composite() const { return kind_ >= OpKind::kNorm; }

  // The shape rule. Throws an Error that states the rule broken; the graph adds the place.
  virtual std::vector<Type> Infer(const Values& inputs) const = 0;

  // One gradient for each input; an empty Value stands for zero.
  virtual Values Gradient(const GradientRequest& request) const;

  // Builds a composite's outputs from simpler ops.
  virtual Values Decompose(const Values& inputs) const;

 private:
  OpKind kind_;
};

// Checks for shape rules.
void RequireFloat(const Value& value, std::string_view role);
void RequireType(const Value& value, const Type& type, std::string_view role);

}  // namespace pentad
