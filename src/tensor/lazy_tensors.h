#pragma once

#include <functional>
#include <map>
#include <string>

#include "tensor/tensor.h"

namespace pentad {

struct TensorSpec {
  DType dtype = DType::kF32;
  Shape shape;

  uint64_t bytes() const { return ElementCount(shape) * SizeOf(dtype); }
};

using TensorSpecs = std::map<std::string, TensorSpec, std::less<>>;

// Named arrays that are read, assembled or computed one at a time, so that they need not all be in
// memory together.
struct LazyTensors {
  TensorSpecs specs;
  std::function<Tensor(const std::string& name)> fetch;

  // Checks the result against its spec.
  Tensor Fetch(const std::string& name) const;
  TensorMap FetchAll() const;
};

LazyTensors Lazy(TensorMap tensors);

}  // namespace pentad
