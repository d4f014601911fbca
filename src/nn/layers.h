#pragma once

#include "graph/composites/activation.h"
#include "graph/composites/norm.h"
#include "nn/scope.h"
#include "nn/tokens.h"

namespace pentad::nn {

// Maps [..., inputs] to [..., outputs].
struct Dense {
  Axes inputs;
  Dims outputs;
  bool use_bias = true;
  double init_gain = 1;

  Value operator()(const Scope& scope, const Value& x) const;
};

struct LayerNorm {
  NormOptions options = {};

  Value operator()(const Scope& scope, const Value& x) const;
};

// Maps [..., embed] to [..., embed]. The caller adds the norm and the residual.
struct FeedForward {
  int64_t hidden_size;
  Activation activation = Activation::kRelu;
  double dropout_rate = 0;
  double output_gain = 1;

  Value operator()(const Scope& scope, const Value& x, const Tokens& tokens) const;
};

Value Dropout(const Scope& scope, const Value& x, const Tokens& tokens, double rate);

}  // namespace pentad::nn
