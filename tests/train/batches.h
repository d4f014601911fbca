#pragma once

#include <nlohmann/json.hpp>

#include "data/batch_stream.h"

namespace pentad::train {

using Examples = std::vector<data::Example>;

inline data::GlobalBatch StepOf(const std::vector<Examples>& micro_batches, bool pack = true,
                                data::Layout layout = data::Layout::kEncoderDecoder) {
  data::GlobalBatch step;
  for (const Examples& examples : micro_batches)
    step.Add(data::MakeBatch(examples, {pack, 32, layout}));
  return step;
}

inline Examples ExamplesIn(const nlohmann::json& batch) {
  Examples examples;
  for (const auto& example : batch) examples.push_back({0, example["inputs"], example["targets"]});
  return examples;
}

}  // namespace pentad::train
