#pragma once

#include "app/interchange/model_source.h"
#include "checkpoint/safetensors.h"

namespace pentad::app {

enum class ModelFormat { kPentad, kHf, kT5x, kPeft };

struct WeightChanges {
  int64_t average = 0;    // How many checkpoints to take the mean of; 0 for none.
  bool quantize = false;  // To int8, which only Pentad's format holds.
};

// An adapter is merged into its base, except for kPeft, which takes nothing but an adapter.
// `out` must be new or empty. Only Hugging Face weights may have less than f32 precision.
void ConvertModel(const std::string& location, OpenOptions options,
                  const std::filesystem::path& out, ModelFormat format,
                  checkpoint::StoredFloat precision, const WeightChanges& changes = {});

}  // namespace pentad::app
