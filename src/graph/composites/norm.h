#pragma once

#include "graph/composites/backward.h"

namespace pentad {

struct NormOptions {
  // True for layer normalisation, false for RMS normalisation.
  bool subtract_mean = true;
  double epsilon = 1e-5;
};

struct NormOp : FusableOp {
  enum Slot { kX, kScale, kBias };

  explicit NormOp(NormOptions options) : FusableOp(OpKind::kNorm), options(options) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  NormOptions options;
};

// Normalises over the last axis, which `scale` and the optional `bias` span.
Value Norm(const Value& x, const Value& scale, const Value& bias, NormOptions options);

}  // namespace pentad
