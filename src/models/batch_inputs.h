#pragma once

#include "models/model.h"

// The graph inputs that stand for the features of tensor/feature_names.h.
namespace pentad::models {

struct BatchShape {
  int64_t rows;
  int64_t source_length;  // 0 for a model without an encoder.
  int64_t target_length;

  static BatchShape Of(const TensorMap& features);
  Shape AsKey() const { return {rows, source_length, target_length}; }
};

nn::Tokens DeclareSource(Graph& graph, int64_t rows, int64_t length);
nn::Tokens DeclareTarget(Graph& graph, int64_t rows, int64_t length);
TrainingBatch DeclareBatch(Graph& graph, const BatchShape& shape);

// Turns dropout on. `step_key` is a u32 scalar.
void AddDropoutKeys(TrainingBatch& batch, const Value& step_key);

}  // namespace pentad::models
