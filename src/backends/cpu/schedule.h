#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/program.h"

namespace pentad::cpu {

// Steps of one kind that run in one parallel loop.
struct Stage {
  Step::Kind kind = Step::kByRows;
  std::vector<int> steps;

  // For steps by rows: each tile goes through all of them before the next begins.
  Rows rows;
  int64_t tile_rows = 1;  // At most.
  // A tall tile goes through the steps this many rows at a time, at most.
  int64_t strip_rows = 1;
  int64_t row_multiple = 1;
  // For each step that is a product, an operand of the steps after it to prefetch meanwhile.
  std::vector<Access> upcoming;

  // Tiles are equal, and there are as many for each thread.
  int64_t TileCount(int64_t row_count, int threads) const;
  int64_t TileStart(int64_t tile, int64_t tile_count, int64_t row_count) const;
};

// Groups the steps that the results need into stages, in the order they run.
std::vector<Stage> Schedule(const Program& program);

}  // namespace pentad::cpu
