#pragma once

#include <cstdint>
#include <vector>

#include "data/text_pair.h"
#include "text/vocabulary.h"

namespace pentad::data {

struct Example {
  int64_t id = 0;
  // Both end in the end token, except that a plain language model has no inputs and its targets
  // stop wherever the text was divided.
  std::vector<int32_t> inputs;
  std::vector<int32_t> targets;
};

// In tokens, counting the end token.
struct LengthLimits {
  int64_t source = 512;
  int64_t target = 512;
};

// What the length limits removed.
struct CutCounts {
  int64_t examples = 0;
  int64_t source_tokens = 0;
  int64_t target_tokens = 0;
};

// Cuts `ids` to max_length - 1 and appends the end token. Returns how many ids were cut.
int64_t CutAndTerminate(std::vector<int32_t>& ids, int64_t max_length);

// Adds whatever it cuts to `cuts`.
Example MakeExample(int64_t id, const TextPair& pair, const text::Vocabulary& vocabulary,
                    const LengthLimits& limits, CutCounts& cuts);

}  // namespace pentad::data
