#include "jobs/check/memory.h"

#include <algorithm>

#include <bit>
#include "backends/cpu/cpu_backend.h"
#include "base/arithmetic.h"
#include "base/error.h"
#include "base/wording.h"
#include "graph/composites/backward.h"

namespace pentad::jobs {
namespace {

// The score matrices and a chunk of the logits, which the cpu back end's kernels never hold whole.
int64_t BytesOfUnfusedOps(const Graph& graph, bool rematerialize, const Placement& placement) {
  const int64_t product_bytes = placement.precision == xla::Precision::kBf16 ? 2 : 4;
  std::vector<int64_t> scores;
  int64_t logits = 0;
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (node.kind() != OpKind::kBackward) continue;
    const OpKind kind = ForwardOp(node).kind();
    if (kind != OpKind::kAttention && kind != OpKind::kProjectionLoss) continue;
    const Dims &first = graph.type(node.inputs[0]).dims, &second = graph.type(node.inputs[1]).dims;
    const int64_t rows = ElementCount(first) / first.back().size;
    if (kind == OpKind::kAttention && !placement.fuses_attention)
      scores.push_back(rows * second[1].size);
    if (kind == OpKind::kProjectionLoss)
      logits += rows * ElementCount(second) / first.back().size / xla::LossChunks(first, second);
  }
  // Each attention keeps its exponentials and its weights. With rematerialisation one layer's
  // live at a time.
  std::ranges::sort(scores, std::greater());
  if (rematerialize) scores.resize(std::min<size_t>(scores.size(), 2));
  int64_t bytes = logits * (4 + product_bytes);
  for (const int64_t elements : scores) bytes += elements * (4 + product_bytes);
  return bytes;
}

bool Fits(const Workload& workload, const Placement& placement) {
  return EstimateMemory(workload, placement, DeviceWork(workload, placement)).total() <=
         placement.memory_bytes;
}

int64_t MostMicroBatches(const Workload& workload, const Placement& placement) {
  return CeilDiv(workload.shape.rows, placement.devices / placement.mesh.model_parallel);
}

}  // namespace

MemoryEstimate EstimateMemory(const Workload& workload, const Placement& placement,
                              const DeviceWork& work) {
  const bool on_cpu = placement.target == Placement::Target::kCpu;
  // XLA cannot be counted on to keep activations in the gradients' memory.
  const auto planner =
      MakeCpuBackend({.threads = on_cpu ? placement.threads : 1, .lends_variables = on_cpu});
  int64_t activations = planner->Compile(*work.accumulate, {})->temporary_bytes();
  if (!on_cpu) {
    // In bf16 they take half, beside a rounded copy of the weights.
    if (placement.precision == xla::Precision::kBf16 && placement.is_accelerator())
      activations = (activations + work.weight_bytes) / 2;
    activations += BytesOfUnfusedOps(*work.accumulate, workload.model.rematerialize(), placement);
  }
  const int copies = (work.inference_bytes > work.weight_bytes ? 1 : 0) + (on_cpu ? 1 : 0);
  return {work.weight_bytes + work.gradient_bytes + work.optimizer_bytes,
          std::max(activations, planner->Compile(*work.apply, {})->temporary_bytes()),
          workload.validates ? copies * work.inference_bytes : 0};
}

Freedom Freedom::HarmlessFor(const models::ModelSpec& model) const {
  const bool has_batch_statistics =
      model.shape().experts.count > 0 || model.architecture->has_batch_norm();
  return {micro_batches && !has_batch_statistics, rematerialize};
}

std::string DescribeFit(const Workload& before, const Workload& fitted,
                        const Placement& placement) {
  if (fitted.micro_batches == before.micro_batches &&
      fitted.model.rematerialize() == before.model.rematerialize())
    return "";
  return fmt::format("To fit in {}, each step is computed in {} part(s){}.",
                     BytesText(placement.memory_bytes), fitted.micro_batches,
                     fitted.model.rematerialize() ? ", with rematerialisation" : "");
}

std::optional<Workload> FitToMemory(Workload workload, const Placement& placement,
                                    Freedom freedom) {
  const DeviceWork work(workload, placement);
  const MemoryEstimate first = EstimateMemory(workload, placement, work);
  if (first.total() <= placement.memory_bytes) return workload;
  if (first.total() - first.activation_bytes >= placement.memory_bytes) return std::nullopt;
  const int64_t most = freedom.micro_batches ? MostMicroBatches(workload, placement) : 1;
  // Activations shrink at best in proportion, so fewer parts than this need not be tried.
  const int64_t room = placement.memory_bytes - (first.total() - first.activation_bytes);
  const auto too_few =
      static_cast<int64_t>(std::bit_floor<uint64_t>(first.activation_bytes / room));
  if (workload.micro_batches < most)
    workload.micro_batches = std::min(workload.micro_batches * too_few, most - 1);
  while (workload.micro_batches < most) {
    workload.micro_batches = std::min(2 * workload.micro_batches, most);
    if (Fits(workload, placement)) return workload;
  }
  if (!freedom.rematerialize || workload.model.rematerialize()) return std::nullopt;
  workload.model.rematerialize() = true;
  return Fits(workload, placement) ? std::optional(workload) : std::nullopt;
}

std::optional<std::pair<Workload, Placement>> FitByMesh(const Workload& workload,
                                                        Placement placement) {
  for (const MeshOptions& mesh : PossibleMeshes(workload, placement.devices)) {
    placement.mesh = mesh;
    if (const auto fitted = FitToMemory(workload, placement, {true, true}))
      return std::pair(*fitted, placement);
  }
  return std::nullopt;
}

std::string ExplainShortage(const Workload& workload, const Placement& placement) {
  const DeviceWork work(workload, placement);
  const MemoryEstimate needed = EstimateMemory(workload, placement, work);
  const std::string start =
      fmt::format("a step needs about {} on each device, which has {} (--memory overrides that)",
                  BytesText(needed.total()), BytesText(placement.memory_bytes));
  if (const auto other = FitByMesh(workload, placement)) {
    const auto& [fitted, where] = *other;
    return fmt::format(
        "{}. It fits with{}{}{}{}.", start,
        where.mesh.model_parallel > 1 || placement.mesh.model_parallel > 1
            ? fmt::format(" --model-parallel {}", where.mesh.model_parallel)
            : "",
        where.mesh.zero > 0 ? fmt::format(" --zero {}", where.mesh.zero) : "",
        fitted.micro_batches > 1 ? fmt::format(" --micro-batches {}", fitted.micro_batches) : "",
        fitted.model.rematerialize() ? " --rematerialize" : "");
  }
  if (needed.state_bytes < placement.memory_bytes &&
      needed.state_bytes + needed.validation_bytes >= placement.memory_bytes) {
    return fmt::format(
        "{}. Validation takes {} of it, for copies of the weights. Do without it "
        "(PairData.validation_size = 0), or choose a smaller model.",
        start, BytesText(needed.validation_bytes));
  }
  if (needed.state_bytes < placement.memory_bytes * 9 / 10) {
    return start +
           ". Even one row at a time is too much: lower --max-source-length and "
           "--max-target-length.";
  }
  return fmt::format(
      "{}. The model is too large: its {} parameters take {} with their gradients and the "
      "optimiser's "
      "state. Choose a smaller --preset, use Adafactor, or spread it over more devices with --zero "
      "3.",
      start, WithCommas(work.parameters), BytesText(needed.state_bytes));
}

std::string BytesText(double bytes) {
  return bytes < 10 * 0x1p30 ? fmt::format("{:.0f} MiB", bytes / 0x1p20)
                             : fmt::format("{:.1f} GiB", bytes / 0x1p30);
}

}  // namespace pentad::jobs
