#include "jobs/check/cost_model.h"

#include <algorithm>
#include "backends/xla/xla_devices.h"
#include "graph/passes.h"
#include "graph/primitives/collective.h"
#include "jobs/check/check.h"
#include "kernels/machine.h"

namespace pentad::jobs {

namespace {

struct Accelerator {
  const char *target, *name;
  double gib, bf16_tflops, f32_tflops, near_bandwidth, far_bandwidth;
  int devices_per_host;
};

// On a TPU, f32 takes six passes of bf16, and a ring sends over two links that are alike throughout
// a slice.
constexpr Accelerator kAccelerators[] = {
    {"gpu", "an H100", 79.2 * xla::kGpuMemoryShare, 989, 67, 450, 50, 8},
    {"tpu-v4", "a TPU v4", 32, 275, 275.0 / 6, 100, 100, 4},
    {"tpu-v5e", "a TPU v5e", 16, 197, 197.0 / 6, 100, 100, 4},
    {"tpu-v5p", "a TPU v5p", 95, 459, 459.0 / 6, 200, 200, 4},
    {"tpu-v6e", "a TPU v6e", 32, 918, 918.0 / 6, 200, 200, 4}};

}  // namespace

const std::vector<std::string>& TargetNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all = {"cpu", "tpu"};
    for (const Accelerator& device : kAccelerators) all.emplace_back(device.target);
    std::ranges::sort(all);
    return all;
  }();
  return names;
}

Hardware TypicalHardware(const Placement& placement, std::string_view target) {
  // Shares of the peak rate that large models are reported to sustain, and that cpu does here.
  constexpr double kAcceleratorShare = 0.45, kCpuShare = 0.7, kXlaCpuShare = 0.35;
  if (placement.is_accelerator()) {
    if (!target.starts_with("tpu-"))
      target = placement.target == Placement::Target::kGpu ? "gpu" : "tpu-v4";
    const Accelerator& device = *std::ranges::find(kAccelerators, target, &Accelerator::target);
    const bool bf16 = placement.precision == xla::Precision::kBf16;
    return {.name = device.name,
            .memory_bytes = static_cast<int64_t>(device.gib * 0x1p30),
            .gflops = kAcceleratorShare * 1e3 * (bf16 ? device.bf16_tflops : device.f32_tflops),
            .near_bandwidth = device.near_bandwidth,
            .far_bandwidth = device.far_bandwidth,
            .devices_per_host = device.devices_per_host};
  }
  ThreadPool pool(placement.threads);
  const double share = placement.target == Placement::Target::kCpu ? kCpuShare : kXlaCpuShare;
  // Shared memory, and 10 Gbit Ethernet among the processes of a host.
  constexpr int kPerHost = 8;
  return {fmt::format("{} core(s) of this machine", placement.threads),
          placement.memory_bytes,
          share * kernels::MeasurePeakGflops(pool, 0.1),
          3,
          1.25 / kPerHost,
          kPerHost};
}

Traffic TrafficOf(const Graph& graph, int devices_per_host, xla::Precision precision) {
  const std::set<const Node*> rounded = xla::SentInBf16(graph, precision);
  const std::vector<bool> live = LiveNodes(graph);
  Traffic traffic;
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (!live[index] || node.kind() != OpKind::kCollective) continue;
    const Collective& collective = node.as<CollectiveOp>().collective;
    if (collective.kind == Collective::kOwnPart) continue;
    const auto size = static_cast<double>(collective.group_size());
    const int64_t elements =
        std::max(ElementCount(graph.type(node.inputs[0]).dims), ElementCount(node.types[0].dims));
    const bool goes_round_twice =
        collective.kind == Collective::kAllReduce || collective.kind == Collective::kAllMaximum;
    (collective.groups[0].back() < devices_per_host ? traffic.near_bytes : traffic.far_bytes) +=
        (rounded.contains(&node) ? 2 : 4) * static_cast<double>(elements) * (size - 1) / size *
        (goes_round_twice ? 2 : 1);
  }
  return traffic;
}

StepCost EstimateStep(const Workload& workload, const Placement& placement, const DeviceWork& work,
                      const Hardware& hardware, double fill) {
  const models::BatchShape& shape = workload.shape;
  const double flops = static_cast<double>(shape.rows) *
                       workload.model.TrainingFlops(static_cast<double>(shape.source_length),
                                                    static_cast<double>(shape.target_length)) *
                       (placement.target == Placement::Target::kCpu ? fill : 1) *
                       (workload.model.rematerialize() ? 4.0 / 3 : 1);
  StepCost cost{flops / placement.devices / hardware.gflops / 1e9, 0, 0};
  const Graph* const earlier =
      (work.accumulate_earlier ? work.accumulate_earlier : work.accumulate).get();
  const std::pair<const Graph*, double> programs[] = {
      {earlier, static_cast<double>(workload.micro_batches - 1)},
      {work.accumulate.get(), 1},
      {work.apply.get(), 1}};
  for (const auto& [graph, runs] : programs) {
    // The cpu back end sends f32 in any precision.
    const Traffic traffic = TrafficOf(
        *graph, hardware.devices_per_host,
        placement.target == Placement::Target::kCpu ? xla::Precision::kF32 : placement.precision);
    cost.bytes_sent += runs * (traffic.near_bytes + traffic.far_bytes);
    cost.communication_seconds += runs *
                                  (traffic.near_bytes / hardware.near_bandwidth +
                                   traffic.far_bytes / hardware.far_bandwidth) /
                                  1e9;
  }
  return cost;
}

std::optional<FasterMesh> FindFasterMesh(const Workload& workload, const Placement& placement,
                                         Freedom freedom, const Hardware& hardware, double fill,
                                         double seconds) {
  // The estimate cannot tell smaller differences.
  constexpr double kWorthChanging = 0.9;
  std::optional<FasterMesh> best;
  seconds *= kWorthChanging;
  for (const MeshOptions& mesh : PossibleMeshes(workload, placement.devices)) {
    Placement other = placement;
    other.mesh = mesh;
    const auto estimate = [&](const Workload& step) {
      return EstimateStep(step, other, DeviceWork(step, other), hardware, fill).seconds();
    };
    // Making it fit only slows it, and costs more to work out.
    if (estimate(workload) >= seconds) continue;
    const std::optional<Workload> fitted = FitToMemory(workload, other, freedom);
    if (const double taken = fitted ? estimate(*fitted) : seconds; taken < seconds)
      best = {mesh, seconds = taken};
  }
  return best;
}

}  // namespace pentad::jobs
