#include "models/bart/architecture.h"

namespace pentad::models {

void BartArchitecture::ListFields(Fields& fields) {
  constexpr auto kShapes = About::kOfShapes, kMeaning = About::kOfMeaning,
                 kInherited = About::kInherited;
  ListCommonFields(fields, 1);
  ListActivation(fields, config.activation);
  // clang-format off
  fields.AddChoice("variant", config.variant, {.help = "'bart', 'mbart', 'marian', 'm2m_100' (which NLLB is too) or 'pegasus'. It places the norms and chooses the positions.", .choices = VariantNames(), .role = kMeaning});
  fields.Add("vocab_size", config.shape.vocab_size, {.help = "Rows of embeddings. If None, the vocabulary's size.", .range = kSizes, .role = kShapes, .none = 0});
  fields.Add("source_vocab_size", config.source_vocab_size, {.help = "Rows of the encoder's own embeddings. If None, as many.", .range = kSizes, .role = kShapes, .none = 0});
  fields.Add("encoder_heads", config.encoder_heads, {.help = "The encoder's heads. If None, the decoder's.", .range = kSizes, .role = kShapes, .none = 0});
  fields.Add("encoder_mlp_size", config.encoder_mlp_size, {.help = "The encoder's feed-forward width. If None, the decoder's.", .range = kSizes, .role = kShapes, .none = 0});
  fields.Add("max_positions", config.max_positions, {.help = "The most tokens in an input or an output.", .range = {4, kLargestSize}, .role = kShapes});
  fields.Add("scale_embeddings", config.scale_embeddings, {.help = "Whether embeddings are multiplied by the width's root.", .role = kMeaning});
  fields.Add("share_embeddings", config.share_embeddings, {.help = "Whether the encoder and the decoder read one table.", .role = kShapes});
  fields.Add("tie_embeddings", config.tie_embeddings, {.help = "Whether the logits come from the decoder's table.", .role = kShapes});
  fields.Add("logits_bias", config.logits_bias, {.help = "Whether the logits have a bias. It is never trained.", .role = kShapes});
  fields.Add("attention_dropout_rate", config.attention_dropout_rate, {.help = "The dropout rate of the attention weights.", .range = kFractions, .role = kInherited});
  fields.Add("activation_dropout_rate", config.activation_dropout_rate, {.help = "The dropout rate of the feed-forward blocks' hidden units.", .range = kFractions, .role = kInherited});
  fields.Add("label_smoothing", config.label_smoothing, {.help = "The share of a label that is spread over the whole vocabulary.", .range = kFractions, .role = kInherited});
  // clang-format on
}

void BartArchitecture::Settle(int64_t vocabulary_size) {
  SettleShape();
  StackShape& sizes = config.shape;
  if (sizes.vocab_size == 0) sizes.vocab_size = vocabulary_size;
  if (std::max(sizes.vocab_size, config.source_vocab_size) < vocabulary_size)
    throw BadSetting("vocab_size", fmt::format("the vocabulary has {} ids.", vocabulary_size));
  if (config.source_vocab_size > 0 && config.share_embeddings)
    throw BadSetting("source_vocab_size", "the encoder reads the decoder's table.");
  if (sizes.num_heads * sizes.head_size != sizes.embed_size)
    throw BadSetting("head_size", "the heads together must be as wide as the model.");
  if (config.encoder_heads > 0 && sizes.embed_size % config.encoder_heads != 0)
    throw BadSetting("encoder_heads",
                     fmt::format("that does not divide the width of {}.", sizes.embed_size));
}

}  // namespace pentad::models
