#include "backends/xla/ahead/absent_devices.h"

#include "backends/xla/failures.h"
#include "base/log.h"

namespace pentad::xla {
namespace {

class AbsentProgram : public DeviceProgram {
 public:
  AbsentProgram(const Graph& graph, int64_t temporary_bytes) : temporary_bytes_(temporary_bytes) {
    for (const auto& [name, port] : graph.outputs())
      zeros_[name] = Tensor(graph.type(port).dtype, ShapeOf(graph.type(port).dims));
  }

  Outputs Start(std::span<const TensorMap> /*inputs*/) override {
    return [zeros = zeros_](size_t /*index*/) { return zeros; };
  }
  int64_t temporary_bytes() const override { return temporary_bytes_; }

 private:
  TensorMap zeros_;
  int64_t temporary_bytes_;
};

}  // namespace

AbsentDevices::AbsentDevices(const Options& options) : options_(options), dumps_(options.dump) {
  for (int host = 0; host < options.hosts; ++host) {
    for (int local = 0; local < options.devices_per_host; ++local) ids_.push_back({host, local});
  }
  if (options.compiler)
    compiler_.emplace(*options.compiler, options.hosts, options.devices_per_host, options.cache);
}

Tensor AbsentDevices::GetVariable(int /*device*/, const std::string& name) const {
  throw Error("the variable {} is on a device that is not here", name);
}

std::unique_ptr<DeviceProgram> AbsentDevices::Compile(const Graph& graph,
                                                      const CompileOptions& options,
                                                      const DeviceRange& range) {
  ModuleOptions chosen{
      .precision = options_.precision,
      .fused_kernels = options_.platform == "cuda" && options_.precision == Precision::kBf16,
      .for_tpu = options_.platform == "tpu",
      .for_inference = options.for_inference,
      .devices = range};
  try {
    return CompileWith(graph, chosen);
  } catch (const Error& error) {
    if (!std::exchange(chosen.fused_kernels, false)) throw;
    LogWarning("a run would do without the fused kernels, since {}", error.what());
    return CompileWith(graph, chosen);
  }
}

std::unique_ptr<DeviceProgram> AbsentDevices::CompileWith(const Graph& graph,
                                                          const ModuleOptions& chosen) {
  const Module module = WriteModule(graph, chosen);
  Program program{.cost = {}, .file = dumps_.Add(module.text)};
  for (const Module::Slot& slot : module.arguments) {
    if (slot.is_variable)
      program.variable_bytes += ElementCount(slot.type.dims) *
                                (slot.in_bf16 ? 2 : static_cast<int64_t>(SizeOf(slot.type.dtype)));
  }
  if (compiler_) {
    CompileOrExplain("an H100", module, chosen, [&](const std::string& text) {
      program.cost = compiler_.value().Compile(text, chosen.devices.count);
    });
  }
  programs_.push_back(program);
  return std::make_unique<AbsentProgram>(graph,
                                         program.cost.value_or(ProgramCost()).temporary_bytes);
}

}  // namespace pentad::xla
