#pragma once

#include "backends/xla/hlo/module.h"
#include "backends/xla/pjrt/client.h"

namespace pentad::xla {

struct DeviceArray {
  BufferHandle buffer;
  DType dtype;
  Shape shape;
};

// By device number, then by name.
using DeviceVariables = std::vector<std::map<std::string, DeviceArray>>;

// The client and the variables must outlive it.
std::unique_ptr<DeviceProgram> MakeProgram(const Client& client, DeviceVariables& variables,
                                           Module module, const ModuleOptions& options,
                                           ExecutableHandle executable);

}  // namespace pentad::xla
