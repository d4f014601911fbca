#include "kernels/adam.h"

#include <algorithm>

#include "backends/cpu/lower/ops.h"
#include "graph/composites/adam_update.h"

namespace pentad::cpu {

void LowerAdamUpdate(Builder& builder, const Site& site) {
  using Op = AdamUpdateOp;
  Step step{.rows = builder.RowsOver(site.node.types[0].dims)};
  for (int slot = 0; slot <= Op::kEnabled; ++slot) {
    step.reads.push_back(slot <= Op::kGradient ? builder.Read(site.in(slot), step.rows)
                                               : builder.ReadAll(site.in(slot)));
  }
  for (int slot = 0; slot < Op::kGradient; ++slot) {
    step.writes.push_back(builder.Write(site.out(slot), step.rows));
    step.overwrites.push_back({slot, slot});
  }
  step.run = [constants = site.node.as<Op>().constants](const Call& call) {
    const int64_t size = call.out_size();
    for (int slot = 0; slot < Op::kGradient; ++slot) {
      if (call.in(slot) != call.out(slot)) std::copy_n(call.in(slot), size, call.out(slot));
    }
    if (*call.in<int32_t>(Op::kEnabled) == 0) return;
    kernels::UpdateAdam(
        {call.out(0), call.out(1), call.out(2), call.in(Op::kGradient), size},
        {static_cast<float>(1 - constants.beta1), static_cast<float>(1 - constants.beta2),
         static_cast<float>(constants.epsilon), *call.in(Op::kGradientScale),
         *call.in(Op::kStepSize), *call.in(Op::kSecondCorrection), *call.in(Op::kParameterScale)});
  };
  builder.Add(std::move(step));
}

}  // namespace pentad::cpu
