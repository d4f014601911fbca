#include "tensor/tensor.h"

#include <fmt/ranges.h>

#include "base/error.h"

namespace pentad {

int64_t ElementCount(const Shape& shape) {
  // Leaves room to multiply by an element's size.
  constexpr int64_t kMostElements = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMostElements) {
      throw InputError("no array can have the shape [{}]", fmt::join(shape, ", "));
    }
  }
  return count;
}

std::string Describe(DType dtype, const Shape& shape) {
  return fmt::format("{}[{}]", NameOf(dtype), fmt::join(shape, ", "));
}

Tensor::Tensor(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), byte_count_(ElementCount(shape_) * SizeOf(dtype)) {
  const auto memory = std::make_shared<AlignedMemory>(byte_count_);
  elements_ = {memory, memory->data()};
}

Tensor Tensor::ForGradualUse(DType dtype, Shape shape) {
  // A little use stays within this, and so takes no huge page.
  constexpr size_t kInSmallPages = size_t{1} << 20;
  const auto memory = std::make_shared<AlignedMemory>(ElementCount(shape) * SizeOf(dtype));
  memory->PreferHugePages(kInSmallPages);
  return Over(dtype, std::move(shape), {memory, memory->data()});
}

Tensor Tensor::Over(DType dtype, Shape shape, std::shared_ptr<std::byte> elements) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.byte_count_ = ElementCount(shape) * SizeOf(dtype);
  tensor.shape_ = std::move(shape);
  tensor.elements_ = std::move(elements);
  return tensor;
}

Tensor Tensor::FromDoubles(DType dtype, Shape shape, std::span<const double> elements) {
  Tensor tensor(dtype, std::move(shape));
  tensor.RequireSize(std::ssize(elements));
  VisitDType(dtype, [&]<typename T>(T) {
    std::transform(elements.begin(), elements.end(), tensor.elements<T>().begin(),
                   [](double element) { return static_cast<T>(element); });
  });
  return tensor;
}

std::vector<double> Tensor::ToDoubles() const {
  return VisitDType(dtype_, [&]<typename T>(T) {
    const std::span<T> typed = elements<T>();
    return std::vector<double>(typed.begin(), typed.end());
  });
}

Tensor Tensor::Clone() const {
  Tensor copy(dtype_, shape_);
  std::copy(bytes().begin(), bytes().end(), copy.bytes().begin());
  return copy;
}

Tensor Tensor::Reshaped(Shape shape) const {
  RequireSize(ElementCount(shape));
  Tensor reshaped = *this;
  reshaped.shape_ = std::move(shape);
  return reshaped;
}

Tensor Tensor::Transposed() const {
  if (shape_.size() != 2) throw Error("{} is not a matrix", Describe(dtype_, shape_));
  const int64_t rows = shape_[0], columns = shape_[1];
  Tensor transposed(dtype_, {columns, rows});
  const std::span<float> from = elements<float>(), to = transposed.elements<float>();
  // A band of rows at a time, so that both sides use whole cache lines.
  constexpr int64_t kBand = 16;
  for (int64_t first = 0; first < rows; first += kBand) {
    const int64_t end = std::min(first + kBand, rows);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < end; ++row)
        to[column * rows + row] = from[row * columns + column];
    }
  }
  return transposed;
}

void Tensor::RequireDType(DType dtype) const {
  if (dtype != dtype_) throw Error("{} was read as {}", Describe(dtype_, shape_), NameOf(dtype));
}

void Tensor::RequireSize(int64_t count) const {
  if (count != size()) throw Error("{} does not have {} elements", Describe(dtype_, shape_), count);
}

}  // namespace pentad
