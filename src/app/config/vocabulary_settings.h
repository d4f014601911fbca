#pragma once

#include <string>

#include "gin/config.h"
#include "text/vocabulary_spec.h"

namespace pentad::app {

inline constexpr const char* kT5VocabularyUrl =
    "gs://t5-data/vocabs/cc_all.32000.100extra/sentencepiece.model";

// The settings complete `model`, the bytes of a SentencePiece model or nothing.
text::VocabularySpec ReadVocabularySpec(const gin::Config& config, std::string model);
// Gin text from which ReadVocabularySpec gives the same.
std::string VocabularySettingsText(const text::VocabularySpec& spec);

// A SentencePiece model by path or URL. T5's standard one comes from google-t5/t5-small.
text::VocabularySpec FetchSentencePiece(const std::string& location);

}  // namespace pentad::app
