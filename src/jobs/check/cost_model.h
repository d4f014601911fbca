#pragma once

#include "jobs/check/memory.h"

namespace pentad::jobs {

// One device, and its links.
struct Hardware {
  std::string name;
  int64_t memory_bytes;
  double gflops;  // What training sustains.
  // Gigabytes a second that it can send within a host, and beyond.
  double near_bandwidth, far_bandwidth;
  int devices_per_host;
};

// The accelerator of that name, or else a common one of the placement's kind, by its maker's
// figures. The cpu is this machine's, measured.
Hardware TypicalHardware(const Placement& placement, std::string_view target = {});

// The payload that one device hands to the collectives of a graph for others, by ring algorithms.
struct Traffic {
  double near_bytes = 0, far_bytes = 0;
};
Traffic TrafficOf(const Graph& graph, int devices_per_host,
                  xla::Precision precision = xla::Precision::kF32);

struct StepCost {
  double compute_seconds, communication_seconds, bytes_sent;

  double seconds() const { return compute_seconds + communication_seconds; }
};
// `fill` is the share of the batch's places that hold tokens.
StepCost EstimateStep(const Workload& workload, const Placement& placement, const DeviceWork& work,
                      const Hardware& hardware, double fill);

struct FasterMesh {
  MeshOptions mesh;
  double seconds;
};
// The mesh on the same devices whose step fits and is the shortest, if that is clearly under
// `seconds`.
std::optional<FasterMesh> FindFasterMesh(const Workload& workload, const Placement& placement,
                                         Freedom freedom, const Hardware& hardware, double fill,
                                         double seconds);

}  // namespace pentad::jobs
