#include "backends/xla/hlo/module.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/xla/hlo/cudnn_attention.h"
#include "backends/xla/hlo/ops.h"
#include "graph/passes.h"
#include "graph/primitives/sources.h"

namespace pentad::xla {
namespace {

std::string LocationOf(const Node& node, int index) {
  std::string layer = node.layer;
  // XLA cuts a name at "@", and a quote would end it.
  std::ranges::replace_if(
      layer, [](unsigned char c) { return std::isalnum(c) == 0 && c != '/' && c != '.'; }, '_');
  return fmt::format("{}/{}#{}", layer, NameOf(node.kind()), index);
}

class ModuleWriter {
 public:
  ModuleWriter(Module& module, const ModuleOptions& options)
      : module_(module), graph_(*module.graph), options_(options), values_(graph_.size()) {}

  void Write() {
    const std::vector<bool> live = LiveNodes(graph_);
    for (int index = 0; index < graph_.size(); ++index) {
      if (live[index]) values_[index] = WriteNode(index);
    }
    for (const auto& [name, port] : graph_.outputs()) AddResult(name, port, false);
    for (const auto& [name, port] : graph_.assignments()) {
      auto argument = std::ranges::find_if(module_.arguments,
                                           [&name = name](const Module::Slot& slot) {
                                             return slot.is_variable && slot.name == name;
                                           }) -
                      module_.arguments.begin();
      if (argument == std::ssize(arguments_)) AddArgument({name, graph_.type(port), true, false});
      arguments_[argument] += fmt::format(" {{tf.aliasing_output = {} : i32}}", results_.size());
      AddResult(name, port, true);
    }
    module_.text = fmt::format(
        "module @pentad attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = {0} : "
        "i32}} {{\n"
        "  func.func @main({1}) -> ({2}) {{\n{3}    \"func.return\"({4}) : ({2}) -> ()\n  }}\n}}\n",
        options_.devices.count, fmt::join(arguments_, ", "), fmt::join(result_types_, ", "),
        hlo_.text(), fmt::join(results_, ", "));
  }

 private:
  HloValues WriteNode(int index) {
    const Node& node = graph_.node(index);
    hlo_.SetLocation(LocationOf(node, index));
    if (node.kind() == OpKind::kInput || node.kind() == OpKind::kVariable) {
      return {AddArgument(
          {node.as<NamedSourceOp>().name, node.types[0], node.kind() == OpKind::kVariable})};
    }
    HloValues inputs;
    for (const Port input : node.inputs) inputs.push_back(values_[input.node][input.output]);

    const HloSite site{graph_, node, inputs, options_};
    return IsCudnnAttention(node) ? WriteCudnnAttention(hlo_, site) : WritePrimitive(hlo_, site);
  }

  HloValue AddArgument(const Module::Slot& slot) {
    const HloValue value{fmt::format("%arg{}", arguments_.size()),
                         {HloType::Of(slot.type).element, BufferShape(slot.type)}};
    arguments_.push_back(value.name + ": " + value.type.text());
    module_.arguments.push_back(slot);
    return hlo_.Reshape(value, ShapeOf(slot.type.dims));
  }

  Shape BufferShape(const Type& type) const {
    return options_.flat_buffers ? Shape{ElementCount(type.dims)} : ShapeOf(type.dims);
  }

  void AddResult(const std::string& name, Port port, bool is_variable) {
    const HloValue value =
        hlo_.Reshape(values_[port.node][port.output], BufferShape(graph_.type(port)));
    results_.push_back(value.name);
    result_types_.push_back(value.type.text());
    module_.results.push_back({name, graph_.type(port), is_variable});
  }

  Module& module_;
  const Graph& graph_;
  const ModuleOptions& options_;
  HloWriter hlo_;
  std::vector<HloValues> values_;
  std::vector<std::string> arguments_, results_, result_types_;
};

}  // namespace

Module WriteModule(const Graph& graph, const ModuleOptions& options) {
  const std::unique_ptr<Graph> fused =
      options.cudnn_attention ? WithCudnnAttention(graph) : nullptr;
  Module module;
  module.graph = DecomposeComposites(fused ? *fused : graph, [](const Graph&, const Node& node) {
    return node.kind() == OpKind::kBarrier || IsCudnnAttention(node);
  });
  ModuleWriter(module, options).Write();
  return module;
}

}  // namespace pentad::xla
