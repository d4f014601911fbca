#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pentad::decode {

// How texts become requests, and hypotheses become texts.
struct TextOptions {
  // Each input goes to the model whole, and its output comes back as it is.
  bool raw = true;
  // Whether an input over the source limit is cut, and not refused.
  bool truncates = true;
  // Whether the model works sentence by sentence. If empty, it does after a translation prompt,
  // or if its vocabulary is a translator's.
  std::optional<bool> by_sentence = {};
  // What a template puts around each text, and so around each sentence.
  std::string before = {}, after = {};
  // Whether the vocabulary is one of bytes, so that it lacks no character.
  bool reads_bytes = false;

  // In place of the vocabulary's own start of a target, unless that is a language: an id, or -1 for
  // nothing.
  std::optional<int64_t> first_id = {};
  std::string prefix = {};
  std::vector<std::string> banned = {}, labels = {};

  // If given, an output's limit is this or more, by its input's length. Otherwise it is the target
  // limit.
  std::optional<int64_t> least_room = {};
  // For all the sentences of an output together, unless it is the model's limit for each.
  std::optional<int64_t> most_tokens = {};
  bool limits_each_sentence = false;
  // Whether a start such as "translate English to German: " is a prompt, and not part of the text.
  bool finds_prompts = true;
};

}  // namespace pentad::decode
