#include "jobs/check/preflight.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/system.h"
#include "comm/world.h"
#include "jobs/check/target_table.h"

namespace pentad::jobs {
namespace {

int64_t HostMemoryPerProcess(const checkpoint::Checkpoint& loaded) {
  const int host = comm::Places()[comm::World().rank()].host;
  int64_t own =
      AvailableMemoryBytes() / std::ranges::count(comm::Places(), host, &comm::Place::host);
  for (const TensorMap* arrays : {&loaded.weights, &loaded.optimizer}) {
    for (const auto& [name, array] : *arrays)
      own += std::ssize(array.bytes()) / comm::World().size();
  }
  // All must choose alike.
  return static_cast<int64_t>(
      std::ranges::min(comm::GatherNumbers(comm::World(), {static_cast<double>(own)}))[0]);
}

}  // namespace

Placement PlacementOf(const plan::Machine& machine, const OpenedBackend& opened,
                      const checkpoint::Checkpoint& loaded) {
  Placement placement{.devices = opened.backend->place().mesh.size(),
                      .mesh = opened.mesh,
                      .threads = ThreadsFor(machine),
                      .memory_bytes = HostMemoryPerProcess(loaded)};
  if (!machine.precision.empty()) placement.precision = PrecisionFor(machine, false);
  if (opened.plugin) {
    const xla::XlaDevices::About& about = opened.plugin->about();
    placement.precision = about.precision;
    placement.fuses_attention = opened.plugin->fuses_attention();
    using Target = Placement::Target;
    placement.target = about.platform == "cpu"   ? Target::kXlaCpu
                       : about.platform == "tpu" ? Target::kTpu
                                                 : Target::kGpu;
    placement.memory_bytes =
        about.memory_bytes.value_or(placement.memory_bytes / opened.plugin->local().count);
  }
  if (machine.memory_gib > 0)
    placement.memory_bytes = static_cast<int64_t>(machine.memory_gib * 0x1p30);
  return placement;
}

Workload Preflight(const Workload& workload, const Placement& placement, Freedom freedom) {
  const std::optional<Workload> fitted =
      FitToMemory(workload, placement, freedom.HarmlessFor(workload.model));
  if (!fitted) throw InputError("{}", ExplainShortage(workload, placement));
  if (const std::string change = DescribeFit(workload, *fitted, placement); !change.empty())
    LogLine(change);
  // The cpu back end's own flags have been checked already.
  if (placement.target == Placement::Target::kCpu) return *fitted;
  const std::vector<std::string> faults =
      FaultsOnTarget(*DeviceWork(*fitted, placement).accumulate, placement);
  if (!faults.empty()) throw InputError("{}", faults[0]);
  return *fitted;
}

void LogPlacement(const Workload& workload, const Placement& placement,
                  const OpenedBackend& opened) {
  if (const std::string gpu = opened.plugin ? "" : IdleGpuName(); !gpu.empty()) {
    LogInfo("This machine's {} is idle. To train on it, give --backend xla (its plugin: {}).", gpu,
            xla::InstallCommand("cuda"));
  }
  if (!opened.plugin && placement.devices == 1) return;
  const Mesh mesh = opened.backend->place().mesh;
  LogInfo("Devices: {} of {}, in {}{}{}.", mesh.size(),
          opened.plugin ? "XLA's " + opened.plugin->about().device_kind
                        : fmt::format("{} thread(s)", placement.threads),
          NameOf(placement.precision),
          mesh.size() > 1
              ? fmt::format("; {} data shard(s) by {} model shard(s)", mesh.data, mesh.model)
              : "",
          placement.mesh.zero > 0 ? fmt::format(", ZeRO {}", placement.mesh.zero) : "");
  for (const std::string& note : MeshNotes(workload, placement)) LogWarning("{}", note);
}

}  // namespace pentad::jobs
