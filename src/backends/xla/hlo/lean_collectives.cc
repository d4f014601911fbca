#include <deque>
#include <set>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "graph/axes.h"
#include "graph/composites/backward.h"
#include "graph/composites/barrier.h"
#include "graph/passes.h"
#include "graph/primitives.h"
#include "graph/primitives/collective.h"

namespace pentad::xla {
namespace {

// Ops that only move elements then take its bf16 form.
struct RoundOp : ConvertOp, WritesItself {
  RoundOp() : ConvertOp(DType::kF32) {}

  HloValues Write(HloWriter& hlo, const HloSite& site) const override {
    return {hlo.Convert(hlo.Convert(site.inputs[0], "bf16"), "f32")};
  }
};

bool IsActivation(const Type& type) {
  return Has(type.dims, axis::kBatch) && Has(type.dims, axis::kEmbed);
}

bool IsGather(const Node& node) {
  return node.kind() == OpKind::kCollective &&
         node.as<CollectiveOp>().collective.kind == Collective::kAllGather;
}

// For each node, whether it is a sum with terms that come from bf16 operands.
std::vector<bool> RoughSums(const Graph& graph) {
  std::vector<bool> rough(graph.size());
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    rough[index] =
        RoundsInput(node, 0, Precision::kBf16) ||
        (node.kind() == OpKind::kScatter && IsActivation(graph.type(node.inputs[2]))) ||
        (node.kind() == OpKind::kAdd && (rough[node.inputs[0].node] || rough[node.inputs[1].node]));
  }
  return rough;
}

// For each node, whether anything needs more of its digits than bf16 has.
std::vector<bool> NeededExactly(const Graph& graph) {
  std::vector<bool> needed(graph.size());
  for (const Graph::Ports* results : {&graph.outputs(), &graph.assignments()}) {
    for (const auto& [name, port] : *results) needed[port.node] = true;
  }
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    const bool embeds = node.kind() == OpKind::kGather && IsActivation(node.types[0]);
    for (int slot = 0; slot < std::ssize(node.inputs); ++slot) {
      if (node.inputs[slot] && !embeds && !RoundsInput(node, slot, Precision::kBf16))
        needed[node.inputs[slot].node] = true;
    }
  }
  return needed;
}

}  // namespace

std::set<const Node*> SentInBf16(const Graph& graph, Precision precision) {
  std::set<const Node*> chosen;
  if (precision != Precision::kBf16) return chosen;
  const std::vector<bool> rough = RoughSums(graph), needed = NeededExactly(graph);
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    const Type& type = node.types[0];
    if (node.kind() != OpKind::kCollective || type.dtype != DType::kF32) continue;
    const Collective::Kind kind = node.as<CollectiveOp>().collective.kind;
    const bool sums_matrix =
        (kind == Collective::kAllReduce || kind == Collective::kReduceScatter) &&
        type.dims.size() > 1 && !Has(type.dims, axis::kBatch);
    if (IsActivation(type) || (IsGather(node) && !needed[index]) ||
        (sums_matrix && rough[node.inputs[0].node]))
      chosen.insert(&node);
  }
  return chosen;
}

std::unique_ptr<Graph> WithLeanCollectives(const Graph& graph, Precision precision) {
  // A gather waits for the product that came so many before, and so overlaps those in between.
  constexpr size_t kProductsAhead = 3;
  const std::set<const Node*> rounded = SentInBf16(graph, precision);
  std::deque<Value> products;
  const auto replace = [&](const Node& node, const Values& inputs) -> Values {
    if (node.kind() != OpKind::kCollective) return {};
    Value sent = rounded.contains(&node) ? Apply<RoundOp>(inputs) : inputs[0];
    // Otherwise XLA would gather each weight once, and keep it whole until the backward pass.
    if (IsGather(node) && graph.node(node.inputs[0]).kind() == OpKind::kVariable &&
        sent.dims().size() > 1 && !products.empty())
      sent = Barrier({sent, products.front().In(node.layer)})[0];
    return sent.graph().Apply(node.op, {sent});
  };
  const auto observe = [&](const Node& node, const Values& results) {
    if (node.kind() != OpKind::kDot || !Has(node.types[0].dims, axis::kBatch)) return;
    products.push_back(results[0]);
    if (products.size() > kProductsAhead) products.pop_front();
  };
  return Rewrite(graph, {replace, observe});
}

}  // namespace pentad::xla
