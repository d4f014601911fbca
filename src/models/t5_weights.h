#pragma once

#include "models/t5.h"

// T5's weights under other programs' names and shapes. Pentad's are T5X's, except that attention
// kernels keep heads and their features as two axes.
namespace pentad::models {

TensorMap T5WeightsFromHf(const T5Config& config, const TensorMap& stored);
// Tied tensors appear once, as "shared.weight".
TensorMap T5WeightsToHf(const T5Config& config, const TensorMap& weights);

// Splits the arrays in which T5X's scanned models stack their layers; others pass through.
TensorMap UnstackT5xLayers(const TensorMap& target);
TensorMap T5WeightsFromT5x(const T5Config& config, const TensorMap& target);
TensorMap T5WeightsToT5x(const T5Config& config, const TensorMap& weights);

// What the shapes of T5X's arrays show. Two projections are taken for gated GELU, and one for ReLU.
T5Config T5ConfigFromT5xShapes(const TensorMap& target);

}  // namespace pentad::models
