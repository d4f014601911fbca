#include "backends/cpu/cpu_backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include "backends/cpu/device.h"
#include "backends/cpu/executable.h"
#include "backends/cpu/lower/builder.h"
#include "backends/cpu/packing.h"
#include "kernels/narrow_weights.h"

namespace pentad {
namespace {

class CpuBackend : public Backend {
 public:
  CpuBackend(const CpuOptions& options, comm::Group& processes)
      : quantize_(options.quantize), bf16_(options.bf16), device_(options.threads, processes) {
    device_.lends_variables = options.lends_variables;
    if (options.profile.empty()) return;
    std::filesystem::path trace = options.profile;
    if (!processes.is_leader()) trace += fmt::format(".{}", processes.rank());
    device_.profile = cpu::Profile::At(trace);
  }

  void SetVariable(const std::string& name, Tensor value) override {
    device_.variables[name].Set(std::move(value));
  }
  void DeclareVariables(const NamedTypes& types, VariableRole role) override {
    if (role != VariableRole::kOptimizerState) return;
    for (const auto& [name, type] : types) optimizer_state_.insert(name);
  }
  void SetZeros(const std::string& name, const TensorSpec& spec) override {
    constexpr int64_t kLeastMapped = 1 << 18;
    if (!optimizer_state_.contains(name) || ElementCount(spec.shape) < kLeastMapped)
      return SetVariable(name, Tensor::ForGradualUse(spec.dtype, spec.shape));
    // An optimiser reads each page before it writes it, and a page that was only read is copied
    // then, with every thread stopped. That took 17 s for NLLB's moments.
    Tensor zeros = device_.arena.Take(spec.dtype, spec.shape);
    std::ranges::fill(zeros.bytes(), std::byte{});
    SetVariable(name, std::move(zeros));
  }
  Tensor GetVariable(const std::string& name) const override {
    const auto found = device_.variables.find(name);
    return found != device_.variables.end() ? found->second.Get(name) : cpu::Variable().Get(name);
  }
  std::unique_ptr<Executable> Compile(const Graph& graph, const CompileOptions& options) override {
    const cpu::LoweringOptions lowering{options.for_inference, options.for_inference && quantize_,
                                        device_.pool.size(), !options.for_inference && bf16_,
                                        options.approximate};
    return cpu::MakeExecutable(cpu::LowerGraph(graph, lowering), device_);
  }

  bool approximates_faster() const override { return !quantize_; }

  std::vector<std::string> SetPacked(const cpu::PackedShapes& shapes, const LazyTensors& stored) {
    struct Load {
      std::string name, stored_name;
      cpu::PackedMatrix matrix;
    };
    std::vector<Load> loads;
    for (const auto& [name, form] : shapes) {
      const std::string quantized = cpu::QuantizedName(name, form);
      const bool is_ready = form.packing.quantized && stored.contains(quantized);
      if (!is_ready && !(stored.contains(name) && stored.specs.at(name).shape == form.shape &&
                         stored.specs.at(name).dtype == DType::kF32))
        continue;
      loads.push_back({name, is_ready ? quantized : name, {form.packing, form.shape, {}}});
    }
    // The largest go first, while there is most room for their originals.
    std::ranges::stable_sort(loads, std::greater(),
                             [](const Load& load) { return cpu::PackedSize(load.matrix.packing); });
    // A huge table is packed by all the threads, so that nothing else fills up beside its original.
    constexpr int64_t kHugeElements = 8 << 20;
    const auto is_huge = [](const Load& load) {
      return cpu::PackedSize(load.matrix.packing) >= kHugeElements;
    };
    const int64_t huge = std::ranges::count_if(loads, is_huge);
    std::mutex arena_mutex;
    const auto fill = [&](Load& load) {
      const bool is_shared_out = is_huge(load);
      auto& [name, stored_name, matrix] = load;
      const Tensor tensor = stored.Fetch(stored_name);
      if (!matrix.packing.quantized)
        matrix.packing.operands = kernels::NarrowestForm(cpu::DataOf(tensor), tensor.size());
      {
        const std::lock_guard lock(arena_mutex);
        matrix.elements = device_.arena.Take(DType::kU32, {cpu::PackedSize(matrix.packing)});
      }
      if (stored_name != name) {
        std::ranges::copy(tensor.bytes().first(matrix.elements.bytes().size()),
                          matrix.elements.bytes().begin());
      } else if (is_shared_out) {
        cpu::Pack(matrix.packing, cpu::DataOf(tensor), cpu::DataOf(matrix.elements), device_.pool);
      } else {
        cpu::Pack(matrix.packing, cpu::DataOf(tensor), cpu::DataOf(matrix.elements));
      }
    };
    std::for_each_n(loads.begin(), huge, fill);
    device_.pool.ParallelFor(std::ssize(loads) - huge,
                             [&](int64_t task, int) { fill(loads[huge + task]); });
    std::vector<std::string> names;
    for (Load& load : loads)
      device_.variables[names.emplace_back(load.name)].Set(std::move(load.matrix));
    return names;
  }

 private:
  const bool quantize_, bf16_;
  cpu::Device device_;
  std::set<std::string> optimizer_state_;
};

}  // namespace

std::unique_ptr<Backend> MakeCpuBackend(const CpuOptions& options, comm::Group& processes) {
  return std::make_unique<CpuBackend>(options, processes);
}

std::vector<std::string> SetPackedWeights(Backend& backend, const cpu::PackedShapes& shapes,
                                          const LazyTensors& stored) {
  auto* const own = dynamic_cast<CpuBackend*>(&backend);
  return own != nullptr ? own->SetPacked(shapes, stored) : std::vector<std::string>();
}

}  // namespace pentad
