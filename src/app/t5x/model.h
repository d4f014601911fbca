#pragma once

#include <functional>
#include <memory>

#include "decode/search.h"
#include "gin/config.h"
#include "models/t5.h"
#include "optim/optimizer.h"
#include "text/vocabulary_spec.h"
#include "train/trainer.h"

// Reads a models.EncoderDecoderModel or models.DecoderOnlyModel.
namespace pentad::app::t5x {

// Needs no vocabulary and no weights.
models::T5Config ReadNetwork(const gin::Arguments& model, const gin::Config& config);

text::VocabularySpec ReadVocabulary(const gin::Arguments& model);

struct Prediction {
  decode::SearchOptions search;
  std::optional<int64_t> max_length;
  bool all_outputs;
};
Prediction ReadPrediction(const gin::Arguments& model);

struct Optimization {
  std::unique_ptr<optim::Optimizer> optimizer;
  train::TrainerOptions trainer;
  std::function<double(int64_t step)> learning_rate;
};
// `trainer` is the trainer.Trainer, whose schedule Optax's optimisers do not use.
Optimization ReadOptimization(const gin::Arguments& model, const gin::Arguments& trainer);

// A model ready for weights.
struct BuiltModel {
  BuiltModel(const gin::Arguments& model, const gin::Config& config);

  models::T5Config network;
  text::VocabularySpec vocabulary_spec;
  std::shared_ptr<const text::Vocabulary> vocabulary;
  std::unique_ptr<models::Model> model;
};

// The arguments of `reference`, which must be to the configurable that ends in `.name`.
gin::Arguments Expect(const gin::Value& reference, std::string_view name);
inline bool Is(const gin::Arguments& arguments, std::string_view name) {
  return arguments.name().ends_with('.' + std::string(name));
}

}  // namespace pentad::app::t5x
