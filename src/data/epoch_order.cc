#include "data/epoch_order.h"

#include <bit>
#include <numeric>
#include <utility>

#include "base/random.h"

namespace pentad::data {

// A Feistel network permutes the numbers of an even count of bits, and is applied again until its
// result is in range.
int64_t PermuteIndex(uint64_t index, uint64_t size, uint64_t key) {
  constexpr int kRounds = 8;
  const int half = (static_cast<int>(std::bit_width(size)) + 1) / 2;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  do {
    uint64_t left = index >> half;
    uint64_t right = index & mask;
    for (int round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (Random(key + round, right).Next() & mask));
    }
    index = left << half | right;
  } while (index >= size);
  return static_cast<int64_t>(index);
}

int64_t EpochOrder::At(int64_t position) {
  const int64_t epoch = position / size_;
  if (size_ > kLargestTable)
    return PermuteIndex(position % size_, size_, Random(seed_, epoch).Next());
  if (epoch != table_epoch_) {
    table_.resize(size_);
    std::iota(table_.begin(), table_.end(), 0);
    Random(seed_, epoch).Shuffle(table_);
    table_epoch_ = epoch;
  }
  return table_[position % size_];
}

}  // namespace pentad::data
