#include "backends/xla/ahead/gpu_compiler.h"

#include <sstream>

#include "backends/xla/executables.h"

namespace pentad::xla {
namespace {

// A GpuTargetConfigProto, with NVIDIA's figures for the SXM model.
constexpr const char* kH100 = R"(
  platform_name: "CUDA"
  device_description_str: "NVIDIA H100 80GB HBM3"
  dnn_version_info { major: 9 minor: 10 }
  gpu_device_info {
    cuda_compute_capability { major: 9 feature_extension: ACCELERATED_FEATURES }
    core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
    device_memory_size: 84942979072 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
    threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
    registers_per_block_limit: 65536 registers_per_core_limit: 65536
    shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
    block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  })";

std::string OptimizedModuleOf(const Plugin& plugin, pjrt::Executable* executable) {
  pjrt::Padded<pjrt::Program> program;
  plugin.Call(pjrt::ExecutableOptimizedProgram{executable, &program});
  std::string proto(program.fields.code_size, '\0');
  program.fields.code = proto.data();
  plugin.Call(pjrt::ExecutableOptimizedProgram{executable, &program});
  return proto;
}

}  // namespace

GpuCompiler::GpuCompiler(const PluginFile& plugin, int hosts, int devices_per_host,
                         const std::filesystem::path& cache)
    : plugin_(Plugin::Load(plugin.file)),
      flags_(CompilerFlagsFor(plugin)),
      cache_(cache),
      shape_(fmt::format("1x{}x{}", hosts, devices_per_host)) {
  constexpr std::string_view kName = "cuda";
  const PluginOptions options = {{"target_config", std::string(kH100)}, {"topology", shape_}};
  const auto values = NamedValuesOf(options);
  topology_ = {
      plugin_.Call(pjrt::TopologyCreate{kName.data(), kName.size(), values.data(), values.size()})
          .topology,
      {&plugin_}};
}

ProgramCost GpuCompiler::Compile(const std::string& module, int replicas) const {
  std::vector<PluginDevice> devices;
  for (int id = 0; id < replicas; ++id) devices.push_back({.id = id, .process = 0});
  const std::string options = EncodeCompileOptions(devices, flags_);
  const std::string key =
      fmt::format("cost 1 {}{}{}{}{}", module, options, kH100, shape_, CompilerKey(plugin_));
  ProgramCost cost;
  if (std::istringstream(cache_.Find(key).value_or("")) >> cost.kernels >> cost.bytes_moved >>
      cost.temporary_bytes)
    return cost;

  const pjrt::Padded<pjrt::Program> program = ProgramOf(module);
  const Handle<pjrt::Executable, pjrt::ExecutableDestroy> executable(
      plugin_.Call(pjrt::CompileAhead{topology_.get(), &program, options.data(), options.size()})
          .executable,
      {&plugin_});
  cost = CostOfOptimizedModule(OptimizedModuleOf(plugin_, executable.get()));
  const auto memory = plugin_.Call(pjrt::ExecutableGetCompiledMemoryStats{executable.get()});
  cost.temporary_bytes =
      memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes;
  cache_.Store(key, fmt::format("{} {} {}", cost.kernels, cost.bytes_moved, cost.temporary_bytes));
  return cost;
}

}  // namespace pentad::xla
