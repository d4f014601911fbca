#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/files.h"
#include "support/files.h"
#include "text/vocabulary_spec.h"
#include "text/vocabulary_trainer.h"

namespace pentad::text {

inline VocabularySpec PieceSpec(std::string model, int32_t extra_ids = 0,
                                std::vector<std::string> added = {}) {
  return {VocabularySpec::Kind::kPieces, std::move(model), extra_ids, std::move(added)};
}

inline std::unique_ptr<Vocabulary> LoadSentencePiece(std::string model, std::string_view name) {
  return MakeVocabulary(PieceSpec(std::move(model)), name);
}

inline VocabularySpec ByteSpec(int32_t extra_ids = 0, std::vector<std::string> added = {}) {
  return {VocabularySpec::Kind::kBytes, "", extra_ids, std::move(added)};
}

inline std::string SmallModel(PieceModel model = PieceModel::kUnigram) {
  const std::vector<std::string_view> sentences(5, "the cat sat on the mat. a café");
  return TrainSentencePiece(sentences, {.model = model});
}

inline std::string T5Model() { return ReadFile(testing::T5VocabularyFile()); }

}  // namespace pentad::text
