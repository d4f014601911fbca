#pragma once

#include "backends/xla/hlo/ops.h"

// cuDNN's fused attention, in bf16, through custom calls that only the CUDA plugin has.
namespace pentad::xla {

// Puts it in place of each attention that it suits. It cannot draw our dropout masks, so it takes
// only attention without dropout. Segments, causality and position biases become one added bias.
std::unique_ptr<Graph> WithCudnnAttention(const Graph& graph);

bool IsCudnnAttention(const Node& node);
HloValues WriteCudnnAttention(HloWriter& hlo, const HloSite& site);

}  // namespace pentad::xla
