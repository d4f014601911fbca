#include "graph/describe.h"

#include <fmt/format.h>

#include "graph/composites/backward.h"

namespace pentad {

std::string NameNode(const Node& node) {
  if (node.kind() == OpKind::kVariable) return "the variable " + node.layer;
  return fmt::format("{}{} in {}", node.kind() == OpKind::kBackward ? "the gradient of " : "",
                     NameOf(ForwardOp(node).kind()), node.layer);
}

std::string DescribeNode(const Graph& graph, int index) {
  const Node& node = graph.node(index);
  std::string text = NameNode(node) + ":";
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i])
      text += fmt::format("\n  input {}: {}", i + 1, Describe(graph.type(node.inputs[i])));
  }
  return text + "\n  result:  " + Describe(node.types[0]);
}

}  // namespace pentad
