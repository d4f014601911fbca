#pragma once

#include <memory>

#include "backends/cpu/device.h"
#include "backends/cpu/program.h"
#include "runtime/backend.h"

namespace pentad::cpu {

// Schedules the program and plans its memory. After the first run, a run allocates nothing.
std::unique_ptr<Executable> MakeExecutable(Program program, Device& device);

}  // namespace pentad::cpu
