#pragma once

#include "backends/xla/hlo/module.h"
#include "data/batch_stream.h"
#include "models/architecture.h"
#include "runtime/mesh_backend.h"
#include "train/step_graphs.h"

namespace pentad::jobs {

// What a training step is, apart from where it runs.
struct Workload {
  models::ModelSpec model;
  const optim::Optimizer* optimizer;
  train::TrainerOptions trainer;
  models::BatchShape shape;  // Of a whole step's rows.
  int64_t micro_batches = 1;
  bool validates = false;
};

// Where it runs.
struct Placement {
  enum class Target { kCpu, kXlaCpu, kGpu, kTpu };

  Target target = Target::kCpu;
  int devices = 1;
  MeshOptions mesh = {};
  xla::Precision precision = xla::Precision::kF32;
  bool fuses_attention = false;  // On an accelerator.
  int threads = 1;
  int64_t memory_bytes = 0;  // Of one device.

  bool is_accelerator() const { return target == Target::kGpu || target == Target::kTpu; }
  const char* name() const {
    constexpr const char* kNames[] = {"cpu", "XLA's cpu", "gpu", "tpu"};
    return kNames[static_cast<int>(target)];
  }
};

// What one device runs and holds. Nothing is allocated. It is an InputError if the model does not
// divide over the mesh.
struct DeviceWork {
  DeviceWork(const Workload& workload, const Placement& placement);

  Mesh mesh;
  // Of the last micro-batch; of those before it, or null if they send the same; and of the update.
  std::unique_ptr<Graph> accumulate, accumulate_earlier, apply;
  int64_t parameters = 0;  // Of the whole model.
  int64_t weight_bytes = 0, gradient_bytes = 0, optimizer_bytes = 0;
  // Of the weights, once those that the data shards split are gathered for inference.
  int64_t inference_bytes = 0;
};

// The rows of one micro-batch on all the data shards.
models::BatchShape MicroBatchShape(const Workload& workload, const Mesh& mesh);

// Those that divide the model, from the least sharded to the most.
std::vector<MeshOptions> PossibleMeshes(const Workload& workload, int devices);

// What the mesh leaves whole because it does not divide.
std::vector<std::string> MeshNotes(const Workload& workload, const Placement& placement);

// The rows that `examples` examples of these average lengths are packed into.
models::BatchShape TypicalShape(int64_t examples, double source_tokens, double target_tokens,
                                const data::PackingOptions& packing);

}  // namespace pentad::jobs
