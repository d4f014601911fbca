#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "backends/xla/hlo/module.h"
#include "backends/xla/plugin_search.h"
#include "runtime/devices.h"

namespace pentad::xla {

// Of a GPU's memory. The rest is left to CUDA's own code, cuBLAS and NCCL.
inline constexpr double kGpuMemoryShare = 0.92;

struct XlaOptions {
  PluginFile plugin;
  int devices = 0;  // In this process; 0 for the plugin's own choice.
  Precision precision = Precision::kF32;
  // If empty, it is used in bf16 on CUDA once it has passed a probe.
  std::optional<bool> fused_kernels = {};
  // Folders for compiled programs and for each module's text. Either may be empty.
  std::filesystem::path cache = {}, dump = {};
};

// The devices of a PJRT plugin, in every process of the job.
class XlaDevices : public Devices {
 public:
  struct About {
    std::string platform, platform_version, api_version, stablehlo_version;
    // Of this process's first device.
    std::string device_kind;
    std::optional<int64_t> memory_bytes;
    Precision precision;
  };

  static std::unique_ptr<XlaDevices> Open(const XlaOptions& options);

  virtual const About& about() const = 0;
  virtual bool fuses_attention() const = 0;
  // The most memory that has been in use on that device, if the plugin says.
  virtual std::optional<int64_t> peak_bytes() const = 0;
};

}  // namespace pentad::xla
