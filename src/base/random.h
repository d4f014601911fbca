#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace pentad {

// The constants of Wellons' "lowbias32" integer hash. Graphs and kernels build the same hash from
// u32 operations, so every back end draws the same bits.
inline constexpr uint32_t kMixMultiplier1 = 0x7feb352dU;
inline constexpr uint32_t kMixMultiplier2 = 0x846ca68bU;
// 2^32 over the golden ratio: spreads consecutive counters over the whole range.
inline constexpr uint32_t kCounterStride = 0x9e3779b9U;

constexpr uint32_t MixBits(uint32_t x) {
  x = (x ^ (x >> 16)) * kMixMultiplier1;
  x = (x ^ (x >> 15)) * kMixMultiplier2;
  return x ^ (x >> 16);
}

// The random bits numbered `counter` under `key`. They serve as a key in turn.
constexpr uint32_t FoldIn(uint32_t key, uint32_t counter) {
  return MixBits(key + (counter + 1) * kCounterStride);
}

// 64-bit FNV-1a. Unlike std::hash it is the same on every platform, so it may be stored.
constexpr uint64_t HashText(std::string_view text, uint64_t hash = 0xcbf29ce484222325ULL) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3ULL;
  return hash;
}

// A SplitMix64 stream for the host. The standard distributions differ between libraries, which
// would make a seed mean different things on Linux and macOS.
class Random {
 public:
  // Different `stream`s of one seed are independent.
  explicit Random(uint64_t seed, uint64_t stream = 0);

  uint64_t Next();
  // Uniform in [0, bound).
  uint64_t Below(uint64_t bound);
  // Uniform in [0, 1).
  double Uniform();
  double Normal();

  template <typename T>
  void Shuffle(std::vector<T>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace pentad
