#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/model.h"
#include "runtime/backend.h"
#include "runtime/program_cache.h"

namespace pentad::decode {

// Runs a model's encoder alone. The model and the back end must outlive it.
class Encoder {
 public:
  Encoder(const models::Model& model, Backend& backend)
      : model_(model),
        few_shapes_(backend.compiles_slowly()),
        programs_(backend, {.for_inference = true}) {}

  // [tokens, embed] for each source. They are computed together.
  std::vector<Tensor> Encode(std::span<const std::vector<int32_t>> sources);

 private:
  const models::Model& model_;
  bool few_shapes_;
  ProgramCache programs_;
};

}  // namespace pentad::decode
