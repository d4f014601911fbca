#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>

#include "base/error.h"
#include "base/fields.h"
#include "graph/composites/activation.h"
#include "models/hf_names.h"
#include "models/lora.h"
#include "models/stack_shape.h"
#include "text/vocabulary_spec.h"

namespace pentad::models {

class Architecture;

// One row of the table in families.cc.
struct Family {
  const char* name;   // As TrainingRun.architecture takes it.
  const char* title;  // For messages.
  const char* group;  // Of its settings.
  Boxed<Architecture> (*make)();
  const char* optimizer = "adam";   // For training from random weights.
  int64_t usual_vocab_size = 8000;  // For a plan without data.
  // Its values of model_type in Hugging Face's config.json.
  std::vector<std::string> hf_types = {};
  // The kind of vocabulary that its folders there hold. Bytes count as pieces.
  text::VocabularySpec::Kind hf_tokenizer = text::VocabularySpec::Kind::kTokenizer;
};

// The first is the default.
const std::vector<Family>& Families();

// A setting that does not go with the others. Whoever knows where it was given says so.
struct BadSetting : InputError {
  BadSetting(const char* setting, const std::string& reason)
      : InputError("{}", reason), name(setting) {}
  const char* name;
};

// The settings of a model of one family.
class Architecture {
 public:
  // For a size or a rate that a run has yet to choose. The widths in `shape` have 0.
  static constexpr int kUnchosen = -1;

  virtual ~Architecture() = default;

  virtual void ListFields(Fields& fields) = 0;
  // Works out the settings that follow from others. It may throw BadSetting.
  virtual void Settle(int64_t vocabulary_size) = 0;
  // All that follows is for one that has been settled.
  virtual std::unique_ptr<Model> Make() const = 0;

  virtual StackShape& shape() = 0;
  virtual double& dropout_rate() = 0;
  virtual double& label_smoothing() = 0;
  virtual bool& rematerialize() = 0;
  virtual bool pre_norm() const { return true; }
  virtual bool has_batch_norm() const { return false; }
  // Into the hidden units of a feed-forward block.
  virtual int64_t mlp_projections() const { return 1; }
  // The most tokens that it can read or write; 0 if any number will do.
  virtual int64_t most_positions() const { return 0; }

  // Hugging Face's config.json and weights. Without these, a family does not convert.
  virtual void ReadHfConfig(const nlohmann::json& /*file*/) { RefuseConversion(); }
  virtual LazyTensors WeightsFromHf(const LazyTensors& /*stored*/) { RefuseConversion(); }
  // Before an export. It may change the settings along with the weights.
  virtual LazyTensors FitToHf(LazyTensors weights, const text::Vocabulary& /*vocabulary*/) {
    return weights;
  }
  // The file has the special ids already.
  virtual void WriteHfConfig(nlohmann::json& /*file*/) const { RefuseConversion(); }
  virtual HfNames NamesInHf() const { RefuseConversion(); }
  virtual HfTables TablesInHf() const { RefuseConversion(); }
  LazyTensors WeightsToHf(const LazyTensors& weights) const;
  // For each dense layer's path, the module that transformers has for it.
  std::map<std::string, std::string> HfModules() const;
  [[noreturn]] void RefuseConversion() const;

  const Family* family = nullptr;

 protected:
  // Those of `shape`, less vocab_size, and dropout_rate.
  void ListCommonFields(Fields& fields, int least_encoder_layers);
  static void ListActivation(Fields& fields, Activation& activation);
  void SettleShape();
};

// For a Config with members of these names.
template <typename Config>
struct ArchitectureOf : Architecture {
  ArchitectureOf() {
    config.shape.num_encoder_layers = kUnchosen;
    config.dropout_rate = kUnchosen;
  }

  StackShape& shape() override { return config.shape; }
  double& dropout_rate() override { return config.dropout_rate; }
  double& label_smoothing() override { return config.label_smoothing; }
  bool& rematerialize() override { return config.rematerialize; }

  Config config;
};

// Its default settings.
Boxed<Architecture> MakeArchitecture(const Family& family);

// As settings name them. "swish" is another name for "silu".
const std::vector<std::string>& ActivationNames();
Activation ActivationNamed(const std::string& name);

// A settled architecture, with the adapter that is to be trained over it.
struct ModelSpec {
  Boxed<Architecture> architecture;
  std::optional<LoraOptions> lora = {};

  std::unique_ptr<Model> Make() const;
  const StackShape& shape() const { return architecture->shape(); }
  bool& rematerialize() const { return architecture->rematerialize(); }
  double TrainingFlops(double source_tokens, double target_tokens) const {
    return shape().TrainingFlops(source_tokens, target_tokens, architecture->mlp_projections());
  }
};

}  // namespace pentad::models
