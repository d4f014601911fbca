#include "text/vocabulary.h"

#include "base/error.h"
#include "text/vocabulary_spec.h"

namespace pentad::text {

int32_t Vocabulary::SentinelId(int32_t index) const {
  if (index < 0 || index >= sentinel_count()) {
    throw InputError(
        "the vocabulary has {} sentinels, so there is no <extra_id_{}>. Give it more extra_ids, or "
        "corrupt fewer spans in each example.",
        sentinel_count(), index);
  }
  return size() - 1 - index;
}

std::string Vocabulary::Decode(std::span<const int32_t> ids) const {
  std::vector<int32_t> checked;
  for (const int32_t id : ids) {
    if (id == kEosId) break;
    if (id != kPadId) checked.push_back(id > 0 && id < size() ? id : kUnknownId);
  }
  return DecodeChecked(checked);
}

std::unique_ptr<Vocabulary> LoadSentencePiece(std::string_view bytes, std::string_view name) {
  VocabularySpec spec;
  spec.model = bytes;
  return MakeVocabulary(spec, name);
}

}  // namespace pentad::text
