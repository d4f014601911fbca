#include "checkpoint/checkpoint.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/safetensors.h"

namespace pentad::checkpoint {
namespace {

constexpr int64_t kFormatVersion = 1;
constexpr std::string_view kWeightsFile = "weights.safetensors";
constexpr std::string_view kOptimizerFile = "optimizer.safetensors";
constexpr std::string_view kConfigFile = "config.gin";
constexpr std::string_view kVocabularyFile = "vocabulary.model";
constexpr std::string_view kStateFile = "state.json";
constexpr uint64_t kLargestStateFile = uint64_t{1} << 20;

// Lists the fields of state.json once, for both writing and reading.
template <typename CheckpointType, typename Visitor>
void VisitStateFields(CheckpointType& checkpoint, const Visitor& visit) {
  visit("step", checkpoint.step);
  visit("examples_seen", checkpoint.progress.examples_seen);
  visit("data_state", checkpoint.progress.data_state);
  visit("tokens_seen", checkpoint.progress.tokens_seen);
  visit("unlogged_loss", checkpoint.progress.unlogged_loss);
  visit("unlogged_tokens", checkpoint.progress.unlogged_tokens);
  visit("elapsed_seconds", checkpoint.progress.elapsed_seconds);
  visit("data_fingerprint", checkpoint.progress.data_fingerprint);
  visit("valid_fingerprint", checkpoint.progress.valid_fingerprint);
  visit("last_eval_step", checkpoint.progress.last_eval_step);
  visit("best_step", checkpoint.progress.best_step);
  visit("best_score", checkpoint.progress.best_score);
  visit("best_metric", checkpoint.progress.best_metric);
  visit("evals_since_best", checkpoint.progress.evals_since_best);
  visit("finished", checkpoint.progress.finished);
}

template <typename T>
nlohmann::json EncodeField(const T& value) {
  return value;
}

nlohmann::json EncodeField(const std::optional<int64_t>& value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

// JSON has no numbers for infinities and NaN, so these are strings.
nlohmann::json EncodeField(double value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
}

// Each returns whether the JSON value has the field's type.
bool DecodeField(const nlohmann::json& json, bool& value) {
  if (json.is_boolean()) json.get_to(value);
  return json.is_boolean();
}

bool DecodeField(const nlohmann::json& json, std::string& value) {
  if (json.is_string()) json.get_to(value);
  return json.is_string();
}

bool DecodeField(const nlohmann::json& json, int64_t& value) {
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) return false;
  if (json.is_number_integer()) json.get_to(value);
  return json.is_number_integer();
}

bool DecodeField(const nlohmann::json& json, std::optional<int64_t>& value) {
  return json.is_null() || DecodeField(json, value.emplace());
}

bool DecodeField(const nlohmann::json& json, double& value) {
  using Limits = std::numeric_limits<double>;
  for (const double special : {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}) {
    if (json == EncodeField(special)) {
      value = special;
      return true;
    }
  }
  if (json.is_number()) json.get_to(value);
  return json.is_number();
}

std::string FormatState(const Checkpoint& checkpoint) {
  nlohmann::json state = {{"format_version", kFormatVersion}};
  VisitStateFields(checkpoint,
                   [&](const char* key, const auto& field) { state[key] = EncodeField(field); });
  try {
    return state.dump(2) + "\n";
  } catch (const nlohmann::json::type_error&) {
    throw Error("a checkpoint's data fingerprint and metric name must be UTF-8");
  }
}

Checkpoint ReadState(const std::filesystem::path& path) {
  const auto damaged = [&](std::string_view reason) {
    return InputError("{} is damaged: {}. Restore it, or remove its folder to use an earlier step.",
                      path.string(), reason);
  };
  if (File::Open(path).size() > kLargestStateFile) throw damaged("it is far too large");
  const auto state = nlohmann::json::parse(ReadFile(path), nullptr, /*allow_exceptions=*/false);
  if (!state.is_object()) throw damaged("it is not a JSON object");
  const auto read_field = [&](const char* key, auto& field) {
    if (!state.contains(key) || !DecodeField(state[key], field)) {
      throw damaged(fmt::format("'{}' is missing or has the wrong type", key));
    }
  };

  int64_t version = 0;
  read_field("format_version", version);
  if (version < 1) throw damaged(fmt::format("there is no format version {}", version));
  if (version > kFormatVersion) {
    throw InputError("{} has format version {}, and this Pentad reads up to {}. Upgrade Pentad.",
                     path.string(), version, kFormatVersion);
  }
  Checkpoint checkpoint;
  VisitStateFields(checkpoint, read_field);
  if (checkpoint.step < 0 || checkpoint.progress.examples_seen < 0) {
    throw damaged("its step or its position in the data is negative");
  }
  return checkpoint;
}

void WriteSynced(const std::filesystem::path& path, std::string_view bytes) {
  File file = File::Create(path);
  file.Write(bytes);
  file.Sync();
}

}  // namespace

bool IsCheckpointFolder(const std::filesystem::path& folder) {
  std::error_code error;
  return std::filesystem::is_regular_file(folder / kStateFile, error);
}

Checkpoint ReadCheckpoint(const std::filesystem::path& folder, Contents contents) {
  Checkpoint checkpoint = ReadState(folder / kStateFile);
  if (contents >= Contents::kNoTensors) {
    checkpoint.config = ReadFile(folder / kConfigFile);
    checkpoint.vocabulary = ReadFile(folder / kVocabularyFile);
  }
  if (contents >= Contents::kNoOptimizer) {
    checkpoint.weights = SafetensorsReader(folder / kWeightsFile).ReadAll();
  }
  if (contents == Contents::kEverything) {
    checkpoint.optimizer = SafetensorsReader(folder / kOptimizerFile).ReadAll();
  }
  return checkpoint;
}

void WriteCheckpoint(const std::filesystem::path& folder, const Checkpoint& checkpoint) {
  MakeDirectories(folder);
  WriteSafetensors(folder / kWeightsFile, checkpoint.weights);
  WriteSafetensors(folder / kOptimizerFile, checkpoint.optimizer);
  WriteSynced(folder / kConfigFile, checkpoint.config);
  WriteSynced(folder / kVocabularyFile, checkpoint.vocabulary);
  // Last, because it marks the folder as a checkpoint.
  WriteSynced(folder / kStateFile, FormatState(checkpoint));
  SyncDirectory(folder);
}

}  // namespace pentad::checkpoint
