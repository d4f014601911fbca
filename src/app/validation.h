#pragma once

#include <vector>

#include "eval/evaluator.h"
#include "train/event_file.h"

namespace pentad::app {

// The check that training makes from time to time: greedy, and shown with a few translations.
class Validation {
 public:
  Validation(const models::Model& model, const text::Vocabulary& vocabulary, Backend& backend,
             decode::GeneratorOptions decoding, std::vector<data::TextPair> pairs);

  train::Scalars Run(int64_t step);

 private:
  std::vector<data::TextPair> pairs_;
  eval::Evaluator evaluator_;
};

}  // namespace pentad::app
