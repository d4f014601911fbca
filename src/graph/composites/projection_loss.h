#pragma once

#include "graph/composites/backward.h"

namespace pentad {

struct LossOptions {
  // The share of each label's probability that is spread evenly over the whole vocabulary.
  double label_smoothing = 0;
  // The weight of log(Z)^2, which keeps the logits from drifting.
  double z_loss = 0;
  // As SoftCap's, for the logits.
  double cap = 0;
};

struct ProjectionLossOp : FusableOp {
  enum Slot { kX, kWeights, kLabels, kBias };

  explicit ProjectionLossOp(LossOptions options)
      : FusableOp(OpKind::kProjectionLoss), options(options) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  LossOptions options;
};

// The cross-entropy of each i32 label under the logits x . weights, plus the optional `bias`. The
// weights have x's last axis and the vocabulary's, in either order. Projection and loss are one op
// so that a back end need not hold all the logits.
Value ProjectionLoss(const Value& x, const Value& weights, const Value& labels, LossOptions options,
                     const Value& bias = {});

}  // namespace pentad
