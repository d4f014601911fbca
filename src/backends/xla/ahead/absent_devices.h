#pragma once

#include <optional>
#include <utility>

#include "backends/xla/ahead/gpu_compiler.h"
#include "backends/xla/dumps.h"
#include "backends/xla/hlo/module.h"
#include "runtime/devices.h"

namespace pentad::xla {

// Accelerators that are not here. They take a job's calls as real ones would, write each program,
// and compile it if they can. Nothing is stored or computed: every result is zeros.
class AbsentDevices : public Devices {
 public:
  struct Options {
    std::string platform;  // "cuda" or "tpu".
    int hosts = 1, devices_per_host = 1;
    Precision precision = Precision::kBf16;
    // The CUDA plugin.
    std::optional<PluginFile> compiler = {};
    std::filesystem::path cache = {}, dump = {};
  };
  struct Program {
    std::optional<ProgramCost> cost;
    // Of the variables that it reads or assigns, on one device.
    int64_t variable_bytes = 0;
    std::filesystem::path file;
  };

  explicit AbsentDevices(const Options& options);

  // Those that were written since the last call.
  std::vector<Program> TakePrograms() { return std::exchange(programs_, {}); }

  const std::vector<DeviceId>& ids() const override { return ids_; }
  DeviceRange local() const override { return {0, count()}; }
  comm::Group& processes() const override { return comm::Alone(); }
  bool compiles_slowly() const override { return true; }

  void SetVariable(int /*device*/, const std::string& /*name*/, Tensor /*value*/) override {}
  void SetZeros(int /*device*/, const std::string& /*name*/, const TensorSpec& /*spec*/) override {}
  void LengthenVariable(int /*device*/, const std::string& /*name*/, int64_t /*rows*/) override {}
  Tensor GetVariable(int device, const std::string& name) const override;
  std::unique_ptr<DeviceProgram> Compile(const Graph& graph, const CompileOptions& options,
                                         const DeviceRange& range) override;

 private:
  std::unique_ptr<DeviceProgram> CompileWith(const Graph& graph, const ModuleOptions& chosen);

  const Options options_;
  std::vector<DeviceId> ids_;
  std::optional<GpuCompiler> compiler_;
  Dumps dumps_;
  std::vector<Program> programs_;
};

}  // namespace pentad::xla
