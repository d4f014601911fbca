#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace pentad {

// base/random.h's FoldIn as graph ops, on u32 keys and i32 or u32 counters.
Value FoldIn(const Value& key, const Value& counter);

// The static half of a dropout mask. The other half is a u32 value of keys, usually one a token.
struct DropoutRule {
  double rate = 0;
  // Tells apart the layers that draw from the same keys.
  uint32_t salt = 0;

  // An element is dropped when its random bits are below this.
  uint32_t threshold() const { return static_cast<uint32_t>(rate * 0x1p32); }
  double kept_scale() const { return 1 / (1 - rate); }

  Value Salted(const Value& keys) const;
  // Keys under which counter c draws what c + `offset` draws under `keys`. With them, a device that
  // holds a slice of the features gets its slice of the mask.
  Value Advanced(const Value& keys, const Value& offset) const;
  Value Drop(const Value& x, const Value& bits) const;
  // The shape rule for keys that must span `dims`.
  void RequireKeys(const Value& keys, const Dims& dims) const;
};

// The keys span the leading axes of x. An element's bits are FoldIn(salted key, its row-major index
// over the remaining axes), leaving out `shared_axes`, along which the mask repeats.
struct DropoutOp : Op {
  DropoutOp(DropoutRule rule, Axes shared_axes)
      : Op(OpKind::kDropout), rule(rule), shared_axes(std::move(shared_axes)) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Gradient(const GradientRequest& request) const override;
  Values Decompose(const Values& inputs) const override;

  DropoutRule rule;
  Axes shared_axes;
};

// Returns x itself when there are no keys or the rate is 0.
Value Dropout(const Value& x, const Value& keys, DropoutRule rule, Axes shared_axes = {});

// The first axes of x, as many as `keys` has.
Dims LeadingDims(const Value& x, const Value& keys);

}  // namespace pentad
