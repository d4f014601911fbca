#include "graph/primitives/reduce.h"

#include "base/error.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/layout.h"

namespace pentad {

std::vector<Type> ReduceOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  const Dims& dims = inputs[0].dims();
  return {{inputs[0].dtype(), Without(dims, AxesOf(Pick(dims, axes)))}};
}

Values ReduceOp::Gradient(const GradientRequest& request) const {
  const Value& x = request.inputs[0];
  if (kind() == OpKind::kReduceSum) return {Broadcast(request.output_gradient, x.dims())};
  const Value is_largest = Convert(Equal(x, request.output), x.dtype());
  return {is_largest * (request.output_gradient / ReduceSum(is_largest, axes))};
}

std::vector<Type> TopKOp::Infer(const Values& inputs) const {
  RequireFloat(inputs[0], "the input");
  Dims dims = inputs[0].dims();
  if (dims.empty() || dims.back().size < best.size) {
    throw Error("the last axis has fewer than the {} elements wanted", best.size);
  }
  dims.back() = best;
  return {{inputs[0].dtype(), dims}, {DType::kI32, dims}};
}

Value ReduceSum(const Value& x, const Axes& axes) {
  return axes.empty() ? x : Apply<ReduceOp>({x}, OpKind::kReduceSum, axes);
}

Value ReduceMax(const Value& x, const Axes& axes) {
  return axes.empty() ? x : Apply<ReduceOp>({x}, OpKind::kReduceMax, axes);
}

Value ReduceMean(const Value& x, const Axes& axes) {
  const Value sum = ReduceSum(x, axes);
  return sum / static_cast<double>(ElementCount(Pick(x.dims(), axes)));
}

Value SumAll(const Value& x) { return ReduceSum(x, AxesOf(x.dims())); }

Ranking TopK(const Value& x, const Dim& best) {
  const Values outputs = x.graph().Apply(std::make_shared<TopKOp>(best), {x});
  return {outputs[0], outputs[1]};
}

}  // namespace pentad
