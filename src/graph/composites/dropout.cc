#include "graph/composites/dropout.h"

#include <algorithm>

#include "base/error.h"
#include "base/random.h"
#include "graph/primitives.h"

namespace pentad {

Value FoldIn(const Value& key, const Value& counter) {
  Value x = key + (Convert(counter, DType::kU32) + 1) * kCounterStride;
  x = (x ^ (x >> 16)) * kMixMultiplier1;
  x = (x ^ (x >> 15)) * kMixMultiplier2;
  return x ^ (x >> 16);
}

Value DropoutRule::Salted(const Value& keys) const { return FoldIn(keys, ScalarLike(keys, salt)); }

Value DropoutRule::Advanced(const Value& keys, const Value& offset) const {
  // The hash is a bijection, so the salting can be undone, step by step.
  constexpr uint32_t kInverse1 = 0x1d69e2a5U, kInverse2 = 0x43021123U;
  static_assert(kInverse1 * kMixMultiplier1 == 1 && kInverse2 * kMixMultiplier2 == 1);
  Value x = Salted(keys) + Convert(offset, DType::kU32) * kCounterStride;
  x = (x ^ (x >> 16)) * kInverse2;
  x = (x ^ (x >> 15) ^ (x >> 30)) * kInverse1;
  return (x ^ (x >> 16)) - (salt + 1) * kCounterStride;
}

Value DropoutRule::Drop(const Value& x, const Value& bits) const {
  return Select(Broadcast(Less(bits, threshold()), x.dims()), 0, x * kept_scale());
}

void DropoutRule::RequireKeys(const Value& keys, const Dims& dims) const {
  if (!(rate >= 0 && rate < 1)) throw Error("the dropout rate {} is not in [0, 1)", rate);
  RequireType(keys, {DType::kU32, dims}, "the dropout keys");
}

Dims LeadingDims(const Value& x, const Value& keys) {
  return {x.dims().begin(),
          x.dims().begin() + std::min(std::ssize(x.dims()), std::ssize(keys.dims()))};
}

std::vector<Type> DropoutOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  rule.RequireKeys(inputs[1], LeadingDims(inputs[0], inputs[1]));
  for (const std::string& axis : shared_axes) {
    if (!Has(inputs[0].dims(), axis) || Has(inputs[1].dims(), axis)) {
      throw Error("to share a mask along \"{}\", the input must have that axis and the keys not",
                  axis);
    }
  }
  return {inputs[0].type()};
}

Values DropoutOp::Gradient(const GradientRequest& request) const {
  return {Dropout(request.output_gradient, request.inputs[1], rule, shared_axes)};
}

Values DropoutOp::Decompose(const Values& inputs) const {
  const Value& x = inputs[0];
  const Value& keys = inputs[1];
  const Dims counted = Without(Without(x.dims(), AxesOf(keys.dims())), shared_axes);
  const Value counter = Reshape(Iota(x, {"element", ElementCount(counted)}), counted);
  const Value salted = Broadcast(rule.Salted(keys), Joined(keys.dims(), counted));
  return {rule.Drop(x, FoldIn(salted, counter))};
}

Value Dropout(const Value& x, const Value& keys, DropoutRule rule, Axes shared_axes) {
  if (!keys || rule.rate == 0) return x;
  return Apply<DropoutOp>({x, keys}, rule, std::move(shared_axes));
}

}  // namespace pentad
