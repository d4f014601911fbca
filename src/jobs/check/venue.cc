#include "jobs/check/venue.h"

#include <numeric>

#include "base/cache.h"
#include "base/system.h"
#include "comm/world.h"
#include "jobs/check/preflight.h"

namespace pentad::jobs {
namespace {

using Target = Placement::Target;

// The CUDA plugin, unless the user chose another.
std::optional<xla::PluginFile> GpuCompilerFor(const plan::Machine& machine, std::string& lack) {
  try {
    const xla::PluginFile plugin =
        xla::ChoosePlugin(machine.plugin.empty() ? "cuda" : machine.plugin);
    if (plugin.platform == "cuda") return plugin;
    if (machine.backend != "xla")
      throw InputError("--plugin needs --backend xla, unless it is CUDA's");
  } catch (const InputError&) {
    if (!machine.plugin.empty()) throw;
    lack =
        "the CUDA plugin is not installed. It needs no GPU: pip install jax-cuda13-pjrt==0.11.2 nvidia-cuda-nvcc nvidia-nvvm";
  }
  return std::nullopt;
}

bool IsPluginFor(const plan::Machine& machine, Target target) try {
  const xla::PluginFile plugin = xla::ChoosePlugin(machine.plugin);
  return plugin.is_for_accelerator() && (plugin.platform == "tpu") == (target == Target::kTpu);
} catch (const InputError&) {
  return false;
}

// With a target, the back end need not be able to start.
OpenedBackend OpenIfPossible(const plan::Settings& settings, const CheckOptions& options,
                             bool has_compiler, std::string& lack) {
  const bool is_needed = options.target.empty() || options.compare;
  try {
    xla::ChoosePlugin(settings.machine.plugin);
  } catch (const InputError& error) {
    if (is_needed) throw;
    if (lack.empty()) lack = error.what();
    return {};
  }
  try {
    return OpenBackend(settings);
  } catch (const InputError&) {
    if (is_needed || !has_compiler) throw;
    return {};
  }
}

}  // namespace

Venue::Venue(const plan::Settings& settings, const CheckOptions& options) {
  const plan::Machine& machine = settings.machine;
  if (options.tflops < 0 || options.bandwidth < 0 || options.devices_per_host < 0)
    throw InputError("--tflops, --bandwidth and --devices-per-host must be above 0");
  const bool names_accelerator = !options.target.empty() && options.target != "cpu";
  const Target named = options.target == "gpu" ? Target::kGpu : Target::kTpu;
  plan::Machine on_paper = machine;
  on_paper.devices = 0;
  on_paper.precision.clear();
  if (names_accelerator) on_paper.dump.clear();
  if (options.target == "gpu") on_paper.plugin.clear();
  RefuseFlagsOfOtherBackends(on_paper);

  const std::optional<xla::PluginFile> compiler =
      options.target == "gpu" ? GpuCompilerFor(machine, lack) : std::nullopt;
  if (machine.backend == "xla") {
    // The programs to dump are the target's.
    plan::Settings here = settings;
    if (names_accelerator && !IsPluginFor(machine, named)) here.machine.dump.clear();
    opened = OpenIfPossible(here, options, compiler.has_value(), lack);
  }
  if (opened.backend) {
    placement = PlacementOf(machine, opened);
  } else {
    placement.devices = std::max(machine.devices, comm::World().size());
    placement.mesh = MeshFor(machine, placement.devices);
    placement.threads = ThreadsFor(machine);
    placement.memory_bytes = AvailableMemoryBytes();
  }
  if (options.target == "cpu" && placement.is_accelerator())
    throw InputError("--target cpu contradicts the plugin, which is for a {}. Give --plugin cpu.",
                     placement.name());
  const bool is_absent = names_accelerator && named != placement.target;
  if (is_absent) placement.target = named;
  if (placement.target != Target::kCpu || !machine.precision.empty())
    placement.precision = PrecisionFor(machine, placement.is_accelerator());

  hardware = TypicalHardware(placement, options.target);
  if (options.tflops > 0) hardware.gflops = options.tflops * 1e3;
  if (options.bandwidth > 0) hardware.far_bandwidth = options.bandwidth;
  if (options.devices_per_host > 0) {
    if (placement.devices % options.devices_per_host != 0)
      throw InputError("{} devices do not fill hosts of {}. Give --devices a multiple of that.",
                       placement.devices, options.devices_per_host);
    hardware.devices_per_host = options.devices_per_host;
  }
  if (is_absent) {
    placement.memory_bytes = hardware.memory_bytes;
    placement.fuses_attention =
        named == Target::kGpu && placement.precision == xla::Precision::kBf16;
  }
  if (machine.memory_gib > 0)
    placement.memory_bytes = static_cast<int64_t>(machine.memory_gib * 0x1p30);
  if (!is_absent || (!compiler && machine.dump.empty())) return;

  const int per_host = placement.devices <= hardware.devices_per_host
                           ? placement.devices
                           : std::gcd(placement.devices, hardware.devices_per_host);
  xla::AbsentDevices::Options devices{
      .platform = named == Target::kGpu ? "cuda" : "tpu",
      .hosts = placement.devices / per_host,
      .devices_per_host = per_host,
      .precision = placement.precision,
      .compiler = compiler,
      .cache = CacheDirectory().empty() ? "" : CacheDirectory() / "xla",
      .dump = machine.dump};
  try {
    absent = std::make_shared<xla::AbsentDevices>(devices);
  } catch (const Error& error) {
    if (!machine.plugin.empty() || !compiler) throw;
    lack = fmt::format("the CUDA plugin that is installed cannot do that: {}", error.what());
    devices.compiler.reset();
    if (!machine.dump.empty()) absent = std::make_shared<xla::AbsentDevices>(devices);
  }
}

}  // namespace pentad::jobs
