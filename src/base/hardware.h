#pragma once

#include <string>

namespace pentad {

// Text that differs between processors whose machine code may differ.
std::string ProcessorFeatures();

// The name of an NVIDIA GPU that nothing is computing on; empty if there is none.
std::string IdleGpuName();

}  // namespace pentad
