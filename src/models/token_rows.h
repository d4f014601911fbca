#pragma once

#include "nn/adapter.h"
#include "tensor/lazy_tensors.h"

// The rows that a model's tables, its embeddings and its output kernel, have for added tokens.
namespace pentad::models {

inline constexpr const char* kOutputBias = "decoder/logits_dense/bias";

bool IsTokenTable(const std::string& name);
// It alone has the vocabulary as its second axis.
bool IsOutputKernel(const std::string& name);

// For each table, rows under the names of nn::RowFactorsOf. Each feature is drawn with the mean
// and deviation that it has among the tokens so far. T5's own spare rows would not do: they are
// nearly one vector (cosine 0.9987), so a model never learns to tell their tokens apart.
// The first `languages` start at the mean of the rows `known_languages`.
TensorMap DrawTokenRows(const TensorMap& weights, const nn::NewTokens& tokens, uint64_t seed,
                        int64_t languages = 0, std::span<const int32_t> known_languages = {});

// `weights`, with such rows in their tables, which grow if they must. It is an InputError if the
// rows do not fit.
LazyTensors WithTokenRows(const LazyTensors& weights, const nn::NewTokens& tokens,
                          const TensorMap& rows);

}  // namespace pentad::models
