#include "backends/xla/hlo/module.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "backends/xla/hlo/ops.h"
#include "backends/xla/hlo/rewrites.h"
#include "graph/axes.h"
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

HloType BufferType(const Module::Slot& slot, bool flat) {
  return {slot.in_bf16 ? "bf16" : HloType::Of(slot.type).element,
          flat ? Shape{ElementCount(slot.type.dims)} : ShapeOf(slot.type.dims)};
}

std::string ModuleText(int replicas, const std::vector<std::string>& parameters,
                       const HloWriter& body, const HloValues& results) {
  std::vector<std::string> names, types;
  for (const HloValue& result : results) {
    names.push_back(result.name);
    types.push_back(result.type.text());
  }
  return fmt::format(
      "module @pentad attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = {0} : "
      "i32}} {{\n"
      "  func.func @main({1}) -> ({2}) {{\n{3}    \"func.return\"({4}) : ({2}) -> ()\n  }}\n}}\n",
      replicas, fmt::join(parameters, ", "), fmt::join(types, ", "), body.text(),
      fmt::join(names, ", "));
}

class ModuleWriter {
 public:
  ModuleWriter(Module& module, const ModuleOptions& options)
      : module_(module), graph_(*module.graph), options_(options), values_(graph_.size()) {}

  void Write() {
    const std::vector<bool> live = LiveNodes(graph_);
    for (int index = 0; index < graph_.size(); ++index) {
      if (live[index] && !IsArgument(graph_.node(index))) values_[index] = WriteNode(index);
    }
    for (const auto& [name, port] : graph_.outputs())
      AddResult({.name = name, .type = graph_.type(port), .is_variable = false}, ValueAt(port));
    // A variable that an assignment reads must be known to be read before it lends its memory.
    for (const auto& [name, port] : graph_.assignments()) ValueAt(port);
    for (const auto& [name, port] : graph_.assignments()) {
      const Module::Slot slot{.name = name,
                              .type = graph_.type(port),
                              .is_variable = true,
                              .is_read = false,
                              .in_bf16 = IsBf16Cache(graph_.type(port))};
      const size_t argument = ArgumentFor(slot);
      parameters_[argument] += fmt::format(" {{tf.aliasing_output = {} : i32}}", results_.size());
      AddResult(slot, ValueAt(port));
    }
    module_.text = ModuleText(options_.devices.count, parameters_, hlo_, results_);
  }

 private:
  static bool IsArgument(const Node& node) {
    return node.kind() == OpKind::kInput || node.kind() == OpKind::kVariable;
  }

  bool IsBf16Cache(const Type& type) const {
    return options_.precision == Precision::kBf16 && Has(type.dims, axis::kCacheEntry);
  }

  HloValues WriteNode(int index) {
    const Node& node = graph_.node(index);
    hlo_.SetLocation(LocationOf(node, index));
    HloValues inputs;
    for (const Port input : node.inputs) {
      const bool takes_copy =
          options_.for_inference &&
          RoundsInput(node, static_cast<int>(inputs.size()), options_.precision);
      inputs.push_back(input ? ValueAt(input, takes_copy) : HloValue());
    }
    const HloSite site{graph_, node, inputs, options_};
    const WritesItself* const own = WritesItself::Of(node);
    return own != nullptr ? own->Write(hlo_, site) : WritePrimitive(hlo_, site);
  }

  // With `in_bf16`, a variable may come from its rounded copy.
  HloValue ValueAt(Port port, bool in_bf16 = false) {
    const Node& node = graph_.node(port);
    if (!IsArgument(node)) return values_[port.node][port.output];
    const bool is_variable = node.kind() == OpKind::kVariable;
    const Module::Slot slot{.name = node.as<NamedSourceOp>().name,
                            .type = node.types[0],
                            .is_variable = is_variable,
                            .in_bf16 = is_variable && (in_bf16 || IsBf16Cache(node.types[0]))};
    const HloValue buffer{fmt::format("%arg{}", ArgumentFor(slot)),
                          BufferType(slot, options_.flat_buffers)};
    return hlo_.Convert(hlo_.Reshape(buffer, ShapeOf(slot.type.dims)),
                        HloType::Of(slot.type).element);
  }

  size_t ArgumentFor(const Module::Slot& slot) {
    const auto [entry, is_new] =
        arguments_.try_emplace({slot.name, slot.is_variable, slot.in_bf16}, arguments_.size());
    if (is_new) {
      parameters_.push_back(
          fmt::format("%arg{}: {}", entry->second, BufferType(slot, options_.flat_buffers).text()));
      module_.arguments.push_back(slot);
    }
    return entry->second;
  }

  void AddResult(const Module::Slot& slot, const HloValue& value) {
    const HloType type = BufferType(slot, options_.flat_buffers);
    results_.push_back(hlo_.Reshape(hlo_.Convert(value, type.element), type.shape));
    module_.results.push_back(slot);
  }

  Module& module_;
  const Graph& graph_;
  const ModuleOptions& options_;
  HloWriter hlo_;
  std::vector<HloValues> values_;
  std::map<std::tuple<std::string, bool, bool>, size_t> arguments_;
  std::vector<std::string> parameters_;
  HloValues results_;
};

}  // namespace

Module WriteModule(const Graph& graph, const ModuleOptions& options) {
  std::unique_ptr<Graph> lean = WithChunkedLoss(*WithLeanCollectives(graph, options.precision));
  if (options.precision == Precision::kBf16) lean = WithBf16Activations(*lean);
  if (options.fused_kernels) lean = WithFusedAttention(*lean);
  if (options.fused_kernels || options.for_tpu) lean = WithGroupedProducts(*lean, options);
  lean = DecomposeComposites(*lean, [](const Graph&, const Node& node) {
    return node.kind() == OpKind::kBarrier || WritesItself::Of(node) != nullptr;
  });
  Module module;
  module.graph = WithSharedPositionBias(*lean, options.for_tpu);
  ModuleWriter(module, options).Write();
  return module;
}

std::string WriteMaker(const Module::Slot& slot, bool converts, bool flat_buffers) {
  HloWriter hlo;
  const HloType type = BufferType(slot, flat_buffers);
  if (!converts) return ModuleText(1, {}, hlo, {hlo.Zeros(type)});
  const HloValue exact{"%arg0", type.With(HloType::Of(slot.type).element)};
  return ModuleText(1, {"%arg0: " + exact.type.text()}, hlo, {hlo.Convert(exact, type.element)});
}

std::string WriteLengthener(const Module::Slot& slot, int64_t rows, bool flat_buffers) {
  HloWriter hlo;
  const HloValue before{"%arg0", BufferType(slot, flat_buffers)};
  const int64_t held = slot.type.dims[0].size, each = before.type.shape[0] / held;
  return ModuleText(1, {"%arg0: " + before.type.text()}, hlo,
                    {hlo.Pad(before, 0, (rows - held) * each)});
}

}  // namespace pentad::xla
