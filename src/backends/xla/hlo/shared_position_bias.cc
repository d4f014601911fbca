#include <algorithm>

#include "backends/xla/hlo/rewrites.h"
#include "graph/axes.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

// Whether two ports hold the same numbers, by the same arithmetic on constants.
bool AreSameConstants(const Graph& graph, Port a, Port b) {
  const Node &x = graph.node(a), &y = graph.node(b);
  if (x.kind() != y.kind() || x.types != y.types) return false;
  switch (x.kind()) {
    case OpKind::kConstant:
      return std::ranges::equal(x.as<ConstantOp>().tensor.bytes(),
                                y.as<ConstantOp>().tensor.bytes());
    case OpKind::kIota:
    case OpKind::kBroadcast:
    case OpKind::kAdd:
    case OpKind::kSubtract:
    case OpKind::kMultiply:
    case OpKind::kMinimum:
    case OpKind::kMaximum:
      return std::ranges::equal(x.inputs, y.inputs,
                                std::bind_front(AreSameConstants, std::cref(graph)));
    default:
      return false;
  }
}

// A Gather or a Scatter that serves the whole batch.
bool IndexesDistances(const Graph& graph, const Node& node) {
  return (node.kind() == OpKind::kGather || node.kind() == OpKind::kScatter) &&
         graph.type(node.inputs[0]).dims[0].axis == axis::kDistance &&
         !Has(graph.type(node.inputs[1]).dims, axis::kBatch);
}

Values WithScattersJoined(const Node& node, const Values& inputs) {
  if (node.kind() != OpKind::kAdd) return {};
  Graph& graph = inputs[0].graph();
  const Node &a = graph.node(inputs[0].port()), &b = graph.node(inputs[1].port());
  const auto is_gradient = [&](const Node& term) {
    return term.kind() == OpKind::kScatter && IndexesDistances(graph, term) &&
           IsZeros(graph, term.inputs[0]);
  };
  if (!is_gradient(a) || !is_gradient(b) || !AreSameConstants(graph, a.inputs[1], b.inputs[1]))
    return {};
  return graph.Apply(a.op, {graph.ValueAt(a.inputs[0]), graph.ValueAt(a.inputs[1]),
                            graph.ValueAt(a.inputs[2]) + graph.ValueAt(b.inputs[2])});
}

}  // namespace

std::unique_ptr<Graph> WithSharedPositionBias(const Graph& graph, bool by_products) {
  std::unique_ptr<Graph> joined = Rewrite(graph, {WithScattersJoined});
  if (!by_products) return joined;
  return Rewrite(*joined, {[&](const Node& node, const Values& inputs) -> Values {
    // Past a length of 1,024, the one-hot array would dwarf the scores.
    constexpr int64_t kMostIndices = 1 << 20;
    if (!IndexesDistances(*joined, node) || ElementCount(inputs[1].dims()) > kMostIndices)
      return {};
    const Value &table = inputs[0], &indices = inputs[1];
    const Dim& distance = table.dims()[0];
    const Value one_hot = Convert(Equal(indices, Iota(indices, distance)), table.dtype());
    if (node.kind() == OpKind::kGather) return {Dot(one_hot, table, {distance.axis})};
    return {table + Dot(one_hot, inputs[2], AxesOf(indices.dims()))};
  }});
}

}  // namespace pentad::xla
