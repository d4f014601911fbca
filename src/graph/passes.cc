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

std::unique_ptr<Graph> Rewrite(const Graph& graph, const Rewriting& rewriting) {
  auto copy = std::make_unique<Graph>();
  const std::vector<bool> live = LiveNodes(graph);
  std::vector<Values> copied(graph.size());
  const auto copy_of = [&](Port port) { return port ? copied[port.node][port.output] : Value(); };
  for (int index = 0; index < graph.size(); ++index) {
    // A graph starts with a named source, which gives nodes without inputs something to be beside.
    if (!live[index] && index > 0) continue;
    const Node& node = graph.node(index);
    Values inputs;
    for (const Port input : node.inputs) inputs.push_back(copy_of(input).In(node.layer));
    if (rewriting.replace) copied[index] = rewriting.replace(node, inputs);
    if (copied[index].empty())
      copied[index] = CopyNode(node, inputs, *copy, index > 0 ? copied[0][0] : Value());
    if (rewriting.observe && live[index]) rewriting.observe(node, copied[index]);
  }
  for (const Port port : graph.paddings()) copy->DeclarePadding(copy_of(port));
  for (const auto& [name, open] : graph.open_sums()) copy->DeclareOpenSum(name, open);
  if (!rewriting.keeps_results) return copy;
  for (const auto& [name, port] : graph.outputs()) copy->Output(name, copy_of(port));
  for (const auto& [name, port] : graph.assignments()) copy->Assign(name, copy_of(port));
  return copy;
}

std::unique_ptr<Graph> DecomposeComposites(const Graph& graph, const NodeFilter& keep) {
  std::unique_ptr<Graph> result;
  for (bool changed = true; changed;) {
    const Graph& before = result ? *result : graph;
    changed = false;
    const auto decompose = [&](const Node& node, const Values& inputs) {
      if (!node.op->is_composite() || keep(before, node)) return Values();
      changed = true;
      return node.op->Decompose(inputs);
    };
    result = Rewrite(before, {decompose});
  }
  return result;
}

}  // namespace pentad
