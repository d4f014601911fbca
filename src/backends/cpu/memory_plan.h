#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/program.h"
#include "backends/cpu/schedule.h"

namespace pentad::cpu {

// Where each temporary lives. Sizes and offsets count elements.
struct MemoryPlan {
  struct Place {
    enum Area {
      kElsewhere,  // Not a temporary, or not used.
      kShared,
      kPerThread,  // It never leaves its stage, so only one tile of it exists.
      kInVariable,
    };
    Area area = kElsewhere;
    int64_t offset = 0;
    int variable = -1;  // The buffer that it is computed straight into, or that it borrows.
    // For a sum, where its parts start in the shared area.
    int64_t parts_offset = -1;
    int64_t part_stride = 0;
  };

  std::vector<Place> places;
  int64_t shared_size = 0;
  int64_t per_thread_size = 0;
  int64_t scratch_offset = 0;  // In the per-thread area.
};

// Buffers share memory when their lives do not overlap, or when a kernel may overwrite its input.
// With `lend`, a variable whose old value is dead lends its memory until the new one is written.
MemoryPlan PlanMemory(const Program& program, const std::vector<Stage>& stages, int threads,
                      bool lend = true);

}  // namespace pentad::cpu
