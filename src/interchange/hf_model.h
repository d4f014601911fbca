#pragma once

#include <filesystem>

#include "checkpoint/safetensors.h"
#include "interchange/model_source.h"

// The folder of a Hugging Face model, of any family that names its model_type.
namespace pentad::interchange {

bool IsHfFolder(const std::filesystem::path& folder);

// Those beside T5's, by config.json alone. If the model is `to_run`, it refuses one that cannot be.
std::vector<std::string> TokenizerFilesToFetch(const std::filesystem::path& folder, bool to_run);

OpenedModel OpenHfModel(const std::filesystem::path& folder);
text::VocabularySpec ReadHfVocabulary(const std::filesystem::path& folder);

void WriteHfVocabulary(const std::filesystem::path& folder, const text::VocabularySpec& vocabulary);
void WriteHfModel(const std::filesystem::path& folder, const OpenedModel& model,
                  checkpoint::StoredFloat precision);

}  // namespace pentad::interchange
