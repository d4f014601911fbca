#pragma once

#include "nn/scope.h"
#include "nn/tokens.h"

namespace pentad::nn {

// Ioffe and Szegedy 2015, over [batch, length, embed]. Training normalises each feature by its
// mean and variance over the real tokens of all devices; inference uses running means of those.
struct BatchNorm {
  double epsilon = 1e-5;

  Value operator()(const Scope& scope, const Value& x, const Tokens& tokens) const;
};

}  // namespace pentad::nn
