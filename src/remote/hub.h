#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Models of the Hugging Face Hub, kept in the cache that huggingface_hub uses. A `repo` is "name"
// or "owner/name", followed by "@revision" for a branch, tag or commit other than main.
namespace pentad::remote {

// Judges the spelling alone, so look for a local path of that name first.
bool LooksLikeHubName(std::string_view name);

// The cached file, downloaded if need be; empty if the repository has no such file.
std::optional<std::filesystem::path> FetchHubFile(const std::string& repo, const std::string& file);

// The folder that holds the model's config.json, whichever generation and tokenizer files it has
// and, if asked, its weights: safetensors, or else pytorch_model.bin. For a PEFT adapter, it holds
// adapter_config.json and the adapter's weights.
//
// `more_files` sees config.json before anything else is fetched. It may refuse the model, and names
// the tokenizer's files other than T5's.
using MoreFiles = std::function<std::vector<std::string>(const std::filesystem::path& folder)>;
std::filesystem::path FetchHubModel(const std::string& repo, bool with_weights,
                                    const MoreFiles& more_files = {});

}  // namespace pentad::remote
