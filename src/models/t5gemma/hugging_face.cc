#include <algorithm>

#include "models/hf_config.h"
#include "models/t5gemma/architecture.h"

namespace pentad::models {
namespace {

constexpr const char* kGemmaHead = "lm_head.out_proj.weight";

GemmaStack ReadGemmaStack(const HfConfig& hf) {
  const GemmaStack sizes{hf.Size("hidden_size", 2304),       hf.Size("num_attention_heads", 8),
                         hf.Size("num_key_value_heads", 4),  hf.Size("head_dim", 256),
                         hf.Size("intermediate_size", 9216), hf.Size("query_pre_attn_scalar", 256)};
  if (sizes.heads % sizes.key_heads != 0 || sizes.head_size % 2 != 0)
    throw InputError(
        "num_key_value_heads must divide num_attention_heads, and head_dim must be even");
  return sizes;
}

// What Pentad has only once, for both stacks.
nlohmann::json SharedGemmaSettings(const nlohmann::json& stack) {
  const HfConfig hf(stack);
  const nlohmann::json rotary =
      hf.Get("rope_parameters", hf.Get("rope_scaling", nlohmann::json::object()));
  if (const std::string type = rotary.value("rope_type", rotary.value("type", "default"));
      type != "default")
    throw InputError("rotary positions of the type '{}' are not supported", type);
  if (hf.Get("attention_bias", false)) throw InputError("attention_bias is not supported");
  // For these three, a null means that there is none.
  const auto limit = [&](const char* name, double usual) {
    return stack.contains(name) ? hf.Get(name, 0.0) : usual;
  };
  return {{"vocab_size", hf.Size("vocab_size", 256000)},
          {"hidden_activation", HfNameOf(hf.Function("hidden_activation", "gelu_pytorch_tanh"))},
          {"rope_theta", rotary.value("rope_theta", hf.Get("rope_theta", 10000.0))},
          {"rms_norm_eps", hf.Get("rms_norm_eps", 1e-6)},
          {"sliding_window", limit("sliding_window", 4096)},
          {"attn_logit_softcapping", limit("attn_logit_softcapping", 50)}};
}

std::vector<std::string> GemmaLayerTypes(const T5GemmaConfig& config, int64_t layers) {
  std::vector<std::string> types;
  for (int64_t layer = 0; layer < layers; ++layer)
    types.emplace_back(config.Slides(layer) ? "sliding_attention" : "full_attention");
  return types;
}

void AddGemmaStackNames(const std::string& stack, int64_t layers, HfNames& names) {
  const auto add = [&](const std::string& ours, const std::string& theirs) {
    // transformers stores a norm's scale less one.
    names.push_back({fmt::format("{}/{}", stack, ours),
                     fmt::format("model.{}.{}.weight", stack, theirs),
                     ours.ends_with("/scale") ? HfName::kLessOne : HfName::kUsual});
  };
  add("token_embedder/embedding", "embed_tokens");
  add(stack + "_norm/scale", "norm");
  for (int64_t index = 0; index < layers; ++index) {
    const auto add_here = [&](const std::string& ours, const std::string& theirs) {
      add(fmt::format("layers_{}/{}", index, ours), fmt::format("layers.{}.{}", index, theirs));
    };
    const auto add_norms = [&](std::string_view ours, std::string_view theirs) {
      for (const char* when : {"pre", "post"})
        add_here(fmt::format("{}_{}_layer_norm/scale", when, ours),
                 fmt::format("{}_{}_layernorm", when, theirs));
    };
    const auto add_attention = [&](std::string_view ours, std::string_view norm,
                                   std::string_view theirs) {
      for (const char* part : {"query", "key", "value", "out"})
        add_here(fmt::format("{}/{}/kernel", ours, part),
                 fmt::format("{}.{}_proj", theirs, part[0]));
      add_norms(norm, theirs);
    };
    const char* const self = stack == "encoder" ? "attention" : "self_attention";
    add_attention(self, self, "self_attn");
    if (stack == "decoder")
      add_attention("encoder_decoder_attention", "cross_attention", "cross_attn");
    add_here("mlp/wi_0/kernel", "mlp.gate_proj");
    add_here("mlp/wi_1/kernel", "mlp.up_proj");
    add_here("mlp/wo/kernel", "mlp.down_proj");
    add_norms("mlp", "feedforward");
  }
}

}  // namespace

void T5GemmaArchitecture::ReadHfConfig(const nlohmann::json& file) {
  if (!HfConfig(file).Get("is_encoder_decoder", true))
    throw InputError("this T5Gemma has no decoder");
  const nlohmann::json &first = file.at("encoder"), &second = file.at("decoder");
  const nlohmann::json shared = SharedGemmaSettings(second), encoders = SharedGemmaSettings(first);
  for (const auto& [name, value] : shared.items()) {
    if (encoders[name] != value)
      throw InputError("{} must be the same in the encoder and the decoder", name);
  }
  const HfConfig encoder(first), decoder(second), both(shared);
  const GemmaStack sizes = ReadGemmaStack(decoder);
  config.shape = {shared["vocab_size"],
                  sizes.width,
                  sizes.heads,
                  sizes.head_size,
                  sizes.mlp_size,
                  encoder.Layers("num_hidden_layers", 26),
                  decoder.Layers("num_hidden_layers", 26)};
  config.key_heads = sizes.key_heads;
  config.query_scalar = sizes.query_scalar;
  config.encoder = ReadGemmaStack(encoder);
  config.activation = both.Function("hidden_activation", "");
  config.rotary_base = shared["rope_theta"];
  config.norm_epsilon = shared["rms_norm_eps"];
  config.window = shared["sliding_window"] == 0 ? kLargestSize : both.Size("sliding_window", 1);
  config.score_cap = shared["attn_logit_softcapping"];
  config.logit_cap =
      second.contains("final_logit_softcapping") ? decoder.Get("final_logit_softcapping", 0.0) : 30;
  config.max_positions = std::min(encoder.Size("max_position_embeddings", 8192),
                                  decoder.Size("max_position_embeddings", 8192));
  config.dropout_rate = HfConfig(file).Get("dropout_rate", 0.0);

  const auto types_of = [](const HfConfig& stack, int64_t layers) {
    return stack.Get("layer_types", GemmaLayerTypes({}, layers));
  };
  const auto encoder_types = types_of(encoder, config.shape.num_encoder_layers),
             decoder_types = types_of(decoder, config.shape.num_decoder_layers);
  const auto& longer = encoder_types.size() > decoder_types.size() ? encoder_types : decoder_types;
  config.full_attention_period = std::ranges::find(longer, "full_attention") - longer.begin() + 1;
  if (encoder_types != GemmaLayerTypes(config, config.shape.num_encoder_layers) ||
      decoder_types != GemmaLayerTypes(config, config.shape.num_decoder_layers)) {
    throw InputError("layer_types must end each run of so many layers with one of full_attention");
  }
}

LazyTensors T5GemmaArchitecture::WeightsFromHf(const LazyTensors& stored) {
  const std::string table = FirstStored(stored, {"model.decoder.embed_tokens.weight", kGemmaHead});
  config.tie_embeddings = !stored.contains(kGemmaHead) || AreSameArray(stored, kGemmaHead, table);
  HfNames names = NamesInHf();
  std::ranges::find(names, "decoder/token_embedder/embedding", &HfName::ours)->theirs = table;
  return FromHf(names, ParametersOf(*Make()), stored);
}

void T5GemmaArchitecture::WriteHfConfig(nlohmann::json& file) const {
  const auto cap = [](double value) {
    return value > 0 ? nlohmann::json(value) : nlohmann::json();
  };
  file["bos_token_id"] = file["decoder_start_token_id"];
  const nlohmann::json special = file;
  const auto stack = [&](const GemmaStack& sizes, int64_t layers) {
    nlohmann::json described = {{"model_type", "t5_gemma_module"},
                                {"vocab_size", config.shape.vocab_size},
                                {"hidden_size", sizes.width},
                                {"intermediate_size", sizes.mlp_size},
                                {"num_hidden_layers", layers},
                                {"num_attention_heads", sizes.heads},
                                {"num_key_value_heads", sizes.key_heads},
                                {"head_dim", sizes.head_size},
                                {"query_pre_attn_scalar", sizes.query_scalar},
                                {"hidden_activation", config.activation == Activation::kGeluTanh
                                                          ? "gelu_pytorch_tanh"
                                                          : HfNameOf(config.activation)},
                                {"max_position_embeddings", config.max_positions},
                                {"rms_norm_eps", config.norm_epsilon},
                                {"rope_theta", config.rotary_base},
                                {"sliding_window", config.window},
                                {"layer_types", GemmaLayerTypes(config, layers)},
                                {"attn_logit_softcapping", cap(config.score_cap)},
                                {"final_logit_softcapping", cap(config.logit_cap)},
                                {"tie_word_embeddings", config.tie_embeddings}};
    described.update(special);
    return described;
  };
  file.update({{"architectures", {"T5GemmaForConditionalGeneration"}},
               {"model_type", "t5gemma"},
               {"is_encoder_decoder", true},
               {"vocab_size", config.shape.vocab_size},
               {"dropout_rate", config.dropout_rate},
               {"tie_word_embeddings", config.tie_embeddings},
               {"encoder", stack(config.encoder, config.shape.num_encoder_layers)},
               {"decoder", stack(config.decoder(), config.shape.num_decoder_layers)}});
}

HfNames T5GemmaArchitecture::NamesInHf() const {
  HfNames names;
  if (!config.tie_embeddings) names.push_back({"decoder/logits_dense/kernel", kGemmaHead});
  AddGemmaStackNames("encoder", config.shape.num_encoder_layers, names);
  AddGemmaStackNames("decoder", config.shape.num_decoder_layers, names);
  return names;
}

}  // namespace pentad::models
