#pragma once

#include "runtime/devices.h"

namespace pentad {

// Runs `program`, the partition of `graph`, on this process's `devices` of a mesh: it deals the
// batch's rows out to them and joins their outputs. `before_run` may be empty.
std::unique_ptr<Executable> MakeMeshExecutable(const Graph& graph,
                                               std::unique_ptr<DeviceProgram> program,
                                               const MeshPlace& place, int devices,
                                               std::function<void()> before_run);

}  // namespace pentad
