#include "graph/composites/projection_loss.h"

#include "base/error.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/composites/soft_cap.h"
#include "graph/primitives.h"

namespace pentad {

std::vector<Type> ProjectionLossOp::Infer(const Values& inputs) const {
  const Value& x = inputs[kX];
  const Dims& weights = inputs[kWeights].dims();
  RequireFloat(x, "the input");
  RequireType(inputs[kWeights], {x.dtype(), weights}, "the weights");
  if (x.dims().empty() || weights.size() != 2 ||
      (weights[0] != x.dims().back() && weights[1] != x.dims().back())) {
    throw Error("the weights must have two axes: the input's last and the vocabulary");
  }
  const Dims tokens(x.dims().begin(), x.dims().end() - 1);
  RequireType(inputs[kLabels], {DType::kI32, tokens}, "the labels");
  if (inputs[kBias])
    RequireType(inputs[kBias], {x.dtype(), Without(weights, {x.dims().back().axis})}, "the bias");
  return {{x.dtype(), tokens}};
}

Values ProjectionLossOp::Decompose(const Values& inputs) const {
  const Value& x = inputs[kX];
  const Value products = Dot(x, inputs[kWeights], {x.dims().back().axis});
  const Value logits = SoftCap(inputs[kBias] ? products + inputs[kBias] : products, options.cap);
  const Dim& vocab = logits.dims().back();
  const Value is_label = Equal(Broadcast(inputs[kLabels], logits.dims()), Iota(x, vocab));
  const Value log_z = LogSumExp(logits);
  const double smoothing = options.label_smoothing;
  Value expected = Select(is_label, logits, 0);
  // One sum, and so one pass over the logits.
  if (smoothing > 0)
    expected = expected * (1 - smoothing) + logits * (smoothing / static_cast<double>(vocab.size));
  return {log_z - ReduceSum(expected, {vocab.axis}) + options.z_loss * log_z * log_z};
}

Value ProjectionLoss(const Value& x, const Value& weights, const Value& labels, LossOptions options,
                     const Value& bias) {
  return Apply<ProjectionLossOp>({x, weights, labels, bias}, options);
}

}  // namespace pentad
