#include "models/model.h"

#include "base/error.h"
#include "models/batch_inputs.h"

namespace pentad::models {

Value Model::Encode(const nn::Scope& /*root*/, const nn::Tokens& /*source*/) const {
  throw InputError("this model has no encoder");
}

nn::Parameters ParametersOf(const Model& model) {
  Graph graph;
  nn::Network network{graph};
  model.TokenLosses(nn::Scope(network), DeclareBatch(graph, {1, model.has_encoder() ? 1 : 0, 1}),
                    LossKind::kObjective);
  return network.parameters;
}

int64_t CountElements(const nn::Parameters& parameters) {
  int64_t count = 0;
  for (const auto& [name, parameter] : parameters) count += ElementCount(parameter.type.dims);
  return count;
}

int64_t GrowVocabulary(TensorMap& weights, int64_t vocab_size) {
  for (auto& [name, tensor] : weights) {
    const bool is_kernel = name.ends_with("logits_dense/kernel");
    if (!is_kernel && !name.ends_with("token_embedder/embedding")) continue;
    const Tensor old = is_kernel ? tensor.Transposed() : tensor;
    const int64_t rows = old.shape().at(0), width = old.shape().at(1);
    vocab_size = std::max(vocab_size, rows);
    const Tensor grown(DType::kF32, {vocab_size, width});
    const std::span<float> from = old.elements<float>(), to = grown.elements<float>();
    std::vector<double> sums(width);
    for (size_t i = 0; i < from.size(); ++i) sums[i % width] += to[i] = from[i];
    for (size_t i = from.size(); i < to.size(); ++i)
      to[i] = static_cast<float>(sums[i % width] / static_cast<double>(rows));
    tensor = is_kernel ? grown.Transposed() : grown;
  }
  return vocab_size;
}

}  // namespace pentad::models
