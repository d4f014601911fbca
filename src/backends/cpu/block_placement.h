#pragma once

#include <cstdint>
#include <vector>

// Packs arrays by their lifetimes. Sizes and offsets count elements, and times include both ends.
namespace pentad::cpu {

constexpr int64_t kLineElements = 16;

struct Block {
  int64_t size;
  int first, last;
  int64_t* offset;
  int* owner = nullptr;  // If given, the block may go into a vacancy, whose owner is stored here.
};

// Memory that exists anyway and is unused for a time.
struct Vacancy {
  int owner;
  int64_t size;
  int first, last;
};

// Gives each block an offset in a vacancy or else in a new area, whose size is returned.
int64_t PlaceBlocks(std::vector<Block> blocks, const std::vector<Vacancy>& vacancies = {});

}  // namespace pentad::cpu
