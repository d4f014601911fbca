#pragma once

#include <cstdint>
#include <string>

namespace pentad {

// Text that differs between processors whose machine code may differ.
std::string ProcessorFeatures();

// The memory that this process holds now or, where that is unknown, the most that it has held.
int64_t ResidentMemoryBytes();

// The name of an NVIDIA GPU that nothing is computing on; empty if there is none.
std::string IdleGpuName();

}  // namespace pentad
