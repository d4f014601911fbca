#pragma once

#include "runtime/devices.h"

namespace pentad {

// A device in each process. `own` is this one's, and its collectives must go to `processes`.
std::unique_ptr<Devices> MakeProcessDevices(std::unique_ptr<Backend> own, comm::Group& processes,
                                            std::vector<DeviceId> ids);

}  // namespace pentad
