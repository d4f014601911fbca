#include "graph/primitives/layout.h"

#include "base/error.h"
#include "graph/primitives/reduce.h"

namespace pentad {

std::vector<Type> BroadcastOp::Infer(const Values& inputs) const {
  for (const Dim& dim : inputs[0].dims()) {
    if (const int64_t size = DimOf(dims, dim.axis).size; size != dim.size) {
      throw Error("axis \"{}\" is {} here but {} in the value it must match", dim.axis, dim.size,
                  size);
    }
  }
  return {{inputs[0].dtype(), dims}};
}

Values BroadcastOp::Gradient(const GradientRequest& request) const {
  const Dims& original = request.inputs[0].dims();
  const Axes added = AxesOf(Without(dims, AxesOf(original)));
  return {Broadcast(ReduceSum(request.output_gradient, added), original)};
}

std::vector<Type> ReshapeOp::Infer(const Values& inputs) const {
  const Type result{inputs[0].dtype(), dims};
  if (ElementCount(dims) != ElementCount(inputs[0].dims())) {
    throw Error("{} has a different number of elements", Describe(result));
  }
  return {result};
}

Values ReshapeOp::Gradient(const GradientRequest& request) const {
  return {Reshape(request.output_gradient, request.inputs[0].dims())};
}

Value Broadcast(const Value& x, const Dims& dims) {
  return x.dims() == dims ? x : Apply<BroadcastOp>({x}, dims);
}

Value Reshape(const Value& x, const Dims& dims) {
  return x.dims() == dims ? x : Apply<ReshapeOp>({x}, dims);
}

Value Rename(const Value& x, std::string_view from, const std::string& to) {
  Dims dims = x.dims();
  dims[IndexOf(dims, x.dim(from).axis)].axis = to;
  return Reshape(x, dims);
}

}  // namespace pentad
