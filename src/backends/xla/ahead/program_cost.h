#pragma once

#include <cstdint>
#include <string_view>

namespace pentad::xla {

// What one device does for one run of a compiled program.
struct ProgramCost {
  int64_t kernels = 0;
  // The operands and results of each kernel. An array that a kernel indexes or updates in place
  // counts for the part that it touches. Caches on the chip are not allowed for.
  int64_t bytes_moved = 0;
  // Beyond the variables.
  int64_t temporary_bytes = 0;
};

// The kernels and bytes of an optimised HloModuleProtoWithConfig.
ProgramCost CostOfOptimizedModule(std::string_view proto);

}  // namespace pentad::xla
