#include "backends/reference/reference_backend.h"

#include "backends/reference/primitives.h"
#include "graph/passes.h"
#include "graph/primitives/sources.h"
#include "runtime/host_variables.h"

namespace pentad {
namespace {

using reference::Array;

class ReferenceExecutable : public Executable {
 public:
  ReferenceExecutable(const Graph& graph, HostVariables& variables)
      : graph_(DecomposeComposites(graph, [](const Graph&, const Node&) { return false; })),
        variables_(variables),
        live_(LiveNodes(*graph_)),
        last_use_(graph_->size()) {
    for (int index = 0; index < graph_->size(); ++index) {
      for (const Port input : graph_->node(index).inputs) last_use_[input.node] = index;
    }
    for (const auto& [name, port] : graph_->outputs()) last_use_[port.node] = graph_->size();
    for (const auto& [name, port] : graph_->assignments()) last_use_[port.node] = graph_->size();
  }

  const TensorMap& Run(const TensorMap& inputs) override {
    std::vector<std::vector<Array>> results(graph_->size());
    for (int index = 0; index < graph_->size(); ++index) {
      if (!live_[index]) continue;
      const Node& node = graph_->node(index);
      std::vector<const Array*> operands;
      for (const Port input : node.inputs) operands.push_back(&results[input.node][input.output]);
      if (const Tensor* tensor = SourceTensor(node, inputs)) {
        results[index] = {{node.types[0], tensor->ToDoubles()}};
      } else {
        results[index] = reference::Evaluate(node, operands);
      }
      for (const Port input : node.inputs) {
        if (last_use_[input.node] == index) results[input.node] = {};
      }
    }
    const auto tensor_at = [&](Port port) {
      const Array& array = results[port.node][port.output];
      return Tensor::FromDoubles(array.type.dtype, ShapeOf(array.type.dims), array.elements);
    };
    for (const auto& [name, port] : graph_->outputs()) outputs_[name] = tensor_at(port);
    for (const auto& [name, port] : graph_->assignments()) variables_.Set(name, tensor_at(port));
    return outputs_;
  }

 private:
  const Tensor* SourceTensor(const Node& node, const TensorMap& inputs) {
    if (node.kind() == OpKind::kConstant) return &node.as<ConstantOp>().tensor;
    if (node.kind() != OpKind::kInput && node.kind() != OpKind::kVariable) return nullptr;
    const auto& source = node.as<NamedSourceOp>();
    return node.kind() == OpKind::kInput
               ? &CheckedInput(inputs, source.name, source.type)
               : &CheckedVariable(variables_.slot(source.name), source.name, source.type);
  }

  std::unique_ptr<Graph> graph_;
  HostVariables& variables_;
  std::vector<bool> live_;
  std::vector<int> last_use_;
  TensorMap outputs_;
};

class ReferenceBackend : public Backend {
 public:
  void SetVariable(const std::string& name, Tensor value) override {
    variables_.Set(name, std::move(value));
  }
  Tensor GetVariable(const std::string& name) const override { return variables_.Get(name); }
  std::unique_ptr<Executable> Compile(const Graph& graph,
                                      const CompileOptions& /*options*/) override {
    return std::make_unique<ReferenceExecutable>(graph, variables_);
  }

 private:
  HostVariables variables_;
};

}  // namespace

std::unique_ptr<Backend> MakeReferenceBackend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace pentad
