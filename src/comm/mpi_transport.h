#pragma once

#include <memory>
#include <vector>

#include "comm/launcher.h"
#include "comm/transport.h"

namespace pentad::comm {

struct MpiJob {
  // Numbers the processes by host and then by local index. Destroying it finalises MPI, which all
  // processes must do together.
  std::unique_ptr<Transport> transport;
  int rank = 0;
  std::vector<int> hosts;  // By rank.
};

// Throws in a build without MPI.
MpiJob StartMpi(const Launched& launched);

}  // namespace pentad::comm
