#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pentad::decode {

// Numbers the entries of a key/value cache. Untouched entries take no memory, so a freed one is
// used again before any new one: the cache then holds little more than what live hypotheses can
// see.
class EntryPool {
 public:
  // The entry has one holder.
  int32_t Take() {
    if (free_.empty()) {
      free_.push_back(static_cast<int32_t>(holders_.size()));
      holders_.push_back(0);
    }
    const int32_t entry = free_.back();
    free_.pop_back();
    holders_[entry] = 1;
    return entry;
  }

  void Share(std::span<const int32_t> entries) {
    for (const int32_t entry : entries) ++holders_[entry];
  }

  // Backwards, so that a run of entries is taken again in order.
  void Release(std::span<const int32_t> entries) {
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      if (--holders_[*entry] == 0) free_.push_back(*entry);
    }
  }

 private:
  std::vector<int32_t> holders_, free_;
};

}  // namespace pentad::decode
