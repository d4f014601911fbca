#include "models/model.h"

#include "models/batch_inputs.h"

namespace pentad::models {

nn::Parameters ParametersOf(const Model& model) {
  Graph graph;
  nn::Network network{graph};
  model.TokenLosses(nn::Scope(network), DeclareBatch(graph, {1, 1, 1}), LossKind::kObjective);
  return network.parameters;
}

int64_t CountElements(const nn::Parameters& parameters) {
  int64_t count = 0;
  for (const auto& [name, parameter] : parameters) count += ElementCount(parameter.type.dims);
  return count;
}

}  // namespace pentad::models
