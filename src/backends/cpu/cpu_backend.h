#pragma once

#include <memory>

#include "runtime/backend.h"

namespace pentad {

// The tuned back end for this machine's processor. 0 threads means every available core.
std::unique_ptr<Backend> MakeCpuBackend(int threads);

}  // namespace pentad
