#pragma once

#include "app/interchange/model_source.h"
#include "checkpoint/safetensors.h"

namespace pentad::app {

enum class ModelFormat { kPentad, kHf, kT5x };

// `out` must be new or empty. Only Hugging Face weights may have less than f32 precision.
void ConvertModel(const std::string& location, OpenOptions options,
                  const std::filesystem::path& out, ModelFormat format,
                  checkpoint::StoredFloat precision);

}  // namespace pentad::app
