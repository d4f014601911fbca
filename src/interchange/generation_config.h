#pragma once

#include <filesystem>

#include "plan/settings.h"

// Hugging Face's generation_config.json, which holds a model's defaults for the search.
namespace pentad::interchange {

// For a folder without the file, it reads the same keys in config.json.
void ReadGenerationConfig(const std::filesystem::path& folder, const text::Vocabulary& vocabulary,
                          plan::Settings& settings);

void WriteGenerationConfig(const std::filesystem::path& folder, const plan::Settings& settings,
                           const text::Vocabulary& vocabulary);

}  // namespace pentad::interchange
