#include "models/batch_inputs.h"

#include "graph/axes.h"
#include "tensor/feature_names.h"

namespace pentad::models {
namespace {

nn::Tokens DeclareTokens(Graph& graph, const Dims& dims, const char* ids, const char* segment_ids,
                         const char* positions) {
  const Type type{DType::kI32, dims};
  nn::Tokens tokens{graph.Input(ids, type),
                    {graph.Input(segment_ids, type), graph.Input(positions, type)}};
  graph.DeclarePadding(tokens.places.segment_ids);
  return tokens;
}

void AddKeys(nn::Tokens& tokens, const char* example_ids, const Value& step_key) {
  const Value examples = step_key.graph().Input(example_ids, {DType::kU32, tokens.ids.dims()});
  tokens.example_keys = FoldIn(step_key, examples);
  tokens.dropout_keys = FoldIn(tokens.example_keys, tokens.places.positions);
}

}  // namespace

BatchShape BatchShape::Of(const TensorMap& features) {
  const Shape& target = features.at(feature::kDecoderInputTokens).shape();
  const auto source = features.find(feature::kEncoderInputTokens);
  return {target[0], source != features.end() ? source->second.shape()[1] : 0, target[1]};
}

nn::Tokens DeclareSource(Graph& graph, int64_t rows, int64_t length) {
  return DeclareTokens(graph, {{axis::kBatch, rows}, {axis::kSourceLength, length}},
                       feature::kEncoderInputTokens, feature::kEncoderSegmentIds,
                       feature::kEncoderPositions);
}

nn::Tokens DeclareTarget(Graph& graph, int64_t rows, int64_t length) {
  return DeclareTokens(graph, {{axis::kBatch, rows}, {axis::kTargetLength, length}},
                       feature::kDecoderInputTokens, feature::kDecoderSegmentIds,
                       feature::kDecoderPositions);
}

TrainingBatch DeclareBatch(Graph& graph, const BatchShape& shape) {
  nn::Tokens source, target = DeclareTarget(graph, shape.rows, shape.target_length);
  if (shape.source_length > 0) {
    source = DeclareSource(graph, shape.rows, shape.source_length);
  } else {
    target.bidirectional = graph.Input(feature::kDecoderCausalAttention, target.ids.type());
  }
  return {source, target, graph.Input(feature::kDecoderTargetTokens, target.ids.type()),
          graph.Input(feature::kDecoderLossWeights, {DType::kF32, target.ids.dims()})};
}

void AddDropoutKeys(TrainingBatch& batch, const Value& step_key) {
  if (batch.source.ids) AddKeys(batch.source, feature::kEncoderExampleIds, step_key);
  AddKeys(batch.target, feature::kDecoderExampleIds, step_key);
}

}  // namespace pentad::models
