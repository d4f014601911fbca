#pragma once

#include "graph/graph.h"

namespace pentad {

struct AdamConstants {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

struct AdamState {
  Value parameter, first_moment, second_moment;
};

// The scalars that change from step to step.
struct AdamStep {
  Value gradient_scale;
  Value step_size;          // The learning rate over the first moment's bias correction.
  Value second_correction;  // One over the square root of the second moment's bias correction.
  Value parameter_scale;    // One minus the decoupled weight decay of this step.
  Value enabled;            // i32. If 0, the state stays exactly as it is.
};

struct AdamUpdateOp : Op {
  enum Slot {
    kParameter,
    kFirstMoment,
    kSecondMoment,
    kGradient,
    kGradientScale,
    kStepSize,
    kSecondCorrection,
    kParameterScale,
    kEnabled
  };

  explicit AdamUpdateOp(AdamConstants constants) : Op(OpKind::kAdamUpdate), constants(constants) {}
  std::vector<Type> Infer(const Values& inputs) const override;
  Values Decompose(const Values& inputs) const override;

  AdamConstants constants;
};

AdamState AdamUpdate(const AdamState& state, const Value& gradient, const AdamStep& step,
                     AdamConstants constants);

}  // namespace pentad
