#include "runtime/mesh_executable.h"

#include "graph/axes.h"
#include "graph/primitives/sources.h"
#include "runtime/shards.h"

namespace pentad {
namespace {

// For each array that has a batch axis, its place among the axes.
using BatchDimensions = std::map<std::string, int>;

class MeshExecutable : public Executable {
 public:
  MeshExecutable(const Graph& graph, std::unique_ptr<DeviceProgram> program, int data_shards,
                 int devices, std::function<void()> before_run)
      : program_(std::move(program)),
        data_shards_(data_shards),
        devices_(devices),
        before_run_(std::move(before_run)) {
    const auto note = [](BatchDimensions& list, const std::string& name, const Type& type) {
      if (Has(type.dims, axis::kBatch)) list[name] = IndexOf(type.dims, axis::kBatch);
    };
    for (int index = 0; index < graph.size(); ++index) {
      const Node& node = graph.node(index);
      if (node.kind() == OpKind::kInput)
        note(split_inputs_, node.as<NamedSourceOp>().name, node.types[0]);
    }
    for (const auto& [name, port] : graph.outputs()) note(split_outputs_, name, graph.type(port));
  }

  const TensorMap& Run(const TensorMap& inputs) override { return outputs_ = Start(inputs)(); }

  PendingOutputs Start(const TensorMap& inputs) override {
    if (before_run_) before_run_();
    const int per_shard = devices_ / data_shards_;
    std::vector<TensorMap> dealt(devices_, inputs);
    for (int device = 0; device < devices_; ++device) {
      for (auto& [name, tensor] : dealt[device]) {
        const auto split = split_inputs_.find(name);
        if (split == split_inputs_.end()) continue;
        tensor = SliceOf(tensor, split->second, device / per_shard, data_shards_);
      }
    }
    return [of_device = program_->Start(dealt), split = split_outputs_, shards = data_shards_,
            per_shard] {
      TensorMap outputs = of_device(0);
      for (const auto& [name, dimension] : split) {
        std::vector<Tensor> parts;
        for (int shard = 0; shard < shards; ++shard)
          parts.push_back(of_device(shard * per_shard).at(name));
        outputs[name] = Concatenated(parts, dimension);
      }
      return outputs;
    };
  }

  int64_t temporary_bytes() const override { return program_->temporary_bytes(); }

 private:
  std::unique_ptr<DeviceProgram> program_;
  int data_shards_, devices_;
  std::function<void()> before_run_;
  BatchDimensions split_inputs_, split_outputs_;
  TensorMap outputs_;
};

}  // namespace

std::unique_ptr<Executable> MakeMeshExecutable(const Graph& graph,
                                               std::unique_ptr<DeviceProgram> program,
                                               const MeshPlace& place, int devices,
                                               std::function<void()> before_run) {
  return std::make_unique<MeshExecutable>(graph, std::move(program), place.data_shards, devices,
                                          std::move(before_run));
}

}  // namespace pentad
