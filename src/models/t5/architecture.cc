#include "models/t5/architecture.h"

#include "base/arithmetic.h"

namespace pentad::models {

void T5Architecture::Describe(T5Config network) {
  network.dropout_rate = config.dropout_rate;
  network.z_loss = config.z_loss;
  config = std::move(network);
  scale_outputs = config.scale_outputs;
}

void T5Architecture::ListFields(Fields& fields) {
  constexpr auto kShapes = About::kOfShapes, kMeaning = About::kOfMeaning;
  const auto names = [this] {
    std::vector<std::string> all;
    for (const Activation one : config.mlp_activations)
      all.push_back(ActivationNames()[static_cast<int>(one)]);
    return all;
  };
  const auto set_names = [this](const FieldValue& value) {
    config.mlp_activations.clear();
    for (const std::string& name : std::get<std::vector<std::string>>(value))
      config.mlp_activations.push_back(ActivationNamed(name));
  };
  ListCommonFields(fields, 0);
  // clang-format off
  fields.Add("vocab_size", config.shape.vocab_size, {.help = "Rows of embeddings. If None, the vocabulary's size, rounded up to a multiple of 128.", .range = kSizes, .role = kShapes, .none = 0});
  fields.AddConverted("mlp_activations", &config.mlp_activations, Field::kTexts, {.help = "The feed-forward block's activation functions. With two, as in a gated block, their results are multiplied.", .choices = ActivationNames(), .role = kMeaning}, names, set_names);
  fields.Add("tie_embeddings", config.tie_embeddings, {.help = "Whether the logits come from the embedding table.", .role = kShapes});
  fields.Add("scale_outputs", scale_outputs, {.help = "Whether the decoder's output is divided by the width's root before the logits. If None, when tied.", .role = kMeaning});
  fields.Add("bias_per_layer", config.bias_per_layer, {.help = "Whether each layer has position biases of its own, as in umT5.", .role = kShapes});
  fields.Add("relative_buckets", config.relative_buckets, {.help = "Buckets of distance for the position biases.", .range = {4, 128}, .role = kShapes});
  fields.Add("relative_max_distance", config.relative_max_distance, {.help = "Longer distances share the last bucket.", .range = kSizes, .role = kMeaning});
  fields.Add("norm_epsilon", config.norm_epsilon, {.help = "Added to the mean square.", .range = kPositive, .role = kMeaning});
  fields.Add("bidirectional_inputs", config.bidirectional_inputs, {.help = "With 0 encoder layers: whether the inputs see ahead.", .role = About::kOfShapes});
  fields.Add("label_smoothing", config.label_smoothing, {.help = "The share of a label that is spread over the other tokens.", .range = kFractions, .role = About::kInherited});
  fields.Add("z_loss", config.z_loss, {.help = "The weight of the squared log of the softmax's divisor.", .role = About::kInherited});
  // clang-format on
}

void T5Architecture::Settle(int64_t vocabulary_size) {
  SettleShape();
  int64_t& rows = config.shape.vocab_size;
  if (rows == 0) rows = RoundUp(vocabulary_size, 128);
  if (rows < vocabulary_size)
    throw BadSetting("vocab_size", fmt::format("the vocabulary has {} ids.", vocabulary_size));
  if (config.mlp_activations.empty())
    throw BadSetting("mlp_activations", "it needs at least one activation.");
  if (config.relative_buckets % 4 != 0) throw BadSetting("relative_buckets", "4 must divide it.");
  if (config.relative_max_distance <= config.relative_buckets / 2)
    throw BadSetting("relative_max_distance", "it must be over half of relative_buckets.");
  scale_outputs = config.scale_outputs = scale_outputs.value_or(config.tie_embeddings);
}

}  // namespace pentad::models
