#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.h"

namespace pentad {

struct Dim {
  std::string axis;
  int64_t size = 0;

  bool operator==(const Dim&) const = default;
};

using Dims = std::vector<Dim>;
using Axes = std::vector<std::string>;

// An element type and named axes, outermost first. No axis appears twice.
struct Type {
  DType dtype = DType::kF32;
  Dims dims;

  bool operator==(const Type&) const = default;
};

using NamedTypes = std::map<std::string, Type>;

// -1 if there is no such axis.
int IndexOf(const Dims& dims, std::string_view axis);
inline bool Has(const Dims& dims, std::string_view axis) { return IndexOf(dims, axis) >= 0; }
const Dim& DimOf(const Dims& dims, std::string_view axis);

Axes AxesOf(const Dims& dims);
Shape ShapeOf(const Dims& dims);
int64_t ElementCount(const Dims& dims);

// The named dims, in the order of `axes`.
Dims Pick(const Dims& dims, const Axes& axes);
Dims Without(const Dims& dims, const Axes& axes);
Dims Joined(Dims first, const Dims& second);
// `first`, then the axes that only `second` has.
Dims Union(const Dims& first, const Dims& second);
bool StartsWith(const Dims& dims, const Dims& prefix);
bool EndsWith(const Dims& dims, const Dims& suffix);

// For each of `walked`, the distance between its elements in a row-major array of `stored`; 0
// where `stored` lacks the axis.
std::vector<int64_t> StridesAlong(const Dims& walked, const Dims& stored);

// "f32[batch=32, embed=512]".
std::string Describe(const Type& type);

}  // namespace pentad
