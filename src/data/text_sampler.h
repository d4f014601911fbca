#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace pentad::data {

// Chooses the text that a vocabulary is trained on and checked against: all of a small corpus, and
// of a large one a random part, with every pair that is the first to show some character.
class TextSampler {
 public:
  static constexpr int64_t kSampleBytes = int64_t{16} << 20;

  explicit TextSampler(int64_t corpus_bytes);

  // It is asked about each pair in turn.
  bool Takes(std::string_view source, std::string_view target);

 private:
  double share_;
  Random random_{0};
  // By side, then by code point.
  std::array<std::vector<bool>, 2> seen_;
};

}  // namespace pentad::data
