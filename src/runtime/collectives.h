#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "graph/primitives/collective.h"
#include "runtime/devices.h"

namespace pentad {

// Collectives on host arrays, over the devices of either back end. Each takes one array for each of
// this process's devices, in order, and returns as many. Every process must make the same calls,
// with arrays of one type. Without `groups`, all devices form one, in order of number.
class Collectives {
 public:
  using Arrays = std::vector<Tensor>;

  // The devices must outlive it.
  explicit Collectives(Devices& devices) : devices_(devices) {}

  Arrays AllToAll(const Arrays& x, int split_axis, int concat_axis, DeviceGroups groups = {});
  Arrays AllReduce(const Arrays& x, DeviceGroups groups = {});
  Arrays AllGather(const Arrays& x, int axis, DeviceGroups groups = {});
  Arrays ReduceScatter(const Arrays& x, int axis, DeviceGroups groups = {});
  // `root` and the senders and receivers of `pairs` are places in a group.
  Arrays Broadcast(const Arrays& x, int root, DeviceGroups groups = {});
  Arrays Permute(const Arrays& x, std::vector<std::pair<int, int>> pairs, DeviceGroups groups = {});

 private:
  Arrays Run(const Arrays& x, Collective collective);

  Devices& devices_;
  std::map<std::string, std::unique_ptr<DeviceProgram>> programs_;
};

}  // namespace pentad
