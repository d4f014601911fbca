#include "backends/xla/xla_devices.h"

#include <atomic>
#include <cstdlib>
#include <numeric>

#include "backends/xla/compile_cache.h"
#include "backends/xla/cudnn_probe.h"
#include "backends/xla/failures.h"
#include "backends/xla/program.h"
#include "base/files.h"
#include "base/hardware.h"
#include "base/log.h"
#include "base/system.h"
#include "comm/world.h"

namespace pentad::xla {
namespace {

ClientOptions ClientOptionsFor(const XlaOptions& options) {
  const comm::Group& world = comm::World();
  const std::string& platform = options.plugin.platform;
  if (platform == "cpu") {
    if (world.size() > 1) {
      throw InputError(
          "XLA's CPU plugin cannot cross processes. Give --devices {} to one process, or use "
          "--backend cpu.",
          world.size());
    }
    return {{"cpu_device_count", int64_t{std::max(options.devices, 1)}}};
  }
  ClientOptions chosen;
  if (platform != "cuda" && platform != "rocm") return chosen;
  if (world.size() > 1)
    chosen = {{"node_id", int64_t{world.rank()}}, {"num_nodes", int64_t{world.size()}}};
  // Processes that share a host take a GPU each, unless they are told to take more.
  const comm::Place& own = comm::Places()[world.rank()];
  const bool shares_host = std::ranges::count(comm::Places(), own.host, &comm::Place::host) > 1;
  if (options.devices > 0 || shares_host) {
    std::vector<int64_t> visible(std::max(options.devices, 1));
    std::iota(visible.begin(), visible.end(), own.local * std::ssize(visible));
    chosen["visible_devices"] = visible;
  }
  return chosen;
}

CompilerFlags CompilerFlagsFor(const PluginFile& plugin) {
  // The fast forms lose a NaN.
  if (plugin.platform == "cpu") return {{"xla_cpu_enable_fast_min_max", false}};
  CompilerFlags flags;
  // Processes compile at their own pace and from their own caches, so none may wait for another.
  if (plugin.platform != "tpu" && comm::World().size() > 1)
    flags["xla_gpu_shard_autotuning"] = false;
  for (const char* toolkit : {"cu13", "cuda_nvcc"}) {
    // NVIDIA's wheels put ptxas and libdevice beside the plugin's package.
    const std::filesystem::path folder = plugin.file.parent_path() / "../../nvidia" / toolkit;
    if (exists(folder / "nvvm")) flags.emplace("xla_gpu_cuda_data_dir", canonical(folder).string());
  }
  return flags;
}

class PluginDevices : public XlaDevices {
 public:
  explicit PluginDevices(const XlaOptions& options)
      : options_(options),
        client_(Plugin::Load(options.plugin.file), ClientOptionsFor(options),
                comm::World().size() > 1 ? &comm::WorldStore() : nullptr),
        about_{client_.platform(),
               client_.platform_version(),
               client_.plugin().api_version(),
               client_.plugin().stablehlo_version(),
               client_.devices()[local().first].kind,
               client_.MemoryBytes(local().first)},
        flags_(CompilerFlagsFor(options.plugin)),
        cache_(options.cache),
        variables_(count()) {
    if (ids().back().host + 1 != processes().size()) {
      throw InputError(
          "the job has {} process(es), but the plugin's devices belong to {}. Start one for each "
          "host.",
          processes().size(), ids().back().host + 1);
    }
    if (options.devices > 0 && options.devices != local().count) {
      throw InputError("--devices asks for {}, but the plugin gives this process {}",
                       options.devices, local().count);
    }
    if (!options.dump.empty()) MakeDirectories(options.dump);
    cudnn_attention_ = options.cudnn_attention ? *options.cudnn_attention : CudnnAttentionWorks();
  }

  const About& about() const override { return about_; }
  int programs_compiled() const override { return compiled_; }
  const std::vector<DeviceId>& ids() const final { return client_.ids(); }
  DeviceRange local() const final { return client_.local(); }
  comm::Group& processes() const final { return comm::World(); }
  bool compiles_slowly() const override { return true; }

  void SetVariable(int device, const std::string& name, Tensor value) override {
    // First, so that the two never add up.
    variables_[device].erase(name);
    if (value.size() == 0) return;
    try {
      variables_[device][name] = {client_.Upload(value, device), value.dtype(), value.shape()};
    } catch (const PluginError& error) {
      throw Error("cannot put {} ({}) on device {}: {}\n'pentad check' says what fits.", name,
                  Describe(value.dtype(), value.shape()), device, error.what());
    }
  }

  Tensor GetVariable(int device, const std::string& name) const override {
    const auto found = variables_[device].find(name);
    if (found == variables_[device].end() || !found->second.buffer)
      throw Error("the variable {} has no value", name);
    const DeviceArray& array = found->second;
    return Download(client_, array.buffer.get(), array.dtype, array.shape).Wait();
  }

  std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& /*options*/,
                                         const DeviceRange& range) override {
    try {
      return CompileWith(graph, {options_.precision, cudnn_attention_, range});
    } catch (const Error& error) {
      // The probe tried only one shape.
      if (!cudnn_attention_ || options_.cudnn_attention) throw;
      LogInfo("Trying again without cuDNN's attention, since {}", error.what());
      return CompileWith(graph, {options_.precision, false, range});
    }
  }

 private:
  std::unique_ptr<DeviceProgram> CompileWith(const Graph& graph, ModuleOptions options) {
    options.flat_buffers = client_.has_flat_buffers();
    Module module = WriteModule(graph, options);
    if (!options_.dump.empty() && processes().is_leader()) {
      WriteFileAtomically(options_.dump / fmt::format("program_{:03}.mlir", dumped_++),
                          module.text);
    }
    const std::string encoded = EncodeCompileOptions(
        std::span(client_.devices()).subspan(options.devices.first, options.devices.count), flags_);
    const std::string key = module.text + encoded + MachineKey();
    ExecutableHandle executable = FromCache(key);
    if (!executable) executable = CompileAnew(module, options, encoded, key);
    return MakeProgram(client_, variables_, std::move(module), options, std::move(executable));
  }

  ExecutableHandle FromCache(const std::string& key) const {
    try {
      const std::optional<std::string> bytes = cache_.Find(key);
      return bytes ? client_.Deserialize(*bytes) : nullptr;
    } catch (const PluginError&) {
      return nullptr;
    }
  }

  ExecutableHandle CompileAnew(const Module& module, const ModuleOptions& options,
                               const std::string& encoded, const std::string& key) {
    constexpr double kNoticeableSeconds = 2;
    const double start = MonotonicSeconds();
    ExecutableHandle executable;
    try {
      executable = client_.Compile(module.text, encoded);
    } catch (const PluginError& error) {
      ThrowExplained(error, "to compile a program for " + about_.platform, module, options,
                     [&](const Module& part) {
                       try {
                         return client_.Compile(part.text, encoded) != nullptr;
                       } catch (const PluginError&) {
                         return false;
                       }
                     });
    }
    ++compiled_;
    if (const double seconds = MonotonicSeconds() - start; seconds > kNoticeableSeconds) {
      LogInfo("XLA compiled a program in {:.0f} s.", seconds);
    }
    try {
      if (!options_.cache.empty()) cache_.Store(key, client_.Serialize(executable.get()));
    } catch (const PluginError& error) {
      LogWarning("the plugin cannot save a compiled program: {}", error.what());
    }
    return executable;
  }

  // What compiled code depends on beside its module and options.
  std::string MachineKey() const {
    const std::filesystem::path& file = client_.plugin().file();
    const char* const flags = std::getenv("XLA_FLAGS");
    return fmt::format("{} {} {} {} {} {} {} {}", file.string(), file_size(file),
                       last_write_time(file).time_since_epoch().count(), about_.platform_version,
                       about_.device_kind, count(), flags != nullptr ? flags : "",
                       ProcessorFeatures());
  }

  bool CudnnAttentionWorks() {
    if (about_.platform != "cuda" || options_.precision != Precision::kBf16) return false;
    const std::string fault =
        ProbeCudnnAttention([&](const Graph& graph, const TensorMap& inputs, bool cudnn) {
          return CompileWith(graph, {Precision::kBf16, cudnn, {local().first, 1}})
              ->Start({&inputs, 1})(0);
        });
    if (!fault.empty()) LogInfo("cuDNN's attention is not used: {}", fault);
    // Every process must write the same programs.
    return std::ranges::all_of(comm::GatherTexts(processes(), fault), &std::string::empty);
  }

  const XlaOptions options_;
  const Client client_;
  const About about_;
  const CompilerFlags flags_;
  const CompileCache cache_;
  DeviceVariables variables_;
  bool cudnn_attention_ = false;
  std::atomic<int> compiled_ = 0, dumped_ = 0;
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
