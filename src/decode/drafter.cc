#include "decode/drafter.h"

#include <algorithm>

#include "base/system.h"

namespace pentad::decode {

Drafter::Drafter(const models::Model& model, const Backend& backend)
    : could_approximate_(backend.approximates_faster()),
      weights_(could_approximate_ ? models::CountElements(models::ParametersOf(model)) : 0) {
  // A smaller model is read from the processor's cache, and gains too little from fewer bytes.
  constexpr int64_t kLeastWeights = 40'000'000;
  could_approximate_ &= weights_ >= kLeastWeights;
}

int64_t Drafter::StartStep(int64_t inputs) {
  // Making the int8 weights takes as long as some 20 steps, and memory. That waits until the job
  // has shown that it goes one input at a time, and is not just at the end of a batch.
  constexpr int64_t kLoneStepsFirst = 64;
  is_alone_ = inputs == 1;
  lone_steps_ = std::max(lone_steps_ + (is_alone_ ? 1 : -1), -kLoneStepsFirst);
  // Where copying already gives this many tokens a step, they would add nothing.
  constexpr double kTokensByCopying = 1.5;
  const bool copies_well =
      static_cast<double>(tokens_) > kTokensByCopying * static_cast<double>(rows_);
  rows_ += inputs;
  if (could_approximate_ && lone_steps_ >= kLoneStepsFirst && !copies_well) {
    could_approximate_ = false;
    approximates_ = AvailableMemoryBytes() > 4 * weights_;
  }
  return std::max<int64_t>(kMostRows / std::max<int64_t>(inputs, 1) - 1, 0);
}

std::vector<int32_t> Drafter::Draft(std::span<const int32_t> input, std::vector<int32_t> output,
                                    int64_t most, int32_t end_token,
                                    const Approximate& approximate) const {
  // A shorter copy is less to be trusted than the int8 model.
  constexpr int64_t kLeastCopy = 4;
  // Between the best two log-probabilities. Within it, rounding may well have swapped them.
  constexpr float kCloseCall = 0.1F;
  const int64_t start = std::ssize(output);
  const bool may_approximate = approximates_ && is_alone_ && approximate;
  while (std::ssize(output) < start + most) {
    const int64_t room = start + most - std::ssize(output);
    const std::span<const int32_t> copy = copies_.Predict(input, output, room);
    if (!may_approximate || std::ssize(copy) >= std::min(kLeastCopy, room)) {
      output.insert(output.end(), copy.begin(), std::ranges::find(copy, end_token));
      break;
    }
    const Candidates best = approximate(output);
    if (best.tokens.empty() || best.tokens[0] == end_token) break;
    output.push_back(best.tokens[0]);
    if (best.per_row > 1 && best.log_probabilities[0] - best.log_probabilities[1] < kCloseCall)
      break;
  }
  return {output.begin() + start, output.end()};
}

}  // namespace pentad::decode
