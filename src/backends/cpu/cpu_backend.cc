#include "backends/cpu/cpu_backend.h"

#include <fmt/format.h>

#include "backends/cpu/device.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/lower/lower_graph.h"

namespace pentad {
namespace {

class CpuBackend : public Backend {
 public:
  CpuBackend(const CpuOptions& options, comm::Group& processes)
      : quantize_(options.quantize), device_(options.threads, processes) {
    if (options.profile.empty()) return;
    std::filesystem::path trace = options.profile;
    if (!processes.is_leader()) trace += fmt::format(".{}", processes.rank());
    device_.profile = cpu::Profile::At(trace);
  }

  void SetVariable(const std::string& name, Tensor value) override {
    device_.variables[name].Set(std::move(value));
  }
  Tensor GetVariable(const std::string& name) const override {
    const auto found = device_.variables.find(name);
    return found != device_.variables.end() ? found->second.Get(name) : cpu::Variable().Get(name);
  }
  std::unique_ptr<Executable> Compile(const Graph& graph, const CompileOptions& options) override {
    const cpu::LoweringOptions lowering{options.for_inference, options.for_inference && quantize_,
                                        device_.pool.size()};
    return cpu::MakeExecutable(cpu::LowerGraph(graph, lowering), device_);
  }

 private:
  const bool quantize_;
  cpu::Device device_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(const CpuOptions& options, comm::Group& processes) {
  return std::make_unique<CpuBackend>(options, processes);
}

}  // namespace pentad
