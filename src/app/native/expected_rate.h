#pragma once

#include "app/devices.h"

namespace pentad::app {

// The rate, in GFLOP/s over all devices, that training can expect. Every process gets the same.
double ExpectedGflops(const JobOptions& options, const OpenedBackend& opened);

}  // namespace pentad::app
