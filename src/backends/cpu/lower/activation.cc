#include "graph/composites/activation.h"

#include "backends/cpu/lower/ops.h"
#include "graph/composites/soft_cap.h"
#include "kernels/activation.h"
#include "kernels/elementwise.h"

namespace pentad::cpu {
namespace {

// A step that reads x and its dropout keys, which may be absent, and writes the node's result.
Step DroppingStep(Builder& builder, const Site& site) {
  const Rows rows = builder.RowsOver(builder.dims(site.in(site.in(1) ? 1 : 0)));
  return {.rows = rows,
          .reads = {builder.Read(site.in(0), rows), builder.Read(site.in(1), rows)},
          .writes = {builder.Write(site.out(), rows)},
          .overwrites = {{0, 0}}};
}

kernels::ActivationRows ActivationRowsOf(const Call& call, const DropoutRule& rule) {
  const auto* keys = call.in<uint32_t>(1);
  const int64_t rows = keys != nullptr ? call.in_size(1) : 1;
  return {call.in(0), rows, call.in_size(0) / rows, MaskOf(rule, keys)};
}

kernels::Nonlinearity NonlinearityOf(Activation function) {
  return function == Activation::kRelu        ? kernels::Nonlinearity::kRelu
         : function == Activation::kSilu      ? kernels::Nonlinearity::kSilu
         : function == Activation::kGeluExact ? kernels::Nonlinearity::kGeluExact
                                              : kernels::Nonlinearity::kGeluTanh;
}

void AddActivationStep(Builder& builder, const Site& site, kernels::Nonlinearity nonlinearity,
                       DropoutRule rule) {
  Step step = DroppingStep(builder, site);
  step.run = [=](const Call& call) {
    kernels::Activate(nonlinearity, ActivationRowsOf(call, rule), call.out());
  };
  builder.Add(std::move(step));
}

}  // namespace

void LowerDropout(Builder& builder, const Site& site) {
  AddActivationStep(builder, site, kernels::Nonlinearity::kNone, site.node.as<DropoutOp>().rule);
}

void LowerActivation(Builder& builder, const Site& site) {
  const auto& op = site.node.as<ActivationOp>();
  AddActivationStep(builder, site, NonlinearityOf(op.function), op.dropout);
}

void LowerActivationBackward(Builder& builder, const Site& site) {
  Step step = DroppingStep(builder, site);
  step.reads.push_back(builder.Read(site.output_gradient(), step.rows));
  step.overwrites = {{2, 0}};
  const auto& op = site.forward<ActivationOp>();
  step.run = [nonlinearity = NonlinearityOf(op.function), rule = op.dropout](const Call& call) {
    kernels::SmoothBackward(nonlinearity, ActivationRowsOf(call, rule), call.in(2), call.out());
  };
  builder.Add(std::move(step));
}

void LowerReluGradient(Builder& builder, const Site& site) {
  const Rows rows = builder.RowsOver(site.node.types[0].dims);
  const auto scale = static_cast<float>(site.node.as<ReluGradientOp>().scale);
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(0), rows), builder.Read(site.in(1), rows)},
               .writes = {builder.Write(site.out(), rows)},
               .overwrites = {{1, 0}},
               .run = [scale](const Call& call) {
                 kernels::ReluBackward(call.in(0), call.in(1), call.out_size(), scale, call.out());
               }});
}

void LowerSoftCap(Builder& builder, const Site& site) {
  const Rows rows = builder.RowsOver(site.node.types[0].dims);
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(0), rows)},
               .writes = {builder.Write(site.out(), rows)},
               .overwrites = {{0, 0}},
               .run = [cap = static_cast<float>(site.node.as<SoftCapOp>().cap)](const Call& call) {
                 kernels::SoftCap(call.in(0), call.out_size(), cap, call.out());
               }});
}

}  // namespace pentad::cpu
