#include "backends/cpu/block_placement.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace pentad::cpu {
namespace {

// The extra lines keep arrays of power-of-two sizes from meeting in the same cache sets.
int64_t PaddedSize(const Block& block) {
  return RoundUp(block.size, kLineElements) + (block.size >= 1024 ? 5 * kLineElements : 0);
}

class Area {
 public:
  int64_t LowestOffsetFor(const Block& block) const {
    int64_t offset = 0;
    for (const Block* other : placed_) {
      if (other->last < block.first || other->first > block.last) continue;
      if (*other->offset >= offset + PaddedSize(block)) break;
      offset = std::max(offset, *other->offset + PaddedSize(*other));
    }
    return offset;
  }

  void Put(const Block& block, int64_t offset) {
    *block.offset = offset;
    placed_.insert(
        std::ranges::find_if(placed_, [&](const Block* other) { return *other->offset > offset; }),
        &block);
    size_ = std::max(size_, offset + PaddedSize(block));
  }

  int64_t size() const { return size_; }

 private:
  std::vector<const Block*> placed_;  // By offset.
  int64_t size_ = 0;
};

class Lenders {
 public:
  explicit Lenders(const std::vector<Vacancy>& vacancies) {
    for (const Vacancy& vacancy : vacancies) {
      if (vacancy.first <= vacancy.last) lenders_.push_back({vacancy, {}});
    }
    // Those that end late are saved for the blocks that need them.
    std::stable_sort(lenders_.begin(), lenders_.end(), [](const Lender& a, const Lender& b) {
      return a.vacancy.last < b.vacancy.last;
    });
  }

  bool Take(const Block& block) {
    // Small blocks add little to the area, and there are thousands of them.
    constexpr int64_t kLeastSize = 4096;
    if (block.owner == nullptr || block.size < kLeastSize) return false;
    for (auto& [vacancy, area] : lenders_) {
      if (block.first < vacancy.first || block.last > vacancy.last) continue;
      const int64_t offset = area.LowestOffsetFor(block);
      if (offset + RoundUp(block.size, kLineElements) > vacancy.size) continue;
      area.Put(block, offset);
      *block.owner = vacancy.owner;
      return true;
    }
    return false;
  }

 private:
  struct Lender {
    Vacancy vacancy;
    Area area;
  };

  std::vector<Lender> lenders_;
};

}  // namespace

// The largest blocks go first, each as low as it fits.
int64_t PlaceBlocks(std::vector<Block> blocks, const std::vector<Vacancy>& vacancies) {
  std::stable_sort(blocks.begin(), blocks.end(),
                   [](const Block& a, const Block& b) { return a.size > b.size; });
  Lenders lenders(vacancies);
  Area area;
  for (const Block& block : blocks) {
    if (!lenders.Take(block)) area.Put(block, area.LowestOffsetFor(block));
  }
  return area.size();
}

}  // namespace pentad::cpu
