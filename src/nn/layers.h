#pragma once

#include <functional>
#include "graph/composites/activation.h"
#include "graph/composites/norm.h"
#include "nn/scope.h"
#include "nn/tokens.h"

namespace pentad::nn {

// Maps [..., inputs] to [..., outputs].
struct Dense {
  Axes inputs;
  Dims outputs;
  Initializer initializer;
  bool use_bias;

  Value operator()(const Scope& scope, const Value& x) const;
};

struct LayerNorm {
  NormOptions options = {};

  Value operator()(const Scope& scope, const Value& x) const;
};

// Maps [..., embed] to [..., embed]. The caller adds the norm and the residual.
struct FeedForward {
  int64_t hidden_size;
  // The hidden units are the product of one projection for each, so two make a gated block.
  std::vector<Activation> activations;
  bool use_bias;
  Initializer input_initializer, output_initializer;
  double dropout_rate;

  Value operator()(const Scope& scope, const Value& x, const Tokens& tokens) const;
  // The hidden units after dropout. `expand` makes a projection in the scope that it is given.
  Value Hidden(const Scope& scope, const Value& dropout_keys,
               const std::function<Value(const Scope&)>& expand) const;
};

Value Dropout(const Scope& scope, const Value& x, const Tokens& tokens, double rate);

}  // namespace pentad::nn
