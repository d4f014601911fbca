#include "backends/cpu/executable.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/call.h"
#include "backends/cpu/memory_plan.h"
#include "backends/cpu/schedule.h"

namespace pentad::cpu {
namespace {

class CpuExecutable : public Executable {
 public:
  CpuExecutable(Program program, Device& device)
      : program_(std::move(program)),
        stages_(Schedule(program_)),
        plan_(PlanMemory(program_, stages_, device.pool.size(), device.lends_variables)),
        device_(device) {
    frame_.pool = &device.pool;
    frame_.communicator = &device.communicator;
    frame_.profile = device.profile.get();
    frame_.locations.resize(program_.buffers.size());
    for (const int input : program_.layouts) {
      const Buffer& ids = program_.buffers[input];
      frame_.layouts.emplace_back(ids.name, ids.type.dims[0].size, ids.type.dims[1].size);
    }
    for (const auto& [name, result] : program_.outputs) {
      outputs_[name] = Tensor(result.type.dtype, ShapeOf(result.type.dims));
    }
    FindSources();
  }

  const TensorMap& Run(const TensorMap& inputs) override {
    BindSources(inputs);
    BindTemporaries();
    for (size_t i = 0; i < program_.layouts.size(); ++i) {
      const Buffer& ids = program_.buffers[program_.layouts[i]];
      frame_.layouts[i].Update(CheckedInput(inputs, ids.name, ids.type).elements<int32_t>());
    }
    for (const Stage& stage : stages_) RunStage(program_, stage, frame_);
    for (const auto& [name, result] : program_.outputs) {
      Copy(result.buffer, DataOf(outputs_.find(name)->second));
    }
    for (const auto& [variable, value] : program_.assignments) {
      Copy(value, frame_.locations[variable].data);
    }
    for (const Source& source : sources_) {
      if (source.assigned) source.variable->MarkWritten();
    }
    return outputs_;
  }

  int64_t temporary_bytes() const override {
    return (plan_.shared_size + device_.pool.size() * plan_.per_thread_size) *
           int64_t{sizeof(float)};
  }

 private:
  // A buffer that comes from a variable.
  struct Source {
    int buffer;
    Variable* variable;
    bool read, assigned;
  };

  void FindSources() {
    std::vector<bool> read(program_.buffers.size()), assigned(program_.buffers.size());
    for (const Stage& stage : stages_) {
      for (const int step : stage.steps) {
        for (const Access& access : program_.steps[step].reads) {
          if (access) read[access.buffer] = true;
        }
      }
    }
    for (const auto& [name, result] : program_.outputs) read[result.buffer] = true;
    for (const auto& [variable, value] : program_.assignments) assigned[variable] = true;
    for (int index = 0; index < std::ssize(program_.buffers); ++index) {
      const Buffer& buffer = program_.buffers[index];
      if (!read[index] && !assigned[index]) continue;
      if (buffer.kind == Buffer::kConstant) frame_.locations[index].data = DataOf(buffer.constant);
      if (buffer.kind == Buffer::kInput) inputs_.push_back(index);
      if (buffer.kind == Buffer::kVariable || buffer.kind == Buffer::kPackedVariable) {
        Variable& variable = device_.variables[buffer.name];
        if (buffer.kind == Buffer::kVariable) variable.KeepWhole();
        sources_.push_back({index, &variable, read[index], assigned[index]});
      }
    }
  }

  void BindSources(const TensorMap& inputs) {
    for (const int index : inputs_) {
      const Buffer& buffer = program_.buffers[index];
      frame_.locations[index].data = DataOf(CheckedInput(inputs, buffer.name, buffer.type));
    }
    for (const Source& source : sources_) {
      const Buffer& buffer = program_.buffers[source.buffer];
      if (!source.read) source.variable->Allocate(buffer.type, device_.arena);
      const auto [elements, packing] = source.variable->Bind(buffer, device_.pool, device_.arena);
      frame_.locations[source.buffer] = {.data = elements, .packing = packing};
    }
  }

  void BindTemporaries() {
    const size_t bytes = temporary_bytes();
    if (device_.workspace.size() < bytes) {
      device_.workspace = {};  // First, so that the two never add up.
      device_.workspace = AlignedMemory(bytes);
      device_.workspace.PreferHugePages();
    }
    auto* const shared = reinterpret_cast<float*>(device_.workspace.data());
    float* const per_thread = shared + plan_.shared_size;
    frame_.scratch = {per_thread + plan_.scratch_offset, plan_.per_thread_size};
    for (size_t buffer = 0; buffer < plan_.places.size(); ++buffer) {
      const MemoryPlan::Place& place = plan_.places[buffer];
      Frame::Location& location = frame_.locations[buffer];
      if (place.area == MemoryPlan::Place::kShared) {
        location = {shared + place.offset};
      } else if (place.area == MemoryPlan::Place::kPerThread) {
        location = {per_thread + place.offset, plan_.per_thread_size};
      } else if (place.area == MemoryPlan::Place::kInVariable) {
        location = {frame_.locations[place.variable].data + place.offset};
      }
      if (place.parts_offset >= 0) {
        location.parts = shared + place.parts_offset;
        location.part_stride = place.part_stride;
      }
    }
  }

  void Copy(int buffer, float* to) const {
    const float* from = frame_.locations[buffer].data;
    if (from != to) std::memcpy(to, from, program_.buffers[buffer].size * sizeof(float));
  }

  const Program program_;
  const std::vector<Stage> stages_;
  const MemoryPlan plan_;
  Device& device_;
  std::vector<int> inputs_;
  std::vector<Source> sources_;
  Frame frame_;
  TensorMap outputs_;
};

}  // namespace

std::unique_ptr<Executable> MakeExecutable(Program program, Device& device) {
  return std::make_unique<CpuExecutable>(std::move(program), device);
}

}  // namespace pentad::cpu
