#include "models/t5gemma/architecture.h"

namespace pentad::models {

void T5GemmaArchitecture::ListFields(Fields& fields) {
  constexpr auto kMeaning = About::kOfMeaning;
  const auto size = [&](const char* name, int64_t& member, const char* help,
                        About::Role role = About::kOfShapes) {
    fields.Add(name, member, {.help = help, .range = kSizes, .role = role, .none = 0});
  };
  GemmaStack& encoder = config.encoder;
  ListCommonFields(fields, 1);
  ListActivation(fields, config.activation);
  // clang-format off
  size("vocab_size", config.shape.vocab_size, "Rows of embeddings. If None, the vocabulary's size.");
  size("key_heads", config.key_heads, "Heads of keys and values, each shared by a group of queries. If None, num_heads.");
  size("query_scalar", config.query_scalar, "Scores are divided by the root of this. If None, head_size.", kMeaning);
  size("encoder_embed_size", encoder.width, "The encoder's width. If None, the decoder's.");
  size("encoder_heads", encoder.heads, "The encoder's heads of queries. If None, the decoder's.");
  size("encoder_key_heads", encoder.key_heads, "The encoder's heads of keys. If None, the decoder's.");
  size("encoder_head_size", encoder.head_size, "The width of the encoder's heads. If None, the decoder's.");
  size("encoder_mlp_size", encoder.mlp_size, "The encoder's feed-forward width. If None, the decoder's.");
  size("encoder_query_scalar", encoder.query_scalar, "The encoder's query_scalar. If None, the decoder's.", kMeaning);
  fields.Add("window", config.window, {.help = "How far a sliding layer's self-attention sees.", .range = kSizes, .role = kMeaning});
  fields.Add("full_attention_period", config.full_attention_period, {.help = "The last of every so many layers sees the whole text, and the others slide.", .range = kSizes, .role = kMeaning});
  fields.Add("max_positions", config.max_positions, {.help = "The most tokens in an input or an output.", .range = {4, kLargestSize}, .role = kMeaning});
  fields.Add("rotary_base", config.rotary_base, {.help = "The base of the rotary positions' wavelengths.", .range = kPositive, .role = kMeaning});
  fields.Add("norm_epsilon", config.norm_epsilon, {.help = "Added to the mean square.", .range = kPositive, .role = kMeaning});
  fields.Add("score_cap", config.score_cap, {.help = "A soft cap c, which turns each attention score x into c tanh(x / c); 0 for none.", .role = kMeaning});
  fields.Add("logit_cap", config.logit_cap, {.help = "A soft cap c, which turns each logit x into c tanh(x / c); 0 for none.", .role = kMeaning});
  fields.Add("tie_embeddings", config.tie_embeddings, {.help = "Whether the logits come from the decoder's table.", .role = About::kOfShapes});
  fields.Add("label_smoothing", config.label_smoothing, {.help = "The share of a label that is spread over the whole vocabulary.", .range = kFractions, .role = About::kInherited});
  // clang-format on
}

void T5GemmaArchitecture::Settle(int64_t vocabulary_size) {
  SettleShape();
  StackShape& sizes = config.shape;
  if (sizes.vocab_size == 0) sizes.vocab_size = vocabulary_size;
  if (sizes.vocab_size < vocabulary_size)
    throw BadSetting("vocab_size", fmt::format("the vocabulary has {} ids.", vocabulary_size));
  if (config.key_heads == 0) config.key_heads = sizes.num_heads;
  if (config.query_scalar == 0) config.query_scalar = sizes.head_size;
  const GemmaStack decoder = config.decoder();
  GemmaStack& encoder = config.encoder;
  for (const auto member :
       {&GemmaStack::width, &GemmaStack::heads, &GemmaStack::key_heads, &GemmaStack::head_size,
        &GemmaStack::mlp_size, &GemmaStack::query_scalar}) {
    if (encoder.*member == 0) encoder.*member = decoder.*member;
  }
  constexpr const char* kUneven = "it must divide the heads of queries.";
  if (decoder.heads % decoder.key_heads != 0) throw BadSetting("key_heads", kUneven);
  if (encoder.heads % encoder.key_heads != 0) throw BadSetting("encoder_key_heads", kUneven);
  constexpr const char* kOdd = "rotary positions need an even one.";
  if (decoder.head_size % 2 != 0) throw BadSetting("head_size", kOdd);
  if (encoder.head_size % 2 != 0) throw BadSetting("encoder_head_size", kOdd);
}

}  // namespace pentad::models
