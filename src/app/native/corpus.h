#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "app/native/recipe.h"
#include "checkpoint/checkpoint.h"
#include "data/training_stream.h"
#include "eval/evaluator.h"
#include "gin/config.h"

namespace pentad::app {

// The files of one run: pairs, or plain text under an objective.
class Corpus {
 public:
  using VocabularyPtr = std::shared_ptr<const text::Vocabulary>;

  virtual ~Corpus() = default;

  virtual std::string Fingerprint() const = 0;
  // The training text that a model must write, and that which it only reads. Of a large corpus
  // they are a sample, which has all its characters.
  virtual std::vector<std::string_view> Targets() const = 0;
  virtual std::vector<std::string_view> Sources() const = 0;
  // Of all the training text.
  virtual int64_t TextBytes() const = 0;

  // From a sample, so that it is quick.
  virtual CorpusSummary Summarize(const text::Vocabulary& vocabulary,
                                  const data::LengthLimits& limits) const = 0;
  // It may have no examples.
  virtual eval::EvalSet Validation(const text::Vocabulary& vocabulary,
                                   const data::StreamOptions& options) const = 0;
  // The corpus has nothing more to give afterwards.
  virtual std::unique_ptr<data::BatchStream> TakeStream(VocabularyPtr vocabulary,
                                                        const data::StreamOptions& options,
                                                        const checkpoint::Progress& progress) = 0;
};

// Reads the training files, and reads or holds out the validation data.
std::unique_ptr<Corpus> LoadCorpus(const gin::Config& config);

}  // namespace pentad::app
