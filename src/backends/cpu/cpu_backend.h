#pragma once

#include <memory>

#include "runtime/backend.h"

namespace pentad {

// The tuned back end for this machine's processor. 0 threads means every available core. It is
// one device: collectives go to `processes`, each of which has such a back end.
std::unique_ptr<Backend> MakeCpuBackend(int threads, comm::Group& processes = comm::Alone());

}  // namespace pentad
