#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace pentad::decode {

// Guesses that an output which has been copying its input goes on doing so. It learns how often
// that is so, which makes it guess far ahead for a summary and hardly ever for a translation.
class CopyPredictor {
 public:
  using Tokens = std::span<const int32_t>;

  // Up to `most` tokens to follow `output`, as far as all of them are likely enough to be right.
  Tokens Predict(Tokens input, Tokens output, int64_t most) const;
  // Takes note of the last token of `output`.
  void Learn(Tokens input, Tokens output);

 private:
  static constexpr size_t kLongestRun = 6;

  // By the length of the run that has been copied, less one: how often it went on.
  std::array<double, kLongestRun> odds_ = {0.25, 0.5, 0.6, 0.7, 0.75, 0.8};
};

}  // namespace pentad::decode
