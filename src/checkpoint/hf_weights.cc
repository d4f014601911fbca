#include "checkpoint/hf_weights.h"

#include <nlohmann/json.hpp>

#include <memory>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/contained.h"
#include "checkpoint/json.h"
#include "checkpoint/torch_file.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kHfSingleFile = "model.safetensors";
constexpr std::string_view kHfIndexFile = "model.safetensors.index.json";

using WeightFileOpener = LazyTensors (*)(const fs::path&);

std::set<std::string> ShardsOfIndex(const fs::path& index_file) {
  const std::string text = ReadBoundedFile(index_file, kLargestJsonFile);
  nlohmann::json index;
  try {
    index = ParseJsonObject(text);
  } catch (const InputError& error) {
    throw InputError("{} has no valid weight_map: {}. Copy or download it again.",
                     index_file.string(), error.what());
  }
  const auto map = index.find("weight_map");
  if (map == index.end() || !map->is_object() || map->empty()) {
    throw InputError("{} has no valid weight_map. Copy or download it again.", index_file.string());
  }
  std::set<std::string> shards;
  for (const auto& [tensor, file] : map->items()) {
    const std::string name = file.is_string() ? file.get<std::string>() : "";
    if (name.empty() || name.starts_with('.') || name == "-" ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      throw InputError("{} must put '{}' in a file of its own folder, not in '{}'.",
                       index_file.string(), tensor, name);
    }
    shards.insert(name);
  }
  return shards;
}

// The shards decide what there is: a converted model's index may list tied copies that were
// dropped.
LazyTensors OpenHfShards(const fs::path& index_file, WeightFileOpener open) {
  LazyTensorsBuilder tensors;
  for (const std::string& file : ShardsOfIndex(index_file)) {
    const auto shard =
        std::make_shared<const LazyTensors>(open(PathWithin(index_file.parent_path(), file)));
    for (const auto& [name, spec] : shard->specs) {
      if (tensors.contains(name)) {
        throw InputError("'{}' is in {} and also in another shard that {} lists.", name, file,
                         index_file.string());
      }
      tensors.Add(name, shard, name);
    }
  }
  return tensors.Build();
}

std::vector<TensorSpecs> SplitIntoHfShards(const TensorSpecs& specs, StoredFloat precision,
                                           uint64_t max_shard_bytes) {
  std::vector<TensorSpecs> shards(1);
  uint64_t filled = 0;
  for (const auto& [name, spec] : specs) {
    const uint64_t bytes = StoredBytes(spec, precision);
    if (filled > 0 && filled + bytes > max_shard_bytes) {
      shards.emplace_back();
      filled = 0;
    }
    shards.back().emplace(name, spec);
    filled += bytes;
  }
  return shards;
}

// An old model.safetensors would be read in preference to new shards.
void RemoveOldHfWeights(const fs::path& folder, const std::set<std::string>& current) {
  std::vector<fs::path> old;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    const bool is_shard = name.starts_with("model-") && name.ends_with(".safetensors") &&
                          name.find("-of-") != std::string::npos;
    if ((is_shard || name == kHfSingleFile || name == kHfIndexFile) && !current.contains(name)) {
      old.push_back(entry.path());
    }
  }
  for (const fs::path& file : old) {
    std::error_code error;
    fs::remove(file, error);
    if (error) throw Error("cannot remove {}: {}", file.string(), error.message());
  }
}

}  // namespace

LazyTensors OpenHfWeights(const fs::path& folder) {
  const std::pair<std::string_view, WeightFileOpener> formats[] = {
      {kHfSingleFile, OpenSafetensors}, {"pytorch_model.bin", OpenTorchFile}};
  for (const auto& [name, open] : formats) {
    std::error_code error;
    if (fs::exists(folder / name, error)) return open(PathWithin(folder, name));
    const fs::path index = PathWithin(folder, fs::path(name) += ".index.json");
    if (fs::exists(index, error)) return OpenHfShards(index, open);
  }
  throw InputError(
      "{} has no weights: neither model.safetensors nor pytorch_model.bin, nor shards.",
      folder.string());
}

void WriteHfWeights(const fs::path& folder, const LazyTensors& tensors, StoredFloat precision,
                    int64_t max_shard_bytes) {
  if (max_shard_bytes < 1) {
    throw InputError("a shard cannot be limited to {} bytes. Allow more.", max_shard_bytes);
  }
  MakeDirectories(folder);
  const std::vector<TensorSpecs> shards =
      SplitIntoHfShards(tensors.specs, precision, max_shard_bytes);
  // Nothing takes its name until every shard is written, so a failure leaves the old weights whole.
  const auto partial = [&](const std::string& name) { return folder / (name + ".partial"); };
  std::set<std::string> files;
  nlohmann::json weight_map;
  uint64_t total_bytes = 0;
  try {
    for (size_t i = 0; i < shards.size(); ++i) {
      const std::string file = shards.size() == 1 ? std::string(kHfSingleFile)
                                                  : fmt::format("model-{:05}-of-{:05}.safetensors",
                                                                i + 1, shards.size());
      files.insert(file);
      WriteSafetensors(partial(file), {shards[i], tensors.fetch}, {{"format", "pt"}}, precision);
      for (const auto& [name, spec] : shards[i]) {
        weight_map[name] = file;
        total_bytes += StoredBytes(spec, precision);
      }
    }
  } catch (const Error&) {
    std::error_code ignored;
    for (const std::string& file : files) fs::remove(partial(file), ignored);
    throw;
  }
  // The old index goes first and the new one comes last, so no reader mixes the shards of two
  // saves.
  RemoveOldHfWeights(folder, files);
  for (const std::string& file : files) RenameDurably(partial(file), folder / file);
  if (shards.size() > 1) {
    const nlohmann::json index = {{"metadata", {{"total_size", total_bytes}}},
                                  {"weight_map", weight_map}};
    WriteFileAtomically(folder / kHfIndexFile, index.dump(2) + "\n");
  }
}

}  // namespace pentad::checkpoint
