#pragma once

#include "backends/xla/hlo/module.h"
#include "backends/xla/pjrt/client.h"
#include "tensor/lazy_tensors.h"

namespace pentad::xla {

// The variables of a plugin's devices. Several threads may call it if each keeps to its own
// devices.
class DeviceVariables {
 public:
  // Compiles StableHLO for one device, and keeps it.
  using Compiler = std::function<pjrt::LoadedExecutable*(const std::string& text, int device)>;

  DeviceVariables(const Client& client, Compiler compiler)
      : client_(client), compiler_(std::move(compiler)), arrays_(client.devices().size()) {}

  // As in Devices.
  void Set(int device, const std::string& name, const Tensor& value);
  void SetZeros(int device, const std::string& name, const TensorSpec& spec);
  void Lengthen(int device, const std::string& name, int64_t rows);
  Tensor Get(int device, const std::string& name) const;

  // What a program takes for a slot, and what it gave for one.
  pjrt::Buffer* Argument(int device, const Module::Slot& slot);
  void Assign(int device, const Module::Slot& slot, BufferHandle result);

 private:
  // With neither buffer it is zeros, which are made on the device when a program needs them.
  struct Array {
    TensorSpec spec;
    BufferHandle exact = {}, in_bf16 = {};
  };

  BufferHandle Made(int device, const Module::Slot& slot, pjrt::Buffer* exact) const;

  const Client& client_;
  const Compiler compiler_;
  std::vector<std::map<std::string, Array>> arrays_;
};

}  // namespace pentad::xla
