#pragma once

// The arrays of a batch, under seqio's names. Each is [rows, length], and i32 unless it says
// otherwise. Padding is zero in all of them.
namespace pentad::feature {

inline constexpr const char* kEncoderInputTokens = "encoder_input_tokens";
// Segments count from 1 in each row, and are contiguous and in order.
inline constexpr const char* kEncoderSegmentIds = "encoder_segment_ids";
// Positions restart at 0 in each segment.
inline constexpr const char* kEncoderPositions = "encoder_positions";
// u32: the example's id on each of its tokens, so that dropout does not depend on packing.
inline constexpr const char* kEncoderExampleIds = "encoder_example_ids";

// The targets shifted right, with 0 at the start of each segment.
inline constexpr const char* kDecoderInputTokens = "decoder_input_tokens";
inline constexpr const char* kDecoderTargetTokens = "decoder_target_tokens";
inline constexpr const char* kDecoderSegmentIds = "decoder_segment_ids";
inline constexpr const char* kDecoderPositions = "decoder_positions";
// f32: 1 on each target token.
inline constexpr const char* kDecoderLossWeights = "decoder_loss_weights";
// u32.
inline constexpr const char* kDecoderExampleIds = "decoder_example_ids";
// Only for decoder-only models, which have no encoder arrays: 1 on the positions that may all
// attend to one another. Those are one more than the inputs, since the decoder's are shifted right.
inline constexpr const char* kDecoderCausalAttention = "decoder_causal_attention";

}  // namespace pentad::feature
