#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/hf_config.h"
#include "models/t5/architecture.h"

namespace pentad::models {
namespace {

constexpr const char* kHfEmbedding = "shared.weight";
constexpr std::string_view kGatedPrefix = "gated-";

// feed_forward_proj gives the defaults of two other keys. Its "gated-gelu" means the tanh form.
std::vector<Activation> ReadHfActivations(const HfConfig& file, const std::string& projection) {
  const bool says_gated = projection.starts_with(kGatedPrefix);
  const std::string usual = projection == "gated-gelu"
                                ? "gelu_new"
                                : projection.substr(says_gated ? kGatedPrefix.size() : 0);
  const bool is_usual = file.Get("dense_act_fn", usual) == usual;
  try {
    const Activation function = file.Function("dense_act_fn", usual);
    if (file.Get("is_gated_act", says_gated)) return {function, Activation::kLinear};
    return {function};
  } catch (const InputError&) {
    if (is_usual) throw InputError("feed_forward_proj '{}' is not supported", projection);
    throw;
  }
}

std::string HfEmbeddingName(const LazyTensors& stored) {
  const std::vector<std::string> names = {kHfEmbedding, "encoder.embed_tokens.weight",
                                          "decoder.embed_tokens.weight"};
  std::string first = FirstStored(stored, names);
  for (const std::string& name : names) {
    if (stored.contains(name) && !AreSameArray(stored, first, name))
      throw InputError("{} differs from the model's other embeddings, but T5 has only one", name);
  }
  return first;
}

void AddT5LayerNames(const T5Config& config, const std::string& stack, int64_t index,
                     HfNames& names) {
  const std::string layer = fmt::format("{}/layers_{}", stack, index);
  int sublayer = -1;
  const auto add = [&](const std::string& ours, const std::string& theirs,
                       HfName::Form form = HfName::kUsual) {
    names.push_back({ours,
                     fmt::format("{}.block.{}.layer.{}.{}.weight", stack, index, sublayer, theirs),
                     form});
  };
  const auto start_sublayer = [&](std::string_view norm) {
    ++sublayer;
    add(fmt::format("{}/pre_{}_layer_norm/scale", layer, norm), "layer_norm");
  };
  const auto add_attention = [&](std::string_view ours, std::string_view theirs) {
    for (const std::string_view part : {"query", "key", "value", "out"})
      add(fmt::format("{}/{}/{}/kernel", layer, ours, part), fmt::format("{}.{}", theirs, part[0]));
  };
  const char* const self = stack == "encoder" ? "attention" : "self_attention";
  start_sublayer(self);
  add_attention(self, "SelfAttention");
  if (config.bias_per_layer || index == 0) {
    add((config.bias_per_layer ? layer : stack) + "/relpos_bias/rel_embedding",
        "SelfAttention.relative_attention_bias", HfName::kTransposed);
  }
  if (stack == "decoder") {
    start_sublayer("cross_attention");
    add_attention("encoder_decoder_attention", "EncDecAttention");
  }
  start_sublayer("mlp");
  const bool gated = config.mlp_activations.size() > 1;
  for (const std::string_view part :
       gated ? std::vector{"wi_0", "wi_1", "wo"} : std::vector{"wi", "wo"})
    add(fmt::format("{}/mlp/{}/kernel", layer, part), fmt::format("DenseReluDense.{}", part));
}

}  // namespace

void T5Architecture::ReadHfConfig(const nlohmann::json& file) {
  const HfConfig hf(file);
  const std::string type = hf.Get("model_type", std::string("t5"));
  const bool first = type == "t5";
  const int64_t layers = hf.Layers("num_layers", first ? 6 : 8);
  T5Config network{.shape = {hf.Size("vocab_size", first ? 32128 : 250112), hf.Size("d_model", 512),
                             hf.Size("num_heads", first ? 8 : 6), hf.Size("d_kv", 64),
                             hf.Size("d_ff", first ? 2048 : 1024), layers,
                             hf.Layers("num_decoder_layers", layers)}};
  network.mlp_activations = ReadHfActivations(
      hf, hf.Get("feed_forward_proj", std::string(first ? "relu" : "gated-gelu")));
  // Before version 5 of transformers, the flag for tying also decided this.
  network.scale_outputs =
      type != "mt5" && hf.Get("scale_decoder_outputs", hf.Get("tie_word_embeddings", true));
  network.bias_per_layer = type == "umt5";
  network.relative_buckets = hf.Size("relative_attention_num_buckets", 32);
  network.relative_max_distance = hf.Size("relative_attention_max_distance", 128);
  network.norm_epsilon = hf.Get("layer_norm_epsilon", 1e-6);
  if (network.relative_buckets < 4 ||
      network.relative_max_distance <= network.relative_buckets / 2) {
    throw InputError(
        "relative_attention_num_buckets must be at least 4, and under twice the distance");
  }
  Describe(network);
}

LazyTensors T5Architecture::WeightsFromHf(const LazyTensors& stored) {
  const std::string table = HfEmbeddingName(stored);
  // The flag for tying cannot be trusted: version 5 of transformers always sets it.
  config.tie_embeddings =
      !stored.contains("lm_head.weight") || AreSameArray(stored, "lm_head.weight", table);
  HfNames names = NamesInHf();
  for (HfName& name : names) {
    if (name.ours == "token_embedder/embedding") name.theirs = table;
  }
  return FromHf(names, ParametersOf(*Make()), stored);
}

void T5Architecture::WriteHfConfig(nlohmann::json& file) const {
  const StackShape& shape = config.shape;
  const std::vector<Activation>& activations = config.mlp_activations;
  const bool is_gated = activations.size() == 2 && activations[1] == Activation::kLinear;
  if (shape.num_encoder_layers == 0 || activations.at(0) == Activation::kLinear ||
      (activations.size() > 1 && !is_gated)) {
    throw InputError(
        "transformers has no model {}. Use --to t5x.",
        shape.num_encoder_layers == 0 ? "like T5X's decoder-only one" : "with these activations");
  }
  const std::string name = HfNameOf(activations[0]);
  const std::string projection = !is_gated            ? name
                                 : name == "gelu_new" ? "gated-gelu"
                                                      : "gated-" + name;
  file.update(
      {{"architectures",
        {config.bias_per_layer ? "UMT5ForConditionalGeneration" : "T5ForConditionalGeneration"}},
       {"model_type", config.bias_per_layer ? "umt5" : "t5"},
       {"is_encoder_decoder", true},
       {"vocab_size", shape.vocab_size},
       {"d_model", shape.embed_size},
       {"d_kv", shape.head_size},
       {"d_ff", shape.mlp_size},
       {"num_heads", shape.num_heads},
       {"num_layers", shape.num_encoder_layers},
       {"num_decoder_layers", shape.num_decoder_layers},
       {"feed_forward_proj", projection},
       {"dense_act_fn", name},
       {"is_gated_act", is_gated},
       {"relative_attention_num_buckets", config.relative_buckets},
       {"relative_attention_max_distance", config.relative_max_distance},
       {"layer_norm_epsilon", config.norm_epsilon},
       {"tie_word_embeddings", config.scale_outputs},
       {"scale_decoder_outputs", config.scale_outputs}});
}

HfNames T5Architecture::NamesInHf() const {
  const StackShape& shape = config.shape;
  if (shape.num_encoder_layers == 0)
    throw InputError("transformers has no model like T5X's decoder-only one");
  HfNames names = {{"token_embedder/embedding", kHfEmbedding}};
  // Before version 5, transformers ties a head only if it also scales the outputs.
  if (!config.tie_embeddings || !config.scale_outputs)
    names.push_back(
        {config.tie_embeddings ? names[0].ours : "decoder/logits_dense/kernel", "lm_head.weight"});
  for (const auto& [stack, layers] :
       {std::pair<std::string, int64_t>("encoder", shape.num_encoder_layers),
        {"decoder", shape.num_decoder_layers}}) {
    names.push_back({fmt::format("{0}/{0}_norm/scale", stack), stack + ".final_layer_norm.weight"});
    for (int64_t index = 0; index < layers; ++index) AddT5LayerNames(config, stack, index, names);
  }
  return names;
}

}  // namespace pentad::models
