#include "runtime/mesh_backend.h"

#include <set>
#include <utility>

#include "base/error.h"
#include "graph/axes.h"
#include "graph/partition/partitioner.h"
#include "graph/primitives/sources.h"
#include "runtime/devices.h"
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

// Runs `program`, the partition of `graph`, on this process's `devices` of a mesh: it deals the
// batch's rows out to them and joins their outputs. `before_run` may be empty.
std::unique_ptr<Executable> MakeMeshExecutable(const Graph& graph,
                                               std::unique_ptr<DeviceProgram> program,
                                               const MeshPlace& place, int devices,
                                               std::function<void()> before_run) {
  return std::make_unique<MeshExecutable>(graph, std::move(program), place.data_shards, devices,
                                          std::move(before_run));
}

// Weights that are split over the data shards have a copy under this name for inference.
std::string WholeCopyOf(const std::string& name) { return "whole/" + name; }

class MeshBackend : public Backend {
 public:
  // With a `parent`, it is one row of that mesh.
  MeshBackend(std::shared_ptr<Devices> devices, const Mesh& mesh, int first_device,
              const MeshOptions& options, const MeshBackend* parent)
      : devices_(std::move(devices)),
        mesh_(mesh),
        range_{first_device, mesh.size()},
        local_(devices_->local().Within(range_)),
        options_(options),
        parent_(parent) {}

  MeshPlace place() const override {
    return {mesh_, (local_.first - range_.first) / mesh_.model,
            std::max(1, local_.count / mesh_.model)};
  }
  comm::Group& processes() const override {
    return parent_ != nullptr ? comm::Alone() : devices_->processes();
  }
  bool compiles_slowly() const override { return devices_->compiles_slowly(); }

  void DeclareVariables(const NamedTypes& types, VariableRole role) override {
    for (const auto& [name, type] : types) {
      declared_[name] = {type, VariableSharding(name, type.dims, mesh_, options_.Spreads(role)),
                         role};
    }
  }

  void SetVariable(const std::string& name, Tensor value) override {
    const Declared declared = AboutToSet(name);
    for (int device = local_.first; device < local_.end(); ++device) {
      devices_->SetVariable(
          device, name,
          ShardOf(value, declared.type.dims, declared.sharding, mesh_, device - range_.first));
    }
  }

  void SetZeros(const std::string& name, const TensorSpec& spec) override {
    const Declared declared = AboutToSet(name);
    TensorSpec shard = spec;
    if (declared.sharding != Sharding{})
      shard.shape = ShapeOf(LocalDims(declared.type.dims, declared.sharding, mesh_));
    for (int device = local_.first; device < local_.end(); ++device)
      devices_->SetZeros(device, name, shard);
  }

  void LengthenVariable(const std::string& name, int64_t rows) override {
    if (const auto found = declared_.find(name); found != declared_.end())
      found->second.type.dims[0].size = rows;
    for (int device = local_.first; device < local_.end(); ++device)
      devices_->LengthenVariable(device, name, rows);
  }

  Tensor GetVariable(const std::string& name) const override {
    const auto found = declared_.find(name);
    if (found == declared_.end() || found->second.sharding == Sharding{}) {
      return devices_->GetVariable(local_.first, name);
    }
    const auto& [type, sharding, role] = found->second;
    if (local_.count == range_.count) {
      return Unsharded(
          [&](int device) { return devices_->GetVariable(range_.first + device, name); }, type.dims,
          sharding, mesh_);
    }
    Graph graph;
    graph.Output(name, graph.Variable(name, type));
    return CompileWith(graph, {}, {})->Run({}).at(name);
  }

  std::unique_ptr<Executable> Compile(const Graph& graph, const CompileOptions& options) override {
    return CompileWith(graph, options, [this] { DropWholeCopies(); });
  }

  std::vector<Backend*> Replicas() override {
    if (mesh_.data == 1) return {this};
    MakeWholeCopies();
    std::vector<Backend*> replicas;
    for (int index = 0; index < place().data_shards; ++index) {
      if (index == std::ssize(rows_)) {
        rows_.push_back(std::make_unique<MeshBackend>(
            devices_, Mesh{1, mesh_.model}, (place().first_data_shard + index) * mesh_.model,
            MeshOptions{}, this));
      }
      replicas.push_back(rows_[index].get());
    }
    return replicas;
  }

 private:
  struct Declared {
    Type type;
    Sharding sharding;
    VariableRole role = VariableRole::kWeights;
  };

  Declared AboutToSet(const std::string& name) {
    const auto found = declared_.find(name);
    Declared declared = found != declared_.end() ? found->second : Declared{};
    if (declared.role == VariableRole::kWeights &&
        declared.sharding[kDataAxis].kind == Spread::kSplit) {
      DropWholeCopies();
      if (split_weights_.insert(name).second) gather_weights_.reset();
    }
    return declared;
  }

  VariableHome HomeOf(const std::string& name, const Type& type) const {
    if (const auto found = declared_.find(name); found != declared_.end()) {
      return {name, found->second.sharding};
    }
    const bool is_copied = parent_ != nullptr && parent_->declared_.contains(name) &&
                           parent_->declared_.at(name).sharding[kDataAxis].kind == Spread::kSplit;
    return {is_copied ? WholeCopyOf(name) : name,
            VariableSharding(name, type.dims, {1, mesh_.model}, false)};
  }

  std::unique_ptr<Executable> CompileWith(const Graph& graph, const CompileOptions& options,
                                          std::function<void()> before_run) const {
    const auto homes = [this](const std::string& name, const Type& type) {
      return HomeOf(name, type);
    };
    const std::unique_ptr<Graph> parts =
        devices_->count() > 1 ? Partition(graph, mesh_, range_.first, homes) : nullptr;
    return MakeMeshExecutable(graph, devices_->Compile(parts ? *parts : graph, options, range_),
                              place(), local_.count, std::move(before_run));
  }

  void MakeWholeCopies() {
    if (has_whole_copies_ || split_weights_.empty()) return;
    if (!gather_weights_) {
      Graph graph;
      for (const std::string& name : split_weights_) {
        graph.Assign(WholeCopyOf(name), graph.Variable(name, declared_.at(name).type));
      }
      gather_weights_ = CompileWith(graph, {}, {});
    }
    gather_weights_->Run({});
    has_whole_copies_ = true;
  }

  void DropWholeCopies() {
    if (!std::exchange(has_whole_copies_, false)) return;
    for (const std::string& name : split_weights_) {
      for (int device = local_.first; device < local_.end(); ++device) {
        devices_->SetVariable(device, WholeCopyOf(name), {});
      }
    }
  }

  const std::shared_ptr<Devices> devices_;
  const Mesh mesh_;
  const DeviceRange range_, local_;
  const MeshOptions options_;
  const MeshBackend* const parent_;
  std::map<std::string, Declared> declared_;
  std::set<std::string> split_weights_;
  bool has_whole_copies_ = false;
  std::unique_ptr<Executable> gather_weights_;
  std::vector<std::unique_ptr<MeshBackend>> rows_;
};

}  // namespace

Mesh MeshOf(int devices, const MeshOptions& options) {
  if (devices % options.model_parallel != 0) {
    throw InputError(
        "a model split {} ways needs a multiple of that many devices, but the job has {}. "
        "Change --model-parallel (T5X's num_partitions), or the number of devices.",
        options.model_parallel, devices);
  }
  return {devices / options.model_parallel, options.model_parallel};
}

std::unique_ptr<Backend> MakeMeshBackend(std::shared_ptr<Devices> devices,
                                         const MeshOptions& options) {
  const Mesh mesh = MeshOf(devices->count(), options);
  if (const int own = devices->local().count; own % mesh.model != 0 && mesh.model % own != 0) {
    throw InputError(
        "a model split {} ways does not fit processes of {} devices: one must divide the other",
        mesh.model, own);
  }
  return std::make_unique<MeshBackend>(std::move(devices), mesh, 0, options, nullptr);
}

}  // namespace pentad
