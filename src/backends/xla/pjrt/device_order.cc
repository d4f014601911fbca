#include "backends/xla/pjrt/device_order.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/protobuf.h"

namespace pentad::xla {

namespace {

using Place = std::vector<int64_t>;

// How far along a path `place` lies that sweeps the grid of `all` back and forth.
int64_t StepsAlongSnake(const Place& place, const std::vector<Place>& all) {
  int64_t steps = 0;
  for (size_t axis = 0; axis < place.size(); ++axis) {
    std::set<int64_t> lines;
    for (const Place& other : all) lines.insert(other.at(axis));
    const int64_t line = std::distance(lines.begin(), lines.find(place[axis])),
                  count = std::ssize(lines);
    steps = steps * count + (steps % 2 == 0 ? line : count - 1 - line);
  }
  return steps;
}

}  // namespace

std::vector<DeviceId> PutInOrder(std::vector<PluginDevice>& devices) {
  std::map<int, std::vector<Place>> of_process;
  for (const PluginDevice& device : devices)
    of_process[device.process].push_back(device.torus_place);
  std::vector<Place> corners;
  for (const auto& [process, places] : of_process) corners.push_back(std::ranges::min(places));
  std::map<int, std::array<int64_t, 4>> keys;
  for (const PluginDevice& device : devices) {
    const std::vector<Place>& own = of_process[device.process];
    keys[device.id] = {StepsAlongSnake(std::ranges::min(own), corners), device.process,
                       StepsAlongSnake(device.torus_place, own), device.id};
  }
  std::ranges::sort(devices, {}, [&](const PluginDevice& device) { return keys[device.id]; });
  std::vector<DeviceId> ids;
  for (size_t i = 0; i < devices.size(); ++i) {
    ids.push_back(i == 0 ? DeviceId{0, 0}
                  : devices[i].process == devices[i - 1].process
                      ? DeviceId{ids.back().host, ids.back().local + 1}
                      : DeviceId{ids.back().host + 1, 0});
  }
  return ids;
}

std::string EncodeCompileOptions(std::span<const PluginDevice> devices, const CompilerFlags& flags,
                                 bool tuple_arguments) {
  using protobuf::BytesField, protobuf::VarintField;
  constexpr int kTupled = 2, kBuildOptions = 3, kOverrides = 7;
  constexpr int kOrdinal = 1, kReplicas = 4, kPartitions = 5, kAssignment = 9;
  constexpr int kReplicaCount = 1, kComputationCount = 2, kComputationDevices = 3, kReplicaIds = 1;
  constexpr int kName = 1, kValue = 2, kText = 1, kFlag = 2, kNumber = 3;

  std::string ids;
  for (const PluginDevice& device : devices) ids += protobuf::Varint(device.id);
  const std::string assignment = VarintField(kReplicaCount, devices.size()) +
                                 VarintField(kComputationCount, 1) +
                                 BytesField(kComputationDevices, BytesField(kReplicaIds, ids));
  std::string options = BytesField(
      kBuildOptions, VarintField(kOrdinal, -1) + VarintField(kReplicas, devices.size()) +
                         VarintField(kPartitions, 1) + BytesField(kAssignment, assignment));
  if (tuple_arguments) options += VarintField(kTupled, 1);
  for (const auto& [name, value] : flags) {
    const auto* text = std::get_if<std::string>(&value);
    const auto* number = std::get_if<int64_t>(&value);
    const std::string typed = text != nullptr     ? BytesField(kText, *text)
                              : number != nullptr ? VarintField(kNumber, *number)
                                                  : VarintField(kFlag, std::get<bool>(value));
    options += BytesField(kOverrides, BytesField(kName, name) + BytesField(kValue, typed));
  }
  return options;
}

}  // namespace pentad::xla
