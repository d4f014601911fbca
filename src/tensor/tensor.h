#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memory.h"
#include "tensor/dtype.h"

namespace pentad {

using Shape = std::vector<int64_t>;

int64_t ElementCount(const Shape& shape);

// "f32[2, 3]".
std::string Describe(DType dtype, const Shape& shape);

// A dense row-major array on the host. Copies share their elements; Clone() does not.
class Tensor {
 public:
  Tensor() = default;
  // Filled with zeros.
  Tensor(DType dtype, Shape shape);

  template <typename T>
  static Tensor Of(Shape shape, const std::vector<T>& elements) {
    Tensor tensor(DTypeOf<T>(), std::move(shape));
    tensor.RequireSize(std::ssize(elements));
    std::copy(elements.begin(), elements.end(), tensor.elements<T>().begin());
    return tensor;
  }

  template <typename T>
  static Tensor Scalar(T value) {
    return Of<T>({}, {value});
  }

  // Over memory that is not its own, such as a mapped file's. `elements` keeps that memory alive.
  static Tensor Over(DType dtype, Shape shape, std::shared_ptr<std::byte> elements);
  // Zeros that come into use from the front, as a cache does, and are then read in any order.
  static Tensor ForGradualUse(DType dtype, Shape shape);
  static Tensor FromDoubles(DType dtype, Shape shape, std::span<const double> elements);
  std::vector<double> ToDoubles() const;
  Tensor Clone() const;
  // Shares the elements.
  Tensor Reshaped(Shape shape) const;
  // A copy of an f32 matrix.
  Tensor Transposed() const;

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return static_cast<int64_t>(bytes().size() / SizeOf(dtype_)); }
  std::span<std::byte> bytes() const { return {elements_.get(), byte_count_}; }

  template <typename T>
  std::span<T> elements() const {
    RequireDType(DTypeOf<T>());
    return {reinterpret_cast<T*>(bytes().data()), static_cast<size_t>(size())};
  }

  template <typename T>
  T scalar() const {
    RequireSize(1);
    return elements<T>()[0];
  }

 private:
  void RequireDType(DType dtype) const;
  void RequireSize(int64_t count) const;

  DType dtype_ = DType::kF32;
  Shape shape_ = {0};
  std::shared_ptr<std::byte> elements_;
  size_t byte_count_ = 0;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

// Writes into the scalar of that name, making it the first time.
template <typename T>
void SetScalar(TensorMap& tensors, std::string_view name, std::type_identity_t<T> value) {
  auto found = tensors.find(name);
  if (found == tensors.end()) found = tensors.emplace(name, Tensor(DTypeOf<T>(), {})).first;
  found->second.template elements<T>()[0] = value;
}

}  // namespace pentad
