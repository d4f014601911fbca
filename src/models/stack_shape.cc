#include "models/stack_shape.h"

namespace pentad::models {

double StackShape::TrainingFlops(double source_tokens, double target_tokens,
                                 int64_t mlp_projections) const {
  const auto embed = static_cast<double>(embed_size);
  const auto joined = static_cast<double>(num_heads * head_size);
  const double blocks = experts.count == 0 ? 1
                                           : 1 + static_cast<double>(experts.per_token - 1) /
                                                     static_cast<double>(experts.period);
  const double feed_forward =
      blocks * embed * static_cast<double>((mlp_projections + 1) * mlp_size);
  const auto attention = [&](double queries, double keys) {
    return 2 * joined * (embed * (queries + keys) + queries * keys);
  };
  const auto layer = [&](double tokens) {
    return attention(tokens, tokens) + tokens * feed_forward;
  };
  if (num_encoder_layers == 0) target_tokens += source_tokens;
  const double cross = num_encoder_layers > 0 ? attention(target_tokens, source_tokens) : 0;
  const double multiply_adds =
      static_cast<double>(num_encoder_layers) * layer(source_tokens) +
      static_cast<double>(num_decoder_layers) * (layer(target_tokens) + cross) +
      target_tokens * embed * static_cast<double>(vocab_size);
  // Each product of the forward pass has two in the backward pass.
  return 2 * 3 * multiply_adds;
}

}  // namespace pentad::models
