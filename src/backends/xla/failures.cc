#include "backends/xla/failures.h"

#include <charconv>
#include <optional>
#include <set>

#include "graph/describe.h"
#include "graph/passes.h"

namespace pentad::xla {
namespace {

// The first location in `text` that is one of this module's.
std::optional<int> NodeNamedIn(std::string_view text, const Graph& graph) {
  for (size_t mark = text.find('#'); mark != std::string_view::npos;
       mark = text.find('#', mark + 1)) {
    int index = -1;
    std::from_chars(text.data() + mark + 1, text.data() + text.size(), index);
    if (index >= 0 && index < graph.size() &&
        text.substr(0, mark).ends_with(NameOf(graph.node(index).kind()))) {
      return index;
    }
  }
  return std::nullopt;
}

// A parser gives "-:LINE:COLUMN", and each line is one op.
std::optional<int> NodeOnLineIn(std::string_view message, const Module& module) {
  const size_t mark = message.find("-:");
  int line = 0;
  if (mark != std::string_view::npos)
    std::from_chars(message.data() + mark + 2, message.data() + message.size(), line);
  if (line < 1) return std::nullopt;
  std::string_view rest = module.text;
  while (--line > 0 && rest.find('\n') != std::string_view::npos)
    rest.remove_prefix(rest.find('\n') + 1);
  return NodeNamedIn(rest.substr(0, rest.find('\n')), *module.graph);
}

// The first node for each op and set of types.
std::vector<int> DistinctOps(const Graph& graph) {
  const std::vector<bool> live = LiveNodes(graph);
  std::set<std::string> seen;
  std::vector<int> nodes;
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    std::string signature = std::string(NameOf(node.kind())) + Describe(node.types[0]);
    for (const Port input : node.inputs) signature += input ? Describe(graph.type(input)) : "-";
    if (live[index] && !node.inputs.empty() && seen.insert(signature).second)
      nodes.push_back(index);
  }
  return nodes;
}

std::optional<int> NodeThatFailsAlone(const Graph& graph, const ModuleOptions& options,
                                      const CompileTrial& trial) {
  const auto compiles = [&](std::span<const int> nodes) {
    Graph apart;
    for (const int index : nodes) {
      Values inputs;
      for (const Port input : graph.node(index).inputs) {
        const std::string name = fmt::format("{}.{}", index, inputs.size());
        inputs.push_back(input ? apart.Input(name, graph.type(input)) : Value());
      }
      apart.Output(std::to_string(index), apart.Apply(graph.node(index).op, inputs)[0]);
    }
    return trial(WriteModule(apart, options));
  };
  const std::vector<int> all = DistinctOps(graph);
  std::span<const int> suspects = all;
  while (suspects.size() > 1) {
    const size_t half = suspects.size() / 2;
    suspects = compiles(suspects.first(half)) ? suspects.subspan(half) : suspects.first(half);
  }
  if (suspects.empty() || compiles(suspects)) return std::nullopt;
  // A plugin that takes nothing at all says nothing about this op.
  Graph trivial;
  trivial.Output("x", trivial.Input("x", {}));
  return trial(WriteModule(trivial, options)) ? std::optional(suspects[0]) : std::nullopt;
}

int LargestProduct(const Graph& graph) {
  int largest = graph.size() - 1;
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (node.kind() == OpKind::kDot &&
        (graph.node(largest).kind() != OpKind::kDot ||
         ElementCount(node.types[0].dims) > ElementCount(graph.node(largest).types[0].dims))) {
      largest = index;
    }
  }
  return largest;
}

std::string FirstLines(const std::string& message) {
  constexpr size_t kMostShown = 600;
  return message.size() <= kMostShown ? message : message.substr(0, kMostShown) + "...";
}

}  // namespace

void ThrowExplained(const PluginError& error, const std::string& doing, const Module& module,
                    const ModuleOptions& options, const CompileTrial& trial) {
  const Graph& graph = *module.graph;
  const std::string said = "\nThe plugin said: " + FirstLines(error.what());
  if (error.code == pjrt::kResourceExhausted) {
    throw InputError(
        "the device ran out of memory {}. The largest matmul is {}\n"
        "Raise --micro-batches, give --rematerialize, or lower the batch size or the length limits. 'pentad check' suggests what fits.{}",
        doing, DescribeNode(graph, LargestProduct(graph)), said);
  }
  std::optional<int> index = NodeNamedIn(error.what(), graph);
  if (!index) index = NodeOnLineIn(error.what(), module);
  if (!index && trial) index = NodeThatFailsAlone(graph, options, trial);
  if (!index) {
    throw Error("the plugin failed {}, and at no one op. --dump DIR writes the program.{}", doing,
                said);
  }
  const Node& node = graph.node(*index);
  const std::string element =
      node.kind() == OpKind::kDot ? ProductElement(node, options.precision) : "f32";
  throw Error("the plugin failed {}, at {}\n{}{}", doing, DescribeNode(graph, *index),
              element != "f32" ? "That matmul is computed in " + element + ". Give --precision f32."
                               : "Change that layer, try a newer plugin, or give --backend cpu.",
              said);
}

void CompileOrExplain(const std::string& platform, const Module& module,
                      const ModuleOptions& options,
                      const std::function<void(const std::string& text)>& compile) {
  try {
    compile(module.text);
  } catch (const PluginError& error) {
    ThrowExplained(error, "to compile a program for " + platform, module, options,
                   [&](const Module& part) {
                     try {
                       compile(part.text);
                       return true;
                     } catch (const PluginError&) {
                       return false;
                     }
                   });
  }
}

}  // namespace pentad::xla
