#include "jobs/devices.h"

#include <algorithm>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "comm/group.h"
#include "comm/world.h"
#include "runtime/devices.h"

namespace pentad::jobs {
namespace {

// The back end of this process alone.
std::unique_ptr<Backend> MakeHostBackend(const plan::Machine& machine) {
  if (machine.backend == "cpu") {
    const bool bf16 = machine.precision == "bf16";
    if (bf16 && !HasBf16DotProduct())
      LogWarning(
          "this processor has no bf16 matmuls, so they are imitated, which is slower than f32");
    const std::filesystem::path trace = comm::World().is_leader() ? machine.profile : "";
    return MakeCpuBackend({ThreadsFor(machine), !machine.quantize.empty(), trace, bf16},
                          comm::World());
  }
  if (comm::World().size() > 1) throw InputError("the reference back end runs in one process");
  if (machine.threads > 1) LogWarning("the reference back end uses one thread");
  return MakeReferenceBackend();
}

std::string SettingsListing(const plan::Settings& settings) {
  std::string text;
  for (const Field& field : settings.ListFields()) {
    if (!field.group.empty())
      text += fmt::format("{} = {}\n", field.full_name(), Spelled(field.get()));
  }
  return text + settings.declarations;
}

}  // namespace

void RefuseFlagsOfOtherBackends(const plan::Machine& machine) {
  if (machine.process_count > 0 && machine.coordinator_address.empty()) {
    throw InputError("--process_count needs --coordinator_address HOST:PORT, where process 0 runs");
  }
  if (machine.backend != "cpu" && (!machine.quantize.empty() || !machine.profile.empty())) {
    throw InputError("{} is only for --backend cpu",
                     machine.quantize.empty() ? "--profile" : "--quantize");
  }
  if (machine.backend == "xla") {
    if (machine.threads > 0)
      LogWarning("--threads has no effect on xla, whose plugin chooses its own");
    return;
  }
  if (machine.devices > 1) {
    throw InputError(
        "--devices is for --backend xla. On cpu, each device is a process: pentad launch -n {} -- "
        "...",
        machine.devices);
  }
  for (const auto& [flag, given] :
       {std::pair{"--plugin", !machine.plugin.empty()},
        {"--dump", !machine.dump.empty()},
        {"--precision f64", machine.precision == "f64"},
        {"--precision bf16", machine.precision == "bf16" && machine.backend != "cpu"}}) {
    if (given) throw InputError("{} needs --backend xla", flag);
  }
}

int ThreadsFor(const plan::Machine& machine) {
  return machine.threads > 0 ? machine.threads : comm::ThreadsForThisRank();
}

MeshOptions MeshFor(const plan::Machine& machine, int devices) {
  MeshOptions mesh{.model_parallel = std::max(machine.model_parallel, 1),
                   .zero = machine.zero.empty() ? 0 : std::stoi(machine.zero)};
  if (devices == 1) {
    if (mesh.zero > 0) LogWarning("--zero has no effect on one device");
    return mesh;
  }
  if (machine.model_parallel == 0) mesh.model_parallel = machine.models_parts;
  if (machine.zero.empty() && machine.spreads_weights) mesh.zero = 3;
  return mesh;
}

xla::Precision PrecisionFor(const plan::Machine& machine, bool on_accelerator) {
  const std::string& name =
      machine.precision.empty() ? machine.models_precision : machine.precision;
  if (name == "f64") return xla::Precision::kF64;
  return name == "bf16" || (name.empty() && on_accelerator) ? xla::Precision::kBf16
                                                            : xla::Precision::kF32;
}

std::shared_ptr<Devices> OpenDevices(const plan::Machine& machine) {
  RefuseFlagsOfOtherBackends(machine);
  if (machine.backend == "xla") {
    const xla::PluginFile plugin = xla::ChoosePlugin(machine.plugin);
    return xla::XlaDevices::Open({.plugin = plugin,
                                  .devices = machine.devices,
                                  .precision = PrecisionFor(machine, plugin.is_for_accelerator()),
                                  .cache = CacheDirectory().empty() ? "" : CacheDirectory() / "xla",
                                  .dump = machine.dump});
  }
  std::vector<DeviceId> ids;
  for (const comm::Place& place : comm::Places()) ids.push_back({place.host, place.local});
  return MakeProcessDevices(MakeHostBackend(machine), comm::World(), std::move(ids));
}

OpenedBackend OpenBackend(const plan::Settings& settings) {
  const plan::Machine& machine = settings.machine;
  if (machine.backend != "xla" && comm::World().size() == 1) {
    RefuseFlagsOfOtherBackends(machine);
    MeshOf(1, MeshFor(machine, 1));
    return {MakeHostBackend(machine), nullptr, {}};
  }
  comm::RequireSame(comm::World(), "their configuration", SettingsListing(settings));
  const std::shared_ptr<Devices> devices = OpenDevices(machine);
  const MeshOptions mesh = MeshFor(machine, devices->count());
  comm::RequireSame(comm::World(), "their back end or mesh",
                    fmt::format("{} {} --model-parallel {} --zero {}", machine.backend,
                                machine.precision, mesh.model_parallel, mesh.zero));
  return {MakeMeshBackend(devices, mesh), std::dynamic_pointer_cast<xla::XlaDevices>(devices),
          mesh};
}

std::unique_ptr<Backend> MakeBackend(const plan::Settings& settings) {
  const plan::Machine& machine = settings.machine;
  if (machine.backend == "cpu" && machine.precision == "bf16")
    throw InputError(
        "decoding with --precision bf16 needs --backend xla. On cpu, --quantize int8 is faster.");
  return OpenBackend(settings).backend;
}

}  // namespace pentad::jobs
