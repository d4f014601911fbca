#include "data/text_sampler.h"

#include <algorithm>

#include "text/unicode.h"

namespace pentad::data {
namespace {

// Returns whether any was new.
bool MarkCharacters(std::string_view text, std::vector<bool>& seen) {
  bool any_new = false;
  const auto mark = [&](char32_t character) {
    if (!seen[character]) any_new = seen[character] = true;
  };
  for (; !text.empty() && static_cast<unsigned char>(text[0]) < 0x80; text.remove_prefix(1)) {
    mark(text[0]);
  }
  for (const char32_t character : text::DecodeUtf8(text)) mark(character);
  return any_new;
}

}  // namespace

TextSampler::TextSampler(int64_t corpus_bytes)
    : share_(static_cast<double>(kSampleBytes) /
             static_cast<double>(std::max<int64_t>(1, corpus_bytes))) {
  constexpr size_t kCodePoints = 0x110000;
  for (std::vector<bool>& side : seen_) side.resize(kCodePoints);
}

bool TextSampler::Takes(std::string_view source, std::string_view target) {
  if (share_ >= 1) return true;
  const bool new_in_source = MarkCharacters(source, seen_[0]);
  const bool new_in_target = MarkCharacters(target, seen_[1]);
  return random_.Uniform() < share_ || new_in_source || new_in_target;
}

}  // namespace pentad::data
