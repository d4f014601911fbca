#include <algorithm>

#include "models/bart/architecture.h"
#include "models/hf_config.h"
#include "models/token_rows.h"
#include "nn/new_tokens.h"

namespace pentad::models {
namespace {

constexpr const char* kHfShared = "model.shared.weight";
constexpr const char* kHfSourceTable = "model.encoder.embed_tokens.weight";
constexpr const char* kHfTargetTable = "model.decoder.embed_tokens.weight";
constexpr const char* kHfHead = "lm_head.weight";
constexpr const char* kHfLogitsBias = "final_logits_bias";

// In the order of BartVariant.
constexpr const char* kBartClasses[] = {
    "BartForConditionalGeneration", "MBartForConditionalGeneration", "MarianMTModel",
    "M2M100ForConditionalGeneration", "PegasusForConditionalGeneration"};

// A model that was saved without its head has no "model." before its names.
LazyTensors WithModelPrefix(const LazyTensors& stored) {
  if (!stored.contains("decoder.layers.0.fc1.weight")) return stored;
  const auto source = std::make_shared<const LazyTensors>(stored);
  LazyTensorsBuilder renamed;
  for (const auto& [name, spec] : stored.specs) renamed.Add("model." + name, source, name);
  return renamed.Build();
}

void AddBartStackNames(const BartConfig& config, const std::string& stack, int64_t layers,
                       HfNames& names) {
  const auto add = [&](const std::string& ours, const char* weight, const std::string& theirs) {
    names.push_back({fmt::format("{}/{}/{}", stack, ours, weight),
                     fmt::format("model.{}.{}.weight", stack, theirs)});
    names.push_back(
        {fmt::format("{}/{}/bias", stack, ours), fmt::format("model.{}.{}.bias", stack, theirs)});
  };
  if (config.learns_positions()) {
    names.push_back({stack + "/position_embedder/embedding",
                     fmt::format("model.{}.embed_positions.weight", stack)});
    add("embedding_norm", "scale", "layernorm_embedding");
  }
  if (config.pre_norm()) add(stack + "_norm", "scale", "layer_norm");
  for (int64_t index = 0; index < layers; ++index) {
    const auto add_here = [&](const std::string& ours, const char* weight,
                              const std::string& theirs) {
      add(fmt::format("layers_{}/{}", index, ours), weight,
          fmt::format("layers.{}.{}", index, theirs));
    };
    const auto add_norm = [&](std::string_view ours, const std::string& theirs) {
      add_here(fmt::format("{}_{}_layer_norm", config.pre_norm() ? "pre" : "post", ours), "scale",
               theirs + "_layer_norm");
    };
    const auto add_attention = [&](std::string_view ours, std::string_view norm,
                                   const std::string& theirs) {
      for (const std::string_view part : {"query", "key", "value", "out"})
        add_here(fmt::format("{}/{}", ours, part), "kernel",
                 fmt::format("{}.{}_proj", theirs, part == "out" ? part : part.substr(0, 1)));
      add_norm(norm, theirs);
    };
    const char* const self = stack == "encoder" ? "attention" : "self_attention";
    add_attention(self, self, "self_attn");
    if (stack == "decoder")
      add_attention("encoder_decoder_attention", "cross_attention", "encoder_attn");
    add_here("mlp/wi", "kernel", "fc1");
    add_here("mlp/wo", "kernel", "fc2");
    add_norm("mlp", "final");
  }
}

// Only Marian's class can tie its head to a table that the encoder does not share.
bool TiesInHf(const BartConfig& config) {
  return config.tie_embeddings &&
         (config.share_embeddings || config.variant == BartVariant::kMarian);
}

}  // namespace

void BartArchitecture::ReadHfConfig(const nlohmann::json& file) {
  const HfConfig hf(file);
  config.variant = static_cast<BartVariant>(Fields::IndexIn(VariantNames(), file.at("model_type")));
  const bool is_m2m = config.variant == BartVariant::kM2m100;
  const auto unless = [](int64_t size, int64_t usual) { return size == usual ? 0 : size; };
  StackShape& sizes = config.shape;
  sizes.vocab_size = hf.Size("vocab_size", is_m2m                                   ? 128112
                                           : config.variant == BartVariant::kMarian ? 58101
                                                                                    : 50265);
  if (config.variant == BartVariant::kMarian && !hf.Get("share_encoder_decoder_embeddings", true)) {
    const int64_t source =
        std::exchange(sizes.vocab_size, hf.Size("decoder_vocab_size", sizes.vocab_size));
    config.source_vocab_size = unless(source, sizes.vocab_size);
    config.share_embeddings = false;
  }
  sizes.embed_size = hf.Size("d_model", 1024);
  sizes.num_encoder_layers = hf.Layers("encoder_layers", 12);
  sizes.num_decoder_layers = hf.Layers("decoder_layers", 12);
  sizes.num_heads = hf.Size("decoder_attention_heads", 16);
  sizes.mlp_size = hf.Size("decoder_ffn_dim", 4096);
  config.encoder_heads = unless(hf.Size("encoder_attention_heads", 16), sizes.num_heads);
  config.encoder_mlp_size = unless(hf.Size("encoder_ffn_dim", 4096), sizes.mlp_size);
  if (sizes.embed_size % sizes.num_heads != 0 ||
      sizes.embed_size % std::max<int64_t>(config.encoder_heads, 1) != 0)
    throw InputError("d_model is {}, which the attention heads do not divide", sizes.embed_size);
  sizes.head_size = sizes.embed_size / sizes.num_heads;
  config.max_positions = hf.Size("max_position_embeddings", 1024);
  config.activation = hf.Function("activation_function", is_m2m ? "relu" : "gelu");
  config.scale_embeddings = hf.Get("scale_embedding", is_m2m);
  config.dropout_rate = hf.Get("dropout", 0.1);
  config.attention_dropout_rate = hf.Get("attention_dropout", is_m2m ? 0.1 : 0.0);
  config.activation_dropout_rate = hf.Get("activation_dropout", 0.0);
}

// The arrays say what is tied: a file has a tied table under any of its names, or under all.
LazyTensors BartArchitecture::WeightsFromHf(const LazyTensors& file) {
  const LazyTensors stored = WithModelPrefix(file);
  const std::string target =
      config.share_embeddings
          ? FirstStored(stored, {kHfTargetTable, kHfShared, kHfSourceTable, kHfHead})
          : FirstStored(stored, {kHfTargetTable, kHfHead});
  const std::string source = config.share_embeddings
                                 ? FirstStored(stored, {kHfSourceTable, kHfShared, target})
                                 : kHfSourceTable;
  config.share_embeddings = config.share_embeddings && AreSameArray(stored, source, target);
  config.tie_embeddings = !stored.contains(kHfHead) || AreSameArray(stored, kHfHead, target);
  if (config.variant != BartVariant::kM2m100 && stored.contains(kHfLogitsBias)) {
    RequiredShape(stored.specs, kHfLogitsBias);
    const Tensor bias = stored.Fetch(kHfLogitsBias);
    config.logits_bias =
        std::ranges::any_of(bias.elements<float>(), [](float one) { return one != 0; });
  }
  HfNames names = NamesInHf();
  for (HfName& name : names) {
    if (name.ours.ends_with("token_embedder/embedding"))
      name.theirs = name.ours.starts_with("encoder/") ? source : target;
  }
  return FromHf(names, ParametersOf(*Make()), stored);
}

// CTranslate2's converter drops a Marian's last row, which it takes for padding. After added tokens
// that must be a spare one, which its bias keeps from being written.
LazyTensors BartArchitecture::FitToHf(LazyTensors weights, const text::Vocabulary& vocabulary) {
  const int64_t rows = config.shape.vocab_size, width = config.shape.embed_size;
  if (config.variant != BartVariant::kMarian || config.source_vocab_size > 0 ||
      rows > vocabulary.size() || vocabulary.special().pad == rows - 1)
    return weights;
  constexpr float kNever = -1e4;
  const Tensor bias(DType::kF32, {rows + 1});
  if (std::exchange(config.logits_bias, true)) {
    const Tensor known = weights.Fetch(kOutputBias);
    std::ranges::copy(known.elements<float>(), bias.elements<float>().begin());
  }
  bias.elements<float>().back() = kNever;
  TensorMap zeros;
  for (const auto& [name, spec] : weights.specs) {
    if (!IsTokenTable(name)) continue;
    zeros[nn::RowFactorsOf(name).a] = Tensor(DType::kF32, {1, width});
    zeros[nn::RowFactorsOf(name).b] = Tensor(DType::kF32, {width});
  }
  weights = WithTokenRows(weights, {config.shape.vocab_size++, 1}, zeros);
  weights.specs[kOutputBias] = {DType::kF32, bias.shape()};
  weights.fetch = [bias, fetch = weights.fetch](const std::string& name) {
    return name == kOutputBias ? bias : fetch(name);
  };
  return weights;
}

void BartArchitecture::WriteHfConfig(nlohmann::json& file) const {
  const StackShape& sizes = config.shape;
  const auto either = [](int64_t own, int64_t usual) { return own > 0 ? own : usual; };
  const auto variant = static_cast<size_t>(config.variant);
  if (config.source_vocab_size > 0 && config.variant != BartVariant::kMarian)
    throw InputError("in transformers, only Marian has a source vocabulary of its own");
  if (config.logits_bias && config.variant == BartVariant::kM2m100)
    throw InputError("in transformers, M2M100 has no bias on its logits");
  file.update({{"architectures", {kBartClasses[variant]}},
               {"model_type", VariantNames()[variant]},
               {"is_encoder_decoder", true},
               {"vocab_size", either(config.source_vocab_size, sizes.vocab_size)},
               {"d_model", sizes.embed_size},
               {"encoder_layers", sizes.num_encoder_layers},
               {"decoder_layers", sizes.num_decoder_layers},
               {"encoder_attention_heads", either(config.encoder_heads, sizes.num_heads)},
               {"decoder_attention_heads", sizes.num_heads},
               {"encoder_ffn_dim", either(config.encoder_mlp_size, sizes.mlp_size)},
               {"decoder_ffn_dim", sizes.mlp_size},
               {"encoder_layerdrop", 0.0},
               {"decoder_layerdrop", 0.0},
               {"max_position_embeddings", config.max_positions},
               {"activation_function",
                config.activation == Activation::kSilu ? "swish" : HfNameOf(config.activation)},
               {"scale_embedding", config.scale_embeddings},
               {"tie_word_embeddings", TiesInHf(config)},
               {"dropout", config.dropout_rate},
               {"attention_dropout", config.attention_dropout_rate},
               {"activation_dropout", config.activation_dropout_rate},
               // Only CTranslate2's converter reads these two.
               {"normalize_before", config.pre_norm()},
               {"normalize_embedding", config.learns_positions()}});
  if (config.variant != BartVariant::kMarian) return;
  file["share_encoder_decoder_embeddings"] = config.share_embeddings;
  file["decoder_vocab_size"] = sizes.vocab_size;
}

HfNames BartArchitecture::NamesInHf() const {
  const auto table_of = [&](const std::string& stack) {
    return (config.share_embeddings ? "" : stack + '/') + "token_embedder/embedding";
  };
  HfNames names;
  if (config.share_embeddings || config.variant != BartVariant::kMarian)
    names.push_back({table_of("decoder"), kHfShared});
  if (!config.share_embeddings || !TiesInHf(config)) {
    names.push_back({table_of("encoder"), kHfSourceTable});
    names.push_back({table_of("decoder"), kHfTargetTable});
  }
  if (!TiesInHf(config))
    names.push_back(
        {config.tie_embeddings ? table_of("decoder") : "decoder/logits_dense/kernel", kHfHead});
  if (config.logits_bias) names.push_back({kOutputBias, kHfLogitsBias, HfName::kOneRow});
  AddBartStackNames(config, "encoder", config.shape.num_encoder_layers, names);
  AddBartStackNames(config, "decoder", config.shape.num_decoder_layers, names);
  return names;
}

}  // namespace pentad::models
