#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/vocabulary.h"

namespace pentad::data {

struct TextExample {
  std::string inputs;
  std::string target;
  // Every right answer, for scoring predictions. Empty if the target is the only one.
  std::vector<std::string> references = {};
  // Equal for examples that a metric takes together, as the answers to one question.
  std::string group = {};

  bool operator==(const TextExample&) const = default;
};

struct Example {
  int64_t id = 0;
  // Both end in the end token, except that a plain language model has no inputs and its targets
  // stop wherever the text was divided, and that a target may have been cut.
  std::vector<int32_t> inputs;
  std::vector<int32_t> targets;
};

// Attention's cost grows as the square of the length, so a longer text is refused unless the user
// sets a limit or allows cutting.
inline constexpr int64_t kLongestText = 4096;

// In tokens, counting the end token.
struct LengthLimits {
  int64_t source = 512;
  int64_t target = 512;
  // Whether a target that is cut gets the end token, as in seqio. That teaches a model to stop in
  // mid-sentence.
  bool ends_cut_targets = true;

  bool operator==(const LengthLimits&) const = default;
};

// What the length limits removed.
struct CutCounts {
  int64_t examples = 0;
  int64_t source_tokens = 0;
  int64_t target_tokens = 0;
};

// For evaluation: an example's tokens beside the text that they came from.
struct TaskExample {
  Example tokens;
  TextExample text = {};
  CutCounts cut = {};
};

// Cuts `ids` to max_length - 1 and appends the end token. Returns how many ids were cut.
int64_t CutAndTerminate(std::vector<int32_t>& ids, int64_t max_length, int32_t end_id);
// Likewise, and puts the vocabulary's frame around them, which counts towards the limit.
int64_t FrameSource(std::vector<int32_t>& ids, int64_t max_length,
                    const text::Vocabulary& vocabulary);
// Likewise for both sides. Adds whatever it cuts to `cuts`.
Example Terminated(Example example, const LengthLimits& limits, const text::Vocabulary& vocabulary,
                   CutCounts& cuts);

// Neither cut nor ended.
Example Encode(const TextExample& text, const text::Vocabulary& vocabulary);
// Encoded and terminated.
Example MakeExample(int64_t id, const TextExample& text, const text::Vocabulary& vocabulary,
                    const LengthLimits& limits, CutCounts& cuts);

}  // namespace pentad::data
