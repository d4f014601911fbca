#pragma once

#include "models/t5/t5.h"
#include "tensor/lazy_tensors.h"

// T5's weights under T5X's names and shapes. Pentad's are T5X's, with the layers apart
// and with heads and their features as two axes. Names and shapes are checked at once, and each
// array is converted when it is fetched.
namespace pentad::models {

enum class T5xLayout {
  kJoinedHeads,  // The networks t5 and decoder_only.
  kSplitHeads,   // scalable_t5 with scan_layers = False.
  kScanned,      // scalable_t5 as its gin files have it: all layers of a stack share each array.
};

// The layout that T5X's stock network for such a model restores.
T5xLayout StockT5xLayout(const T5Config& config);

// Splits the arrays in which T5X's scanned models stack their layers; others pass through. Stacks
// are read at once.
LazyTensors UnstackT5xLayers(const LazyTensors& target);
// Takes unstacked layers, whether their heads are joined or split.
LazyTensors T5WeightsFromT5x(const T5Config& config, const LazyTensors& target);
LazyTensors T5WeightsToT5x(const T5Config& config, const LazyTensors& weights, T5xLayout layout);

// Adafactor's state. `target` is as it was stored, and tells the layout. State that is not
// Adafactor's is left out, with a warning that names `source`.
LazyTensors AdafactorFromT5x(const T5Config& config, const LazyTensors& param_states,
                             const TensorSpecs& target, std::string_view source);
// A weight for which `optimizer` has none of Adafactor's state gets a fresh one.
LazyTensors AdafactorToT5x(const T5Config& config, const LazyTensors& optimizer, T5xLayout layout);

// What the shapes of unstacked layers show. Two projections are taken for gated GELU, one for ReLU.
T5Config T5ConfigFromT5xShapes(const TensorSpecs& target);

}  // namespace pentad::models
