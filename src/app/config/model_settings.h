#pragma once

#include <variant>

#include <optional>
#include "app/config/job_options.h"
#include "models/lora.h"
#include "models/t5.h"
#include "models/transformer.h"

namespace pentad::app {

struct ModelSpec {
  std::variant<models::TransformerConfig, models::T5Config> config;
  std::optional<models::LoraOptions> lora = {};

  std::unique_ptr<models::Model> Make() const;
  // Without the adapter.
  std::unique_ptr<models::Model> MakeBase() const;
  const models::StackShape& shape() const;
  double dropout_rate() const;
  bool pre_norm() const;
  bool rematerialize() const;
  void set_rematerialize(bool on);
  double TrainingFlops(double source_tokens, double target_tokens) const;
  // Null for another architecture.
  const models::T5Config* t5() const { return std::get_if<models::T5Config>(&config); }
};

// The configurable that holds the model's settings: kTransformer or kT5.
const char* ModelConfigurable(const gin::Config& config);

// Empty unless the settings ask for an adapter.
std::optional<models::LoraOptions> ReadLora(const gin::Config& config);

// A setting that may be chosen must have been by now.
ModelSpec ReadModelSpec(const gin::Config& config, int64_t vocabulary_size);

// Gin text of the settings that belong to a model's weights, and not to the run that made them.
std::string SettingsOfWeights(const gin::Config& config);

// Refuses settings that differ from the stored ones in a way that the stored weights cannot follow.
void RefuseChangesToModel(const gin::Config& config, const StoredConfig& stored);

// A tuple of activations' names, as T5X writes them.
std::vector<Activation> ReadActivations(const gin::Value& names);

// Gin text from which ReadModelSpec gives the same.
std::string T5SettingsText(const models::T5Config& config);

}  // namespace pentad::app
