#include "backends/cpu/cpu_backend.h"

#include "backends/cpu/device.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/lower/lower_graph.h"

namespace pentad {
namespace {

class CpuBackend : public Backend {
 public:
  CpuBackend(int threads, comm::Group& processes) : device_(threads, processes) {}

  void SetVariable(const std::string& name, Tensor value) override {
    device_.variables.Set(name, std::move(value));
  }
  Tensor GetVariable(const std::string& name) const override { return device_.variables.Get(name); }
  std::unique_ptr<Executable> Compile(const Graph& graph, const CompileOptions& options) override {
    return cpu::MakeExecutable(cpu::LowerGraph(graph, options, device_.pool.size()), device_);
  }

 private:
  cpu::Device device_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(int threads, comm::Group& processes) {
  return std::make_unique<CpuBackend>(threads, processes);
}

}  // namespace pentad
