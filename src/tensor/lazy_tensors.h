#pragma once

#include <functional>
#include <map>
#include <string>

#include <memory>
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

  bool contains(const std::string& name) const { return specs.contains(name); }

  // Checks the result against its spec.
  Tensor Fetch(const std::string& name) const;
  // `fetch` must bear being called by that many threads at once.
  TensorMap FetchAll(int threads = 1) const;
};

// Gathers arrays that each have a source of their own.
class LazyTensorsBuilder {
 public:
  void Add(const std::string& name, TensorSpec spec, std::function<Tensor()> fetch);
  // The array that `source` calls `source_name`.
  void Add(const std::string& name, const std::shared_ptr<const LazyTensors>& source,
           const std::string& source_name);
  bool contains(const std::string& name) const { return specs_.contains(name); }

  LazyTensors Build();

 private:
  TensorSpecs specs_;
  std::map<std::string, std::function<Tensor()>> fetches_;
};

LazyTensors Lazy(TensorMap tensors);

// Stops at the first difference, so the rest of a mapped file is never read.
bool HaveSameBytes(const Tensor& a, const Tensor& b);

}  // namespace pentad
