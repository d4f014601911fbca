#include "backends/xla/xla_devices.h"

#include <cstdlib>
#include <mutex>
#include <numeric>

#include "backends/xla/dumps.h"
#include "backends/xla/executables.h"
#include "backends/xla/failures.h"
#include "backends/xla/kernel_probe.h"
#include "backends/xla/program.h"
#include "base/log.h"
#include "base/system.h"
#include "comm/world.h"

namespace pentad::xla {
namespace {

// The variables are JAX's, whose Python reads them and not the plugin.
PluginOptions GpuMemoryOptions() {
  double share = kGpuMemoryShare;
  for (const char* variable : {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"}) {
    const char* const text = std::getenv(variable);
    if (text == nullptr || *text == '\0') continue;
    char* end = nullptr;
    share = std::strtod(text, &end);
    if (*end != '\0' || !(share > 0 && share <= 1))
      throw InputError("{} is '{}', but must be above 0 and at most 1", variable, text);
  }
  const char* const set = std::getenv("XLA_PYTHON_CLIENT_PREALLOCATE");
  const std::string_view preallocate = set != nullptr ? set : "";
  return {{"memory_fraction", static_cast<float>(share)},
          {"preallocate", preallocate != "false" && preallocate != "False" && preallocate != "0"}};
}

PluginOptions ClientOptionsFor(const XlaOptions& options) {
  const comm::Group& world = comm::World();
  const std::string& platform = options.plugin.platform;
  if (platform == "cpu") {
    if (world.size() > 1) {
      throw InputError(
          "XLA's CPU plugin cannot cross processes. "
          "Give --devices {} to one process, or use --backend cpu.",
          world.size());
    }
    return {{"cpu_device_count", int64_t{std::max(options.devices, 1)}}};
  }
  PluginOptions chosen;
  if (platform != "cuda" && platform != "rocm") return chosen;
  chosen = GpuMemoryOptions();
  if (world.size() > 1)
    chosen.insert({{"node_id", int64_t{world.rank()}}, {"num_nodes", int64_t{world.size()}}});
  // Processes that share a host take a GPU each, unless they are told to take more.
  const comm::Place& own = comm::Places()[world.rank()];
  const bool shares_host = std::ranges::count(comm::Places(), own.host, &comm::Place::host) > 1;
  if (options.devices > 0 || shares_host) {
    std::vector<int64_t> visible(std::max(options.devices, 1));
    // A scheduler may have shown this process only its own, as srun --gpus-per-task does.
    const char* const shown =
        std::getenv(platform == "cuda" ? "CUDA_VISIBLE_DEVICES" : "ROCR_VISIBLE_DEVICES");
    const bool sees_own =
        shown != nullptr &&
        std::ranges::count(std::string_view(shown), ',') + 1 == std::ssize(visible);
    std::iota(visible.begin(), visible.end(), sees_own ? 0 : own.local * std::ssize(visible));
    chosen["visible_devices"] = visible;
  }
  return chosen;
}

const Plugin& LoadedPlugin(const PluginFile& plugin) {
  // As in JAX: a host that launches out of order is then an error, and not a hang.
  constexpr std::string_view kBarrierFlag = "--xla_tpu_use_enhanced_launch_barrier";
  const char* const set = std::getenv("LIBTPU_INIT_ARGS");
  if (const std::string flags = set != nullptr ? set : "";
      plugin.platform == "tpu" && flags.find(kBarrierFlag) == std::string::npos)
    setenv("LIBTPU_INIT_ARGS", fmt::format("{} {}=true", flags, kBarrierFlag).c_str(), 1);
  return Plugin::Load(plugin.file);
}

class PluginDevices : public XlaDevices {
 public:
  explicit PluginDevices(const XlaOptions& options)
      : options_(options),
        client_(LoadedPlugin(options.plugin), ClientOptionsFor(options),
                comm::World().size() > 1 ? &comm::WorldStore() : nullptr),
        about_{.platform = client_.platform(),
               .platform_version = client_.platform_version(),
               .api_version = client_.plugin().api_version(),
               .stablehlo_version = client_.plugin().stablehlo_version(),
               .device_kind = client_.devices()[local().first].kind,
               .memory_bytes = client_.MemoryOf(local().first).limit,
               .precision = options.precision},
        executables_(client_, CompilerFlagsFor(options.plugin), options.cache),
        dumps_(processes().is_leader() ? options.dump : ""),
        variables_(client_,
                   [this](const std::string& text, int device) { return Maker(text, device); }) {
    if (ids().back().host + 1 != processes().size()) {
      throw InputError(
          "the job has {} process(es), but the plugin's devices belong to {}. "
          "Start one for each host.",
          processes().size(), ids().back().host + 1);
    }
    if (options.devices > 0 && options.devices != local().count) {
      throw InputError("--devices asks for {}, but the plugin gives this process {}",
                       options.devices, local().count);
    }
    fused_kernels_ = options.fused_kernels ? *options.fused_kernels : FusedKernelsWork();
  }

  const About& about() const override { return about_; }
  std::optional<int64_t> peak_bytes() const override {
    return client_.MemoryOf(local().first).peak;
  }
  bool fuses_attention() const override { return fused_kernels_; }
  const std::vector<DeviceId>& ids() const final { return client_.ids(); }
  DeviceRange local() const final { return client_.local(); }
  comm::Group& processes() const final { return comm::World(); }
  bool compiles_slowly() const override { return true; }

  void SetVariable(int device, const std::string& name, Tensor value) override {
    variables_.Set(device, name, value);
  }
  void SetZeros(int device, const std::string& name, const TensorSpec& spec) override {
    variables_.SetZeros(device, name, spec);
  }
  void LengthenVariable(int device, const std::string& name, int64_t rows) override {
    variables_.Lengthen(device, name, rows);
  }
  Tensor GetVariable(int device, const std::string& name) const override {
    return variables_.Get(device, name);
  }

  std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& options,
                                         const DeviceRange& range) override {
    ModuleOptions chosen{.precision = options_.precision,
                         .fused_kernels = fused_kernels_,
                         .for_tpu = about_.platform == "tpu",
                         .for_inference = options.for_inference,
                         .devices = range};
    try {
      return CompileWith(graph, chosen);
    } catch (const SharingError&) {
      throw;
    } catch (const Error& error) {
      // The probe tried only a few shapes.
      if (!fused_kernels_ || options_.fused_kernels) throw;
      LogInfo("Trying again without the fused kernels, since {}", error.what());
      chosen.fused_kernels = false;
      return CompileWith(graph, chosen);
    }
  }

 private:
  std::unique_ptr<DeviceProgram> CompileWith(const Graph& graph, ModuleOptions options) {
    options.flat_buffers = client_.has_flat_buffers();
    Module module = WriteModule(graph, options);
    dumps_.Add(module.text);
    ExecutableHandle executable = executables_.For(
        module.text, module.arguments.size(), options.devices,
        [&](const std::string& encoded) { return CompileAnew(module, options, encoded); });
    return MakeProgram(client_, variables_, std::move(module), options, std::move(executable));
  }

  pjrt::LoadedExecutable* Maker(const std::string& text, int device) {
    const std::lock_guard lock(makers_mutex_);
    ExecutableHandle& maker = makers_[{text, device}];
    if (!maker) {
      maker = executables_.For(text, 1, {device, 1}, [&](const std::string& encoded) {
        return client_.Compile(text, encoded);
      });
    }
    return maker.get();
  }

  ExecutableHandle CompileAnew(const Module& module, const ModuleOptions& options,
                               const std::string& encoded) const {
    constexpr double kNoticeableSeconds = 2;
    const double start = MonotonicSeconds();
    ExecutableHandle executable;
    CompileOrExplain(about_.platform, module, options,
                     [&](const std::string& text) { executable = client_.Compile(text, encoded); });
    if (const double seconds = MonotonicSeconds() - start; seconds > kNoticeableSeconds) {
      LogInfo("XLA compiled a program in {:.0f} s.", seconds);
    }
    return executable;
  }

  bool FusedKernelsWork() {
    if (about_.platform != "cuda" || options_.precision != Precision::kBf16) return false;
    const std::string fault =
        ProbeFusedKernels([&](const Graph& graph, const TensorMap& inputs, bool fused) {
          return CompileWith(graph, {.precision = Precision::kBf16,
                                     .fused_kernels = fused,
                                     .devices = {local().first, 1}})
              ->Start({&inputs, 1})(0);
        });
    if (!fault.empty()) LogInfo("The fused kernels are not used: {}", fault);
    // Every process must write the same programs.
    return std::ranges::all_of(comm::GatherTexts(processes(), fault), &std::string::empty);
  }

  const XlaOptions options_;
  const Client client_;
  const About about_;
  Executables executables_;
  Dumps dumps_;
  std::mutex makers_mutex_;
  std::map<std::pair<std::string, int>, ExecutableHandle> makers_;
  DeviceVariables variables_;
  bool fused_kernels_ = false;
};

}  // namespace

std::unique_ptr<XlaDevices> XlaDevices::Open(const XlaOptions& options) {
  try {
    return std::make_unique<PluginDevices>(options);
  } catch (const PluginError& error) {
    throw InputError(
        "the plugin {} cannot start: {}\nCheck the driver, or choose another with --plugin.",
        options.plugin.file.string(), error.what());
  }
}

}  // namespace pentad::xla
