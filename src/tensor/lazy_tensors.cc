#include "tensor/lazy_tensors.h"

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/thread_pool.h"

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

TensorMap LazyTensors::FetchAll(int threads) const {
  TensorMap tensors;
  std::vector<TensorMap::value_type*> order;
  for (const auto& [name, spec] : specs) order.push_back(&*tensors.try_emplace(name).first);
  const auto fetch_one = [&](int64_t i, int) { order[i]->second = Fetch(order[i]->first); };
  if (threads == 1) {
    for (int64_t i = 0; i < std::ssize(order); ++i) fetch_one(i, 0);
  } else {
    ThreadPool(threads).ParallelFor(std::ssize(order), fetch_one);
  }
  return tensors;
}

void LazyTensorsBuilder::Add(const std::string& name, TensorSpec spec,
                             std::function<Tensor()> fetch) {
  specs_[name] = std::move(spec);
  fetches_[name] = std::move(fetch);
}

void LazyTensorsBuilder::Add(const std::string& name,
                             const std::shared_ptr<const LazyTensors>& source,
                             const std::string& source_name) {
  Add(name, source->specs.at(source_name),
      [source, source_name] { return source->Fetch(source_name); });
}

LazyTensors LazyTensorsBuilder::Build() {
  return {std::exchange(specs_, {}),
          [fetches = std::make_shared<decltype(fetches_)>(std::exchange(fetches_, {}))](
              const std::string& name) { return fetches->at(name)(); }};
}

LazyTensors Lazy(TensorMap tensors) {
  LazyTensors lazy;
  for (const auto& [name, tensor] : tensors) lazy.specs[name] = {tensor.dtype(), tensor.shape()};
  lazy.fetch = [held = std::make_shared<TensorMap>(std::move(tensors))](const std::string& name) {
    return held->at(name);
  };
  return lazy;
}

bool HaveSameBytes(const Tensor& a, const Tensor& b) {
  const size_t size = a.bytes().size();
  return size == b.bytes().size() &&
         (size == 0 || std::memcmp(a.bytes().data(), b.bytes().data(), size) == 0);
}

}  // namespace pentad
