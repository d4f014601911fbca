#include "graph/type.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"

namespace pentad {

int IndexOf(const Dims& dims, std::string_view axis) {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i].axis == axis) return static_cast<int>(i);
  }
  return -1;
}

const Dim& DimOf(const Dims& dims, std::string_view axis) {
  const int index = IndexOf(dims, axis);
  if (index < 0) {
    throw Error("there is no axis \"{}\" among [{}]", axis, fmt::join(AxesOf(dims), ", "));
  }
  return dims[index];
}

Axes AxesOf(const Dims& dims) {
  Axes axes;
  for (const Dim& dim : dims) axes.push_back(dim.axis);
  return axes;
}

Shape ShapeOf(const Dims& dims) {
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.size);
  return shape;
}

int64_t ElementCount(const Dims& dims) { return ElementCount(ShapeOf(dims)); }

Dims Pick(const Dims& dims, const Axes& axes) {
  Dims picked;
  for (const std::string& axis : axes) picked.push_back(DimOf(dims, axis));
  return picked;
}

Dims Without(const Dims& dims, const Axes& axes) {
  Dims rest;
  for (const Dim& dim : dims) {
    if (std::find(axes.begin(), axes.end(), dim.axis) == axes.end()) rest.push_back(dim);
  }
  return rest;
}

Dims Joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dims Union(const Dims& first, const Dims& second) {
  return Joined(first, Without(second, AxesOf(first)));
}

bool StartsWith(const Dims& dims, const Dims& prefix) {
  return prefix.size() <= dims.size() && std::equal(prefix.begin(), prefix.end(), dims.begin());
}

bool EndsWith(const Dims& dims, const Dims& suffix) {
  return suffix.size() <= dims.size() && std::equal(suffix.rbegin(), suffix.rend(), dims.rbegin());
}

std::vector<int64_t> StridesAlong(const Dims& walked, const Dims& stored) {
  std::vector<int64_t> strides(walked.size(), 0);
  int64_t stride = 1;
  for (auto dim = stored.rbegin(); dim != stored.rend(); ++dim) {
    if (const int index = IndexOf(walked, dim->axis); index >= 0) strides[index] = stride;
    stride *= dim->size;
  }
  return strides;
}

std::string Describe(const Type& type) {
  std::vector<std::string> dims;
  for (const Dim& dim : type.dims) dims.push_back(fmt::format("{}={}", dim.axis, dim.size));
  return fmt::format("{}[{}]", NameOf(type.dtype), fmt::join(dims, ", "));
}

}  // namespace pentad
