#pragma once

#include <future>
#include <map>
#include <memory>
#include <vector>

#include "comm/group.h"
#include "graph/primitives/collective.h"

namespace pentad::cpu {

// One collective on arrays of 4-byte elements.
struct Transfer {
  const Collective* collective;
  const float* in;
  float* out;
  // Room for the larger of the two, twice over, if either count below is above 1.
  float* scratch;
  int64_t in_size, out_size;
  // The elements that the axes before the split axis, and before the concat axis, span.
  int64_t before_split, before_concat;
};

// Runs a device's collectives over the processes of a job, each of which is one device.
class Communicator {
 public:
  explicit Communicator(comm::Group& processes) : processes_(processes) {}

  // After whatever is under way.
  void Run(const std::vector<Transfer>& transfers);
  // Likewise, but on another thread, so that computing goes on meanwhile.
  void Start(std::vector<Transfer> transfers);
  void Wait();

 private:
  void RunNow(const std::vector<Transfer>& transfers);
  void RunOne(const Transfer& transfer);
  void ReduceTogether(const std::vector<const Transfer*>& transfers);
  comm::Group& GroupAmong(const DeviceGroups& groups);

  comm::Group& processes_;
  std::map<DeviceGroups, std::unique_ptr<comm::Group>> groups_;
  std::vector<float> staging_;
  std::future<void> under_way_;
};

}  // namespace pentad::cpu
