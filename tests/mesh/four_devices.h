#pragma once

#include <memory>

#include "runtime/devices.h"

// These tests run twice: as four MPI ranks on the cpu back end, and in one process on four of XLA's
// devices.
namespace pentad::testing {

// With no variables yet.
std::shared_ptr<Devices> FourDevices();

// What this rank has sent, if each collective that it called went round a ring.
int64_t BytesSent();

}  // namespace pentad::testing
