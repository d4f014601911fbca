#pragma once

#include <functional>

#include "nn/scope.h"

// An adapter has rows of its own for the tokens that it adds to its base's vocabulary. The base's
// tables stay as they are, even if those ids are past their end. Each `table` here is a parameter
// over the vocabulary and the embedding, in either order.
namespace pentad::nn {

// The rows are A, [tokens, embed], times B, [embed]. B starts as the table's deviation, which is 23
// in t5-small, so that a step of the optimiser moves the rows as far in any model.
FactorNames RowFactorsOf(const std::string& table, size_t adapter = 1);

// The embeddings of `ids`.
Value LookUp(const Scope& scope, const Value& table, const Value& ids);

// What turns the decoder's output into logits.
struct OutputLayer {
  Value table;
  Value bias = {};  // Optional. A new token's is 0.
};

// For `y`, [batch, length, embed]: [batch, length, vocab], under SoftCap.
Value Logits(const Scope& scope, const Value& y, const OutputLayer& layer, double cap);

// What `loss_under` gives, [batch, length], for the layer with the new rows in it.
Value LossWithNewRows(const Scope& scope, const OutputLayer& layer,
                      const std::function<Value(const OutputLayer&)>& loss_under);

}  // namespace pentad::nn
