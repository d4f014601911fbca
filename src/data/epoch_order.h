#pragma once

#include <cstdint>
#include <vector>

namespace pentad::data {

// One element of a random permutation of [0, size), without the rest.
int64_t PermuteIndex(uint64_t index, uint64_t size, uint64_t key);

// Which of `size` examples comes at each position of a run: all of them in every epoch, in an order
// that depends only on the seed and the epoch.
class EpochOrder {
 public:
  // Up to this size an order is a table of four bytes an example. Beyond, it takes no memory.
  static constexpr int64_t kLargestTable = int64_t{1} << 25;

  EpochOrder(int64_t size, uint64_t seed) : size_(size), seed_(seed) {}

  int64_t At(int64_t position);

 private:
  int64_t size_;
  uint64_t seed_;
  int64_t table_epoch_ = -1;
  std::vector<uint32_t> table_;
};

}  // namespace pentad::data
