#pragma once

#include "models/t5.h"
#include "tensor/lazy_tensors.h"

// T5's weights under other programs' names and shapes. Pentad's are T5X's, except that attention
// kernels keep heads and their features as two axes. Names and shapes are checked at once, and
// each array is converted when it is fetched.
namespace pentad::models {

LazyTensors T5WeightsFromHf(const T5Config& config, const LazyTensors& stored);
// Tied tensors appear once, as "shared.weight".
LazyTensors T5WeightsToHf(const T5Config& config, const LazyTensors& weights);

// For each dense layer's path, the module that transformers has for it.
std::map<std::string, std::string> HfModulesOf(const T5Config& config);

// Splits the arrays in which T5X's scanned models stack their layers; others pass through. Stacks
// are read at once.
LazyTensors UnstackT5xLayers(const LazyTensors& target);
LazyTensors T5WeightsFromT5x(const T5Config& config, const LazyTensors& target);
LazyTensors T5WeightsToT5x(const T5Config& config, const LazyTensors& weights);

// What the shapes of T5X's arrays show. Two projections are taken for gated GELU, and one for ReLU.
T5Config T5ConfigFromT5xShapes(const TensorSpecs& target);

}  // namespace pentad::models
