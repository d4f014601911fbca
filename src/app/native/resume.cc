#include "app/native/resume.h"

#include "app/config/configurables.h"
#include "app/config/model_settings.h"
#include "app/config/values.h"
#include "base/log.h"

namespace pentad::app {
namespace {

constexpr const char* kLengthLimits[] = {"steps", "epochs", "minutes"};

bool IsFixedByWeights(std::string_view configurable, std::string_view parameter) {
  const bool is_model = configurable == kTransformer || configurable == kT5;
  return configurable == kVocabulary || parameter == "architecture" ||
         (is_model && parameter != "dropout_rate" && parameter != "label_smoothing" &&
          parameter != "z_loss");
}

// Where files are is not a setting of the run: the data's fingerprint is checked instead.
bool IsPath(std::string_view parameter) {
  return parameter == "model_dir" || parameter == "file" || parameter.ends_with("_files");
}

bool AreEqual(const gin::Value& a, const gin::Value& b) {
  const auto is_number = [](const gin::Value& value) {
    return value.kind() == gin::Expression::Kind::kInt ||
           value.kind() == gin::Expression::Kind::kFloat;
  };
  return is_number(a) && is_number(b) ? a.As<double>() == b.As<double>()
                                      : a.ToString() == b.ToString();
}

// On copies, so that looking does not count as using.
void CompareSettings(gin::Config before,
                     gin::Config now) {  // NOLINT(performance-unnecessary-value-param)
  for (const char* name :
       {kRun, ModelConfigurable(before), kVocabulary, kData, kAdam, kAdafactor, kSchedule}) {
    for (const std::string& parameter : Configurables().Find(name)->ParameterNames()) {
      const gin::Value old_value = before.ArgumentsOf(name)[parameter];
      const gin::Value new_value = now.ArgumentsOf(name)[parameter];
      if (IsPath(parameter) || parameter == "stop_after" || AreEqual(old_value, new_value))
        continue;
      if (IsFixedByWeights(name, parameter)) {
        new_value.Fail(fmt::format(
            "the model in this directory was made with {}. Use a new --model-dir for a new model.",
            old_value.ToString()));
      }
      LogInfo("{} changes from {} to {}.", parameter, old_value.ToString(), new_value.ToString());
    }
  }
}

}  // namespace

gin::Config ResumedConfig(const JobOptions& options, const StoredConfig& stored) {
  gin::Config config = LoadConfig(options, stored);
  const gin::Arguments run = config.ArgumentsOf(kRun);
  std::vector<const char*> stored_limits;
  for (const char* limit : kLengthLimits) {
    if (const auto place = run.BoundAt(limit); !place || place->source == stored.source) {
      stored_limits.push_back(limit);
    }
  }
  if (stored_limits.size() < std::size(kLengthLimits)) {
    for (const char* limit : stored_limits) Bind(config, kRun, limit, "None");
  }
  CompareSettings(LoadConfig({}, stored), config);
  return config;
}

std::string ConfigToStore(gin::Config config) {
  for (const char* parameter : {"train_files", "valid_files"}) {
    auto paths = config.ArgumentsOf(kData).Get<std::vector<std::string>>(parameter);
    for (std::string& path : paths) {
      if (path != "-") path = std::filesystem::absolute(path).string();
    }
    Bind(config, kData, parameter, GinList(paths));
  }
  Bind(config, kRun, "model_dir", "None");
  Bind(config, kRun, "stop_after", "None");
  return config.ToText(gin::Config::Defaults::kFillIn);
}

}  // namespace pentad::app
