#include "graph/passes.h"

#include "graph/primitives/sources.h"

namespace pentad {
namespace {

Values CopyNode(const Node& node, const Values& inputs, Graph& copy, const Value& any_value) {
  if (node.kind() == OpKind::kInput || node.kind() == OpKind::kVariable) {
    const auto& source = node.as<NamedSourceOp>();
    return {node.kind() == OpKind::kInput ? copy.Input(source.name, source.type)
                                          : copy.Variable(source.name, source.type)};
  }
  if (inputs.empty()) return {copy.ApplyBeside(node.op, any_value.In(node.layer))};
  return copy.Apply(node.op, inputs);
}

// Returns the copy, and whether anything was decomposed.
std::pair<std::unique_ptr<Graph>, bool> DecomposeOnce(const Graph& graph, const NodeFilter& keep) {
  auto copy = std::make_unique<Graph>();
  const std::vector<bool> live = LiveNodes(graph);
  std::vector<Values> copied(graph.size());
  const auto copy_of = [&](Port port) { return port ? copied[port.node][port.output] : Value(); };
  bool changed = false;
  for (int index = 0; index < graph.size(); ++index) {
    // A graph starts with a named source, which gives nodes without inputs something to be beside.
    if (!live[index] && index > 0) continue;
    const Node& node = graph.node(index);
    Values inputs;
    for (const Port input : node.inputs) inputs.push_back(copy_of(input).In(node.layer));
    if (node.op->is_composite() && !keep(graph, node)) {
      copied[index] = node.op->Decompose(inputs);
      changed = true;
    } else {
      copied[index] = CopyNode(node, inputs, *copy, index > 0 ? copied[0][0] : Value());
    }
  }
  for (const Port port : graph.paddings()) copy->DeclarePadding(copy_of(port));
  for (const auto& [name, port] : graph.outputs()) copy->Output(name, copy_of(port));
  for (const auto& [name, port] : graph.assignments()) copy->Assign(name, copy_of(port));
  return {std::move(copy), changed};
}

}  // namespace

std::vector<bool> LiveNodes(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const Port port : graph.paddings()) live[port.node] = true;
  for (const auto& [name, port] : graph.outputs()) live[port.node] = true;
  for (const auto& [name, port] : graph.assignments()) live[port.node] = true;
  for (int index = graph.size() - 1; index >= 0; --index) {
    if (!live[index]) continue;
    for (const Port input : graph.node(index).inputs) {
      if (input) live[input.node] = true;
    }
  }
  return live;
}

std::unique_ptr<Graph> DecomposeComposites(const Graph& graph, const NodeFilter& keep) {
  auto result = DecomposeOnce(graph, keep);
  while (result.second) result = DecomposeOnce(*result.first, keep);
  return std::move(result.first);
}

}  // namespace pentad
