#pragma once

#include <unordered_map>

#include "decode/translator.h"
#include "documents/document.h"
#include "documents/glossary.h"
#include "jobs/loaded_model.h"
#include "jobs/plans.h"

namespace pentad::jobs {

// Translates the segments of documents, by a memory, a glossary and a model.
class DocumentTranslator {
 public:
  // `settings` may have other languages and another search than the model was loaded with. Its back
  // end must have no other decoder in use.
  DocumentTranslator(const LoadedModel& loaded, plan::Settings settings,
                     const TranslateOptions& options, std::function<void()> before_each_step = {});

  // A code; empty if it is not known.
  const std::string& target_language() const { return target_language_; }

  // Adds to the report. `progress` hears of the share of the segments that is done.
  documents::Replacements Translate(const documents::Document& document, TranslateReport& report,
                                    const std::function<void(double)>& progress);

 private:
  // A run of a segment's sentences.
  struct Piece {
    std::u32string source;
    std::optional<std::u32string> reused = {};
  };
  struct Result {
    std::u32string text;
    std::vector<std::string> flags;
    double score = 0;
    int64_t tokens = 0;
  };

  void ChooseLanguagesAndPrompt(const LoadedModel& loaded, plan::Settings& settings);
  std::vector<Piece> PiecesOf(const documents::Document& document,
                              const documents::Segment& segment) const;
  decode::Passage PassageOf(std::u32string source) const;
  // Of those that are not known yet.
  void TranslateAll(const std::vector<std::u32string>& sources);

  std::string source_language_, target_language_;
  std::unique_ptr<text::Vocabulary> for_languages_;
  data::Prompt prompt_;
  std::optional<decode::Translator> translator_;
  documents::Glossary glossary_;
  std::unordered_map<std::string, std::string> memory_;
  std::unordered_map<std::u32string, Result> known_;
};

}  // namespace pentad::jobs
