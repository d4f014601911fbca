#pragma once

#include "backends/xla/hlo/module.h"
#include "graph/graph.h"

// What turns a graph into one that XLA compiles well. Each is in the file of its name.
namespace pentad::xla {

// Where the logits would be large, the loss and its gradient take the tokens a chunk at a time.
std::unique_ptr<Graph> WithChunkedLoss(const Graph& graph);

// Leaves the compiler no f32 activation worth keeping for the backward pass. Residuals are summed
// in bf16, as in T5X, and gradients compute norms and activation functions again from their bf16
// inputs.
std::unique_ptr<Graph> WithBf16Activations(const Graph& graph);

// Collectives send bf16 where SentInBf16 says so, and each gather of a sharded weight stays beside
// its use.
std::unique_ptr<Graph> WithLeanCollectives(const Graph& graph, Precision precision);

// Puts bf16 kernels of our own in place of each attention that they suit, and of its gradient. They
// need a custom call that only the CUDA plugin has.
std::unique_ptr<Graph> WithFusedAttention(const Graph& graph);

// Sorts the rows of routed products by expert, so that each meets only its own weights.
std::unique_ptr<Graph> WithGroupedProducts(const Graph& graph, const ModuleOptions& options);

// The layers of a stack sum the gradients of their position bias before it goes into the table.
// With `by_products`, the table is also read and written by one-hot products, as in T5X. The
// graph's attentions must be decomposed or fused.
std::unique_ptr<Graph> WithSharedPositionBias(const Graph& graph, bool by_products);

}  // namespace pentad::xla
