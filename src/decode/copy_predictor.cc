#include "decode/copy_predictor.h"

#include <algorithm>

namespace pentad::decode {
namespace {

struct CopiedRun {
  size_t length = 0, end = 0;  // In the input.
};

// The longest end of `output` that is in the input with a token after it; of several, the first
// from `from` on, going round.
CopiedRun LongestRun(CopyPredictor::Tokens output, CopyPredictor::Tokens input, size_t from) {
  // It bounds the work on a text that repeats itself.
  constexpr size_t kMostCompared = 16;
  output = output.last(std::min(output.size(), kMostCompared));
  CopiedRun longest;
  for (size_t end = 1; end < input.size(); ++end) {
    size_t length = 0;
    while (length < std::min(end, output.size()) &&
           input[end - 1 - length] == output[output.size() - 1 - length])
      ++length;
    if (length > longest.length || (length == longest.length && longest.end < from && end >= from))
      longest = {length, end};
  }
  return longest;
}

// A copy that has just broken off tends to go on a little further down the input.
CopiedRun RunAtEndOf(CopyPredictor::Tokens output, CopyPredictor::Tokens input) {
  constexpr size_t kSureRun = 3, kLongestBreak = 6;
  const CopiedRun first = LongestRun(output, input, 0);
  if (first.length == 0 || first.length >= kSureRun) return first;
  for (size_t skipped = 1; skipped <= kLongestBreak && skipped < output.size(); ++skipped) {
    const CopiedRun earlier = LongestRun(output.first(output.size() - skipped), input, 0);
    if (earlier.length >= kSureRun) return LongestRun(output, input, earlier.end);
  }
  return first;
}

}  // namespace

CopyPredictor::Tokens CopyPredictor::Predict(Tokens input, Tokens output, int64_t most) const {
  // About what one more row adds to a step of a small model. For a large one it adds less.
  constexpr double kLeastChance = 0.25;
  const auto [length, end] = RunAtEndOf(output, input);
  if (length == 0) return {};
  const Tokens rest = input.subspan(end);
  int64_t count = 0;
  for (double chance = 1; count < std::min(most, std::ssize(rest)); ++count) {
    chance *= odds_[std::min(length + count, kLongestRun) - 1];
    if (chance <= kLeastChance) break;
  }
  return rest.first(count);
}

void CopyPredictor::Learn(Tokens input, Tokens output) {
  constexpr double kLearningRate = 1.0 / 24;
  const auto [length, end] = RunAtEndOf(output.first(output.size() - 1), input);
  if (length == 0) return;
  double& odds = odds_[std::min(length, kLongestRun) - 1];
  odds += kLearningRate * ((input[end] == output.back() ? 1 : 0) - odds);
}

}  // namespace pentad::decode
