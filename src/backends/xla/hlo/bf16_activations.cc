#include <set>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "graph/axes.h"
#include "graph/composites/backward.h"
#include "graph/composites/barrier.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

struct Bf16SumOp : ElementwiseOp, WritesItself {
  Bf16SumOp() : ElementwiseOp(OpKind::kAdd) {}

  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    const HloValues terms = {hlo.Convert(site.inputs[0], "bf16"),
                             hlo.Convert(site.inputs[1], "bf16")};
    return {hlo.Convert(hlo.Op("add", terms, terms[0].type), "f32")};
  }
};

// Applies the op behind a barrier, so that nothing inside it is shared with an earlier time.
Values AppliedAfresh(const Node& node, Values inputs) {
  inputs[0] = Barrier({inputs[0]})[0];
  return inputs[0].graph().Apply(node.op, inputs);
}

// The gradient of a gated unit multiplies by the gate again.
Values WithGateAfresh(const Node& product, Values factors, std::set<Port>& gates) {
  Graph& graph = factors[0].graph();
  for (Value& factor : factors) {
    const Node& gate = graph.node(factor.port());
    if (gate.kind() != OpKind::kActivation || gates.insert(factor.port()).second) continue;
    Values inputs;
    for (const Port input : gate.inputs) inputs.push_back(graph.ValueAt(input).In(gate.layer));
    factor = AppliedAfresh(gate, inputs)[0];
  }
  return graph.Apply(product.op, factors);
}

}  // namespace

std::unique_ptr<Graph> WithBf16Activations(const Graph& graph) {
  std::set<Port> gates;
  return Rewrite(graph, {[&](const Node& node, const Values& inputs) -> Values {
                   const Type& type = node.types[0];
                   const OpKind forward = ForwardOp(node).kind();
                   if (type.dtype != DType::kF32 || !Has(type.dims, axis::kBatch)) return {};
                   if (node.kind() == OpKind::kAdd && Has(type.dims, axis::kEmbed))
                     return {Apply<Bf16SumOp>(inputs)};
                   if (node.kind() == OpKind::kMultiply) return WithGateAfresh(node, inputs, gates);
                   if (node.kind() == OpKind::kBackward &&
                       (forward == OpKind::kActivation || forward == OpKind::kNorm)) {
                     return AppliedAfresh(node, inputs);
                   }
                   return {};
                 }});
}

}  // namespace pentad::xla
