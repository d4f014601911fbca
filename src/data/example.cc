#include "data/example.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace pentad::data {

int64_t CutAndTerminate(std::vector<int32_t>& ids, int64_t max_length, int32_t end_id) {
  if (max_length < 2) {
    throw InputError("a length limit of {} leaves no room for text and its end token. Raise it.",
                     max_length);
  }
  const int64_t cut = std::max<int64_t>(0, std::ssize(ids) - (max_length - 1));
  ids.resize(ids.size() - cut);
  ids.push_back(end_id);
  if (cut > 0) ids.shrink_to_fit();
  return cut;
}

int64_t FrameSource(std::vector<int32_t>& ids, int64_t max_length,
                    const text::Vocabulary& vocabulary) {
  const text::Frame& frame = vocabulary.frame();
  const int64_t room = max_length - std::ssize(frame.before_source) -
                       std::ssize(frame.after_source) + (frame.ends_source ? 0 : 1);
  if (room < 2 && room < max_length)
    throw InputError(
        "a length limit of {} leaves no room for text among the model's own tokens. Raise it.",
        max_length);
  const int64_t cut = CutAndTerminate(ids, room, vocabulary.special().end);
  // An encoder needs something to attend to.
  if (!frame.ends_source && ids.size() + frame.before_source.size() > 1) ids.pop_back();
  ids.insert(ids.begin(), frame.before_source.begin(), frame.before_source.end());
  ids.insert(ids.end(), frame.after_source.begin(), frame.after_source.end());
  return cut;
}

Example Terminated(Example example, const LengthLimits& limits, const text::Vocabulary& vocabulary,
                   CutCounts& cuts) {
  const int64_t source_cut = FrameSource(example.inputs, limits.source, vocabulary);
  const std::vector<int32_t>& start = vocabulary.frame().before_target;
  example.targets.insert(example.targets.begin(), start.begin(), start.end());
  const bool stays_open = !limits.ends_cut_targets && std::ssize(example.targets) >= limits.target;
  const int32_t last = stays_open ? example.targets[limits.target - 1] : vocabulary.special().end;
  const int64_t target_cut = CutAndTerminate(example.targets, limits.target, last);
  cuts.examples += source_cut + target_cut > 0;
  cuts.source_tokens += source_cut;
  cuts.target_tokens += target_cut;
  return example;
}

Example Encode(const TextExample& text, const text::Vocabulary& vocabulary) {
  vocabulary.RequireLanguageIn(text.inputs);
  return {0, vocabulary.Encode(text.inputs), vocabulary.EncodeTarget(text.target)};
}

Example MakeExample(int64_t id, const TextExample& text, const text::Vocabulary& vocabulary,
                    const LengthLimits& limits, CutCounts& cuts) {
  Example example = Terminated(Encode(text, vocabulary), limits, vocabulary, cuts);
  example.id = id;
  return example;
}

}  // namespace pentad::data
