#include "tensor/lazy_tensors.h"

#include <memory>
#include <utility>

#include "base/error.h"

namespace pentad {

Tensor LazyTensors::Fetch(const std::string& name) const {
  const TensorSpec& spec = specs.at(name);
  Tensor tensor = fetch(name);
  if (tensor.dtype() != spec.dtype || tensor.shape() != spec.shape) {
    throw Error("'{}' is {}, but was announced as {}", name,
                Describe(tensor.dtype(), tensor.shape()), Describe(spec.dtype, spec.shape));
  }
  return tensor;
}

TensorMap LazyTensors::FetchAll() const {
  TensorMap tensors;
  for (const auto& [name, spec] : specs) tensors.emplace(name, Fetch(name));
  return tensors;
}

LazyTensors Lazy(TensorMap tensors) {
  LazyTensors lazy;
  for (const auto& [name, tensor] : tensors) lazy.specs[name] = {tensor.dtype(), tensor.shape()};
  lazy.fetch = [held = std::make_shared<TensorMap>(std::move(tensors))](const std::string& name) {
    return held->at(name);
  };
  return lazy;
}

}  // namespace pentad
