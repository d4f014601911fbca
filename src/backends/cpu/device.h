#pragma once

#include <map>
#include <memory>
#include <string>

#include "backends/cpu/communicator.h"
#include "backends/cpu/profile.h"
#include "backends/cpu/variables.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace pentad::cpu {

// What the executables of one back end share.
struct Device {
  Device(int threads, comm::Group& processes) : pool(threads), communicator(processes) {}

  ThreadPool pool;
  std::map<std::string, Variable> variables;
  MatrixArena arena;
  bool lends_variables = true;
  std::shared_ptr<Profile> profile;  // Null unless one was asked for.
  // Executables run one at a time, so one workspace, as large as the largest plan, serves them all.
  AlignedMemory workspace;
  // Last, since it may still be using the memory above.
  Communicator communicator;
};

}  // namespace pentad::cpu
