#include "graph/primitives/sources.h"

#include "base/error.h"
#include "graph/primitives/layout.h"

namespace pentad {

std::vector<Type> ConstantOp::Infer(const Values& /*inputs*/) const {
  if (axes.size() != tensor.shape().size()) {
    throw Error("{} axis names were given for {}", axes.size(),
                Describe(tensor.dtype(), tensor.shape()));
  }
  Type type{tensor.dtype(), {}};
  for (size_t i = 0; i < axes.size(); ++i) type.dims.push_back({axes[i], tensor.shape()[i]});
  return {type};
}

Value Constant(const Value& neighbour, Tensor tensor, Axes axes) {
  return neighbour.graph().ApplyBeside(
      std::make_shared<ConstantOp>(std::move(tensor), std::move(axes)), neighbour);
}

Value Iota(const Value& neighbour, const Dim& dim) {
  return neighbour.graph().ApplyBeside(std::make_shared<IotaOp>(dim), neighbour);
}

Value ScalarLike(const Value& like, double number) {
  return Constant(like, Tensor::FromDoubles(like.dtype(), {}, {&number, 1}), {});
}

Value FullLike(const Value& like, double number) {
  return Broadcast(ScalarLike(like, number), like.dims());
}

bool IsZeros(const Graph& graph, Port port) {
  const Node& node = graph.node(port);
  if (node.kind() == OpKind::kBroadcast) return IsZeros(graph, node.inputs[0]);
  return node.kind() == OpKind::kConstant && node.types[0].dims.empty() &&
         node.as<ConstantOp>().tensor.ToDoubles()[0] == 0;
}

}  // namespace pentad
