#pragma once

#include <map>
#include <string>

#include "backends/cpu/communicator.h"
#include "backends/cpu/program.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "runtime/host_variables.h"

namespace pentad::cpu {

// What the executables of one back end share.
struct Device {
  struct PackedVariable {
    AlignedMemory memory;
    int64_t version = 0;  // Of the variable when it was packed.
  };

  Device(int threads, comm::Group& processes) : pool(threads), communicator(processes) {}

  ThreadPool pool;
  HostVariables variables;
  std::map<std::pair<std::string, Packing>, PackedVariable> packed_variables;
  // Executables run one at a time, so one workspace, as large as the largest plan, serves them all.
  AlignedMemory workspace;
  // Last, since it may still be using the memory above.
  Communicator communicator;
};

}  // namespace pentad::cpu
