#include "data/packing.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "tensor/feature_names.h"

namespace pentad::data {
namespace {

// Either the inputs or the targets.
using ExampleSide = std::vector<int32_t> Example::*;

int64_t RowLength(std::span<const Example> examples, ExampleSide side,
                  const PackingOptions& options) {
  int64_t length = options.pack ? options.min_packed_length : 1;
  for (const Example& example : examples) {
    length = std::max<int64_t>(length, std::ssize(example.*side));
  }
  return BucketSize(length);
}

struct RowUse {
  int64_t inputs = 0;
  int64_t targets = 0;
  int32_t segments = 0;
};

// The arrays that the encoder and the decoder both have.
struct SideArrays {
  explicit SideArrays(const Shape& shape)
      : tokens(DType::kI32, shape),
        segment_ids(DType::kI32, shape),
        positions(DType::kI32, shape),
        example_ids(DType::kU32, shape) {}

  Tensor tokens;
  Tensor segment_ids;
  Tensor positions;
  Tensor example_ids;
};

SideArrays LayOutSide(std::span<const Example> examples, ExampleSide side,
                      std::span<const Placement> placements, int64_t rows, int64_t length) {
  SideArrays arrays({rows, length});
  std::vector<int64_t> used(rows);
  for (size_t i = 0; i < examples.size(); ++i) {
    const std::vector<int32_t>& ids = examples[i].*side;
    const int64_t start = placements[i].row * length + used[placements[i].row];
    used[placements[i].row] += std::ssize(ids);
    std::copy(ids.begin(), ids.end(), arrays.tokens.elements<int32_t>().begin() + start);
    std::fill_n(arrays.segment_ids.elements<int32_t>().begin() + start, ids.size(),
                placements[i].segment);
    std::fill_n(arrays.example_ids.elements<uint32_t>().begin() + start, ids.size(),
                static_cast<uint32_t>(examples[i].id));
    const std::span positions = arrays.positions.elements<int32_t>().subspan(start, ids.size());
    std::iota(positions.begin(), positions.end(), 0);
  }
  return arrays;
}

TensorMap FeaturesOf(const SideArrays& encoder, const SideArrays& decoder) {
  const Tensor shifted(DType::kI32, decoder.tokens.shape());
  const Tensor weights(DType::kF32, decoder.tokens.shape());
  const std::span targets = decoder.tokens.elements<int32_t>();
  const std::span positions = decoder.positions.elements<int32_t>();
  const std::span segment_ids = decoder.segment_ids.elements<int32_t>();
  for (size_t i = 0; i < targets.size(); ++i) {
    if (positions[i] > 0) shifted.elements<int32_t>()[i] = targets[i - 1];
    if (segment_ids[i] > 0) weights.elements<float>()[i] = 1.0f;
  }
  return {{feature::kEncoderInputTokens, encoder.tokens},
          {feature::kEncoderSegmentIds, encoder.segment_ids},
          {feature::kEncoderPositions, encoder.positions},
          {feature::kEncoderExampleIds, encoder.example_ids},
          {feature::kDecoderInputTokens, shifted},
          {feature::kDecoderTargetTokens, decoder.tokens},
          {feature::kDecoderSegmentIds, decoder.segment_ids},
          {feature::kDecoderPositions, decoder.positions},
          {feature::kDecoderLossWeights, weights},
          {feature::kDecoderExampleIds, decoder.example_ids}};
}

}  // namespace

Batch MakeBatch(std::span<const Example> examples, const PackingOptions& options) {
  const int64_t source_length = RowLength(examples, &Example::inputs, options);
  const int64_t target_length = RowLength(examples, &Example::targets, options);

  Batch batch;
  batch.examples = std::ssize(examples);
  std::vector<RowUse> uses;
  for (const Example& example : examples) {
    const auto has_room = [&](const RowUse& use) {
      return use.inputs + std::ssize(example.inputs) <= source_length &&
             use.targets + std::ssize(example.targets) <= target_length;
    };
    auto row = options.pack ? std::find_if(uses.begin(), uses.end(), has_room) : uses.end();
    if (row == uses.end()) row = uses.insert(row, RowUse{});
    row->inputs += std::ssize(example.inputs);
    row->targets += std::ssize(example.targets);
    batch.placements.push_back({row - uses.begin(), ++row->segments});
    batch.source_tokens += std::ssize(example.inputs);
    batch.target_tokens += std::ssize(example.targets);
  }

  const int64_t rows = BucketSize(std::ssize(uses));
  batch.features =
      FeaturesOf(LayOutSide(examples, &Example::inputs, batch.placements, rows, source_length),
                 LayOutSide(examples, &Example::targets, batch.placements, rows, target_length));
  return batch;
}

}  // namespace pentad::data
