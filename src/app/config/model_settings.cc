#include "app/config/model_settings.h"

#include "app/config/configurables.h"
#include "app/config/values.h"
#include "base/arithmetic.h"

namespace pentad::app {
namespace {

// In the order of Activation, with "swish" as another name for the last.
const std::vector<std::string> kActivationNames = {"linear", "relu", "gelu", "silu", "swish"};

Activation ReadActivation(const gin::Value& name) {
  return static_cast<Activation>(
      std::min(name.IndexAmong(kActivationNames), kActivationNames.size() - 2));
}

models::StackShape ReadShape(const gin::Arguments& settings, int64_t vocab_size,
                             int64_t least_encoder_layers) {
  const auto size = [&](std::string_view name) { return settings[name].AsInt(1, kLargestSize); };
  models::StackShape shape{vocab_size, size("embed_size"), size("num_heads")};
  shape.num_encoder_layers = settings["num_encoder_layers"].AsInt(least_encoder_layers, 1000);
  shape.num_decoder_layers = settings["num_decoder_layers"].AsInt(1, 1000);
  if (settings["head_size"].IsNone() && shape.embed_size % shape.num_heads != 0) {
    settings["num_heads"].Fail(
        fmt::format("that does not divide the width of {}. Change either, or set head_size.",
                    shape.embed_size));
  }
  shape.head_size =
      settings["head_size"].IsNone() ? shape.embed_size / shape.num_heads : size("head_size");
  shape.mlp_size = settings["mlp_size"].IsNone() ? 4 * shape.embed_size : size("mlp_size");
  if (const int64_t experts = settings["num_experts"].AsInt(0, 4096); experts > 0) {
    shape.experts = {experts, settings["experts_per_token"].AsInt(1, std::min<int64_t>(experts, 8)),
                     settings["expert_period"].AsInt(
                         1, std::max(shape.num_encoder_layers, shape.num_decoder_layers)),
                     settings["balancing_weight"].AsDouble(0)};
  }
  return shape;
}

int64_t ReadBuckets(const gin::Value& value, int64_t least) {
  const int64_t buckets = value.AsInt(least, 128);
  if (buckets % 4 != 0) value.Fail("4 must divide it.");
  return buckets;
}

models::TransformerConfig ReadTransformer(const gin::Arguments& settings, int64_t vocabulary_size) {
  return {.shape = ReadShape(settings, vocabulary_size, 1),
          .pre_norm = settings["norm_position"].Choose<bool>({{"pre", true}, {"post", false}}),
          .tie_embeddings = settings.Get<bool>("tie_embeddings"),
          .activation = ReadActivation(settings["activation"]),
          .relative_buckets = ReadBuckets(settings["relative_buckets"], 0),
          .dropout_rate = Fraction(settings["dropout_rate"]),
          .label_smoothing = Fraction(settings["label_smoothing"]),
          .batch_norm = settings["norm"].Choose<bool>({{"layer", false}, {"batch", true}})};
}

models::T5Config ReadT5(const gin::Arguments& settings, int64_t vocabulary_size) {
  const gin::Value rows = settings["vocab_size"];
  const bool tied = settings.Get<bool>("tie_embeddings");
  const int64_t buckets = ReadBuckets(settings["relative_buckets"], 4);
  return {.shape = ReadShape(settings,
                             rows.IsNone() ? RoundUp(vocabulary_size, 128)
                                           : rows.AsInt(vocabulary_size, kLargestSize),
                             0),
          .mlp_activations = ReadActivations(settings["mlp_activations"]),
          .tie_embeddings = tied,
          .scale_outputs = settings.Get<std::optional<bool>>("scale_outputs").value_or(tied),
          .bias_per_layer = settings.Get<bool>("bias_per_layer"),
          .relative_buckets = buckets,
          .relative_max_distance =
              settings["relative_max_distance"].AsInt(buckets / 2 + 1, kLargestSize),
          .norm_epsilon = Positive(settings["norm_epsilon"]),
          .bidirectional_inputs = settings.Get<bool>("bidirectional_inputs"),
          .dropout_rate = Fraction(settings["dropout_rate"]),
          .label_smoothing = Fraction(settings["label_smoothing"]),
          .z_loss = settings["z_loss"].AsDouble(0)};
}

}  // namespace

std::unique_ptr<models::Model> ModelSpec::Make() const {
  std::unique_ptr<models::Model> base = MakeBase();
  if (!lora) return base;
  const nn::Adapter adapter = models::AdapterFor(*base, *lora);
  return models::WithAdapters(std::move(base), {{adapter}});
}

std::unique_ptr<models::Model> ModelSpec::MakeBase() const {
  return t5() != nullptr ? models::MakeT5(*t5()) : models::MakeTransformer(std::get<0>(config));
}

const models::StackShape& ModelSpec::shape() const {
  return t5() != nullptr ? t5()->shape : std::get<0>(config).shape;
}

double ModelSpec::dropout_rate() const {
  return t5() != nullptr ? t5()->dropout_rate : std::get<0>(config).dropout_rate;
}

bool ModelSpec::pre_norm() const { return t5() != nullptr || std::get<0>(config).pre_norm; }

bool ModelSpec::rematerialize() const {
  return std::visit([](const auto& model) { return model.rematerialize; }, config);
}

void ModelSpec::set_rematerialize(bool on) {
  std::visit([on](auto& model) { model.rematerialize = on; }, config);
}

double ModelSpec::TrainingFlops(double source_tokens, double target_tokens) const {
  return shape().TrainingFlops(source_tokens, target_tokens,
                               t5() != nullptr ? std::ssize(t5()->mlp_activations) : 1);
}

const char* ModelConfigurable(const gin::Config& config) {
  const gin::Value name = config.ArgumentsOf(kRun)["architecture"];
  return name.IsNone() ? kTransformer
                       : name.Choose<const char*>({{"transformer", kTransformer}, {"t5", kT5}});
}

std::optional<models::LoraOptions> ReadLora(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kLora);
  if (settings["rank"].IsNone()) return std::nullopt;
  const int64_t rank = settings["rank"].AsInt(1, 1024);
  models::LoraOptions lora{
      rank, OptionalPositive(settings["alpha"]).value_or(2 * static_cast<double>(rank)), {}};
  for (const gin::Value& target : settings["targets"].Items())
    lora.targets.push_back(models::LoraTargets()[target.IndexAmong(models::LoraTargets())]);
  if (lora.targets.empty()) settings["targets"].Fail("an adapter needs at least one layer.");
  return lora;
}

ModelSpec ReadModelSpec(const gin::Config& config, int64_t vocabulary_size) {
  const std::string_view name = ModelConfigurable(config);
  ModelSpec spec = name == kT5
                       ? ModelSpec{ReadT5(config.ArgumentsOf(name), vocabulary_size)}
                       : ModelSpec{ReadTransformer(config.ArgumentsOf(name), vocabulary_size)};
  spec.set_rematerialize(config.ArgumentsOf(kRun).Get<bool>("rematerialize"));
  spec.lora = ReadLora(config);
  return spec;
}

std::string SettingsOfWeights(const gin::Config& config) {
  const char* const model = ModelConfigurable(config);
  std::string text = BindingText(config, kRun, "architecture");
  for (const std::string& parameter : Configurables().Find(model)->ParameterNames()) {
    if (parameter != "dropout_rate") text += BindingText(config, model, parameter);
  }
  for (const char* parameter : {"kind", "extra_ids", "added_tokens"})
    text += BindingText(config, kVocabulary, parameter);
  return text;
}

void RefuseChangesToModel(const gin::Config& config, const StoredConfig& stored) {
  const gin::Config before = LoadConfig({}, stored);
  const auto compare = [&](const char* configurable, const std::string& parameter) {
    const gin::Value now = config.ArgumentsOf(configurable)[parameter],
                     then = before.ArgumentsOf(configurable)[parameter];
    if (!AreEqual(now, then)) {
      now.Fail(fmt::format("this model was made with {}. A new model needs a new --model-dir.",
                           then.ToString()));
    }
  };
  if (ModelConfigurable(config) != std::string_view(ModelConfigurable(before)))
    compare(kRun, "architecture");
  for (const char* configurable : {ModelConfigurable(before), kVocabulary}) {
    for (const std::string& parameter : Configurables().Find(configurable)->ParameterNames()) {
      const bool is_free = parameter == "dropout_rate" || parameter == "label_smoothing" ||
                           parameter == "z_loss" || parameter == "balancing_weight" ||
                           parameter == "file";
      if (!is_free) compare(configurable, parameter);
    }
  }
  compare(kLora, "rank");
  if (!ReadLora(before)) return;
  for (const char* parameter : {"alpha", "targets"}) compare(kLora, parameter);
}

std::vector<Activation> ReadActivations(const gin::Value& names) {
  std::vector<Activation> activations;
  for (const gin::Value& name : names.Items()) activations.push_back(ReadActivation(name));
  if (activations.empty()) names.Fail("it needs at least one activation.");
  return activations;
}

std::string T5SettingsText(const models::T5Config& config) {
  std::string text = fmt::format("{}.architecture = 't5'\n{}:\n", kRun, kT5);
  const auto add = [&](std::string_view name, const auto& value) {
    text += fmt::format("  {} = {}\n", name, value);
  };
  const models::StackShape& shape = config.shape;
  if (shape.vocab_size > 0) add("vocab_size", shape.vocab_size);
  add("embed_size", shape.embed_size);
  add("num_heads", shape.num_heads);
  add("head_size", shape.head_size);
  add("mlp_size", shape.mlp_size);
  add("num_encoder_layers", shape.num_encoder_layers);
  add("num_decoder_layers", shape.num_decoder_layers);
  std::vector<std::string> activations;
  for (const Activation function : config.mlp_activations)
    activations.push_back(kActivationNames[static_cast<int>(function)]);
  add("mlp_activations", GinList(activations));
  add("tie_embeddings", GinBool(config.tie_embeddings));
  add("scale_outputs", GinBool(config.scale_outputs));
  add("bias_per_layer", GinBool(config.bias_per_layer));
  add("relative_buckets", config.relative_buckets);
  add("relative_max_distance", config.relative_max_distance);
  add("norm_epsilon", config.norm_epsilon);
  add("bidirectional_inputs", GinBool(config.bidirectional_inputs));
  return text;
}

}  // namespace pentad::app
