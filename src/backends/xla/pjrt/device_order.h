#pragma once

#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backends/xla/pjrt/c_api.h"
#include "runtime/devices.h"

// Which of a plugin's devices is which of ours, and telling the compiler so.
namespace pentad::xla {

struct PluginDevice {
  int id;  // The plugin's. Ids may come in any order and have gaps.
  int process;
  std::string kind = {};
  pjrt::Device* handle = nullptr;
  std::vector<int64_t> torus_place = {};  // Outermost first. Only a TPU has one.
};

// Sorts by process and then by id, both as numbers, and returns each one's host and local index. In
// a torus, both the processes and the devices of each follow a path that only steps to neighbours.
std::vector<DeviceId> PutInOrder(std::vector<PluginDevice>& devices);

using CompilerFlags = std::map<std::string, std::variant<bool, int64_t, std::string>>;

// A CompileOptionsProto that runs replica i on devices[i].
std::string EncodeCompileOptions(std::span<const PluginDevice> devices, const CompilerFlags& flags,
                                 bool tuple_arguments = false);

}  // namespace pentad::xla
