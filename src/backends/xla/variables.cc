#include "backends/xla/variables.h"

namespace pentad::xla {

void DeviceVariables::Set(int device, const std::string& name, const Tensor& value) {
  // First, so that the two never add up.
  arrays_[device].erase(name);
  if (value.size() == 0) return;
  try {
    arrays_[device][name] = {{value.dtype(), value.shape()}, client_.Upload(value, device)};
  } catch (const PluginError& error) {
    throw Error("cannot put {} ({}) on device {}: {}\n'pentad check' says what fits.", name,
                Describe(value.dtype(), value.shape()), device, error.what());
  }
}

void DeviceVariables::SetZeros(int device, const std::string& name, const TensorSpec& spec) {
  arrays_[device][name] = {spec};
}

void DeviceVariables::Lengthen(int device, const std::string& name, int64_t rows) {
  Array& array = arrays_[device].at(name);
  Module::Slot slot{
      .name = name, .type = {array.spec.dtype, {}}, .is_variable = true, .in_bf16 = !array.exact};
  for (const int64_t size : array.spec.shape) slot.type.dims.push_back({"", size});
  if (array.exact || array.in_bf16) {
    pjrt::LoadedExecutable* const lengthener =
        compiler_(WriteLengthener(slot, rows, client_.has_flat_buffers()), device);
    pjrt::Buffer* const before = (slot.in_bf16 ? array.in_bf16 : array.exact).get();
    Assign(device, slot, std::move(client_.Execute(lengthener, {{before}}, 1)[0].results[0]));
  }
  array.spec.shape[0] = rows;
}

Tensor DeviceVariables::Get(int device, const std::string& name) const {
  const auto found = arrays_[device].find(name);
  if (found == arrays_[device].end()) throw Error("the variable {} has no value", name);
  const auto& [spec, exact, in_bf16] = found->second;
  if (exact) return Download(client_, exact.get(), spec.dtype, spec.shape).Wait();
  if (in_bf16) throw Error("the cache {} is in bf16, and stays on its device", name);
  return {spec.dtype, spec.shape};
}

pjrt::Buffer* DeviceVariables::Argument(int device, const Module::Slot& slot) {
  const TensorSpec wanted{slot.type.dtype, ShapeOf(slot.type.dims)};
  const auto found = arrays_[device].find(slot.name);
  const TensorSpec* const held = found != arrays_[device].end() ? &found->second.spec : nullptr;
  if (held == nullptr || held->dtype != wanted.dtype || held->shape != wanted.shape) {
    if (slot.is_read) {
      throw Error("the variable {} {}, but the graph needs {}", slot.name,
                  held != nullptr ? "is " + Describe(held->dtype, held->shape) : "has no value",
                  Describe(slot.type));
    }
    SetZeros(device, slot.name, wanted);
  }
  Array& array = arrays_[device].at(slot.name);
  BufferHandle& buffer = slot.in_bf16 ? array.in_bf16 : array.exact;
  if (!buffer) buffer = Made(device, slot, array.exact.get());
  return buffer.get();
}

void DeviceVariables::Assign(int device, const Module::Slot& slot, BufferHandle result) {
  Array& array = arrays_[device].at(slot.name);
  array.exact.reset();
  array.in_bf16.reset();
  (slot.in_bf16 ? array.in_bf16 : array.exact) = std::move(result);
}

BufferHandle DeviceVariables::Made(int device, const Module::Slot& slot,
                                   pjrt::Buffer* exact) const {
  // Below this, sending zeros is quicker than compiling a program that makes them.
  constexpr int64_t kMostElementsSent = 1 << 23;
  if (!slot.in_bf16 && ElementCount(slot.type.dims) <= kMostElementsSent)
    return client_.Upload(Tensor(slot.type.dtype, ShapeOf(slot.type.dims)), device);
  std::vector<pjrt::Buffer*> arguments;
  if (exact != nullptr) arguments.push_back(exact);
  pjrt::LoadedExecutable* const maker =
      compiler_(WriteMaker(slot, exact != nullptr, client_.has_flat_buffers()), device);
  return std::move(client_.Execute(maker, {arguments}, 1)[0].results[0]);
}

}  // namespace pentad::xla
