#pragma once

#include <span>
#include <vector>

#include "data/packing.h"
#include "models/model.h"
#include "runtime/program_cache.h"

namespace pentad::eval {

inline data::Layout LayoutFor(const models::Model& model) {
  return model.has_encoder() ? data::Layout::kEncoderDecoder : data::Layout::kPrefixLm;
}

// Gives log p(targets | inputs), end token included, under whatever weights the back end holds.
class Scorer {
 public:
  Scorer(const models::Model& model, Backend& backend)
      : model_(model), programs_(backend, {.for_inference = true}) {}

  // One for each example.
  std::vector<double> Score(const data::Batch& batch);
  std::vector<double> Score(std::span<const data::Example> examples, int64_t batch_size);

 private:
  const models::Model& model_;
  ProgramCache programs_;
};

}  // namespace pentad::eval
