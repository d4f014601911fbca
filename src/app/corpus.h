#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "app/recipe.h"
#include "data/text_pair.h"
#include "gin/config.h"
#include "text/vocabulary.h"

namespace pentad::app {

struct Corpus {
  std::vector<data::TextPair> train, valid;
};

// Reads the training files, and reads or holds out the validation pairs.
Corpus LoadCorpus(const gin::Config& config);

// The bytes of the SentencePiece model that the settings name, or of one trained on `pairs`.
std::string ObtainVocabulary(gin::Config& config, std::span<const data::TextPair> pairs);

// `path` is a SentencePiece model or a Pentad model.
std::string ReadVocabularyBytes(const std::filesystem::path& path);

// From a sample, so that it is quick.
CorpusSummary Summarize(std::span<const data::TextPair> pairs, const text::Vocabulary& vocabulary,
                        const gin::Config& config);

}  // namespace pentad::app
