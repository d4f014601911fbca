#include "graph/composites/projection_loss.h"

#include "backends/cpu/lower/ops.h"
#include "kernels/projection_loss.h"

namespace pentad::cpu {
namespace {

struct LossPorts {
  Port losses, loss_gradients, x_gradient, weights_gradient;
};

void AddLossStep(Builder& builder, const Site& site, LossOptions options, const LossPorts& ports) {
  using Op = ProjectionLossOp;
  const Dims& x = builder.dims(site.in(Op::kX));
  const Dims& weights = builder.dims(site.in(Op::kWeights));
  const Rows rows = builder.RowsOver(OuterDims(x));
  const int64_t width = x.back().size, words = ElementCount(weights) / width;
  const int64_t most_tokens = ElementCount(x) / width;
  const bool by_word = weights[1] == x.back(), bf16 = builder.bf16();
  const auto required = [&](Port port, int64_t size) {
    return port ? builder.WriteAll(port, rows) : Access{builder.NewTemporary(size)};
  };
  builder.Add(
      {.kind = Step::kWhole,
       .reads = {builder.ReadAll(site.in(Op::kX), rows), builder.ReadAll(site.in(Op::kWeights)),
                 builder.ReadAll(site.in(Op::kLabels), rows),
                 builder.ReadAll(ports.loss_gradients, rows), builder.ReadAll(site.in(Op::kBias))},
       .writes = {required(ports.losses, most_tokens),
                  ports.loss_gradients ? required(ports.x_gradient, ElementCount(x)) : Access{},
                  builder.WriteAll(ports.weights_gradient),
                  required({}, kernels::LossScratchSize(most_tokens, width, words,
                                                        builder.threads(), bf16))},
       .flops = ProductFlops(
           rows, (ports.loss_gradients ? 3 : 1) * (most_tokens / rows.capacity) * width * words),
       .run = [=](const Call& call) {
         kernels::ComputeProjectionLoss(
             {.x = call.in(0),
              .weights = {call.in(1), by_word ? width : 1, by_word ? 1 : words},
              .labels = call.in<int32_t>(2),
              .tokens = call.frame.Count(rows) * (most_tokens / rows.capacity),
              .width = width,
              .words = words,
              .label_smoothing = static_cast<float>(options.label_smoothing),
              .z_loss = static_cast<float>(options.z_loss),
              .cap = static_cast<float>(options.cap),
              .bias = call.in(4),
              .bf16 = bf16},
             {call.out(0), call.in(3), call.out(1), call.out(2)}, call.out(3), *call.frame.pool);
       }});
}

}  // namespace

void LowerProjectionLoss(Builder& builder, const Site& site) {
  AddLossStep(builder, site, site.node.as<ProjectionLossOp>().options, {site.out(), {}, {}, {}});
}

void LowerProjectionLossBackward(Builder& builder, const Site& site, Port losses) {
  AddLossStep(builder, site, site.forward<ProjectionLossOp>().options,
              {losses, site.output_gradient(), site.gradient_of(ProjectionLossOp::kX),
               site.gradient_of(ProjectionLossOp::kWeights)});
}

}  // namespace pentad::cpu
