#pragma once

#include "backends/xla/ahead/program_cost.h"
#include "backends/xla/compile_cache.h"
#include "backends/xla/pjrt/device_order.h"
#include "backends/xla/pjrt/plugin.h"
#include "backends/xla/plugin_search.h"

namespace pentad::xla {

// The CUDA plugin's compiler, for H100s that need not be here. With no GPU it cannot tune, so it
// takes its default for each product.
class GpuCompiler {
 public:
  // Its results are kept in `cache`, unless that is empty.
  GpuCompiler(const PluginFile& plugin, int hosts, int devices_per_host,
              const std::filesystem::path& cache);

  // Throws a PluginError if the compiler refuses the module.
  ProgramCost Compile(const std::string& module, int replicas) const;

 private:
  const Plugin& plugin_;
  const CompilerFlags flags_;
  const CompileCache cache_;
  const std::string shape_;
  Handle<pjrt::Topology, pjrt::TopologyDestroy> topology_;
};

}  // namespace pentad::xla
