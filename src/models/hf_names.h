#pragma once

#include "nn/scope.h"
#include "tensor/lazy_tensors.h"

// A model's weights under transformers' names and shapes. Those are checked at once, and each array
// is converted when it is fetched.
namespace pentad::models {

// transformers joins heads and their features into one axis, and stores a kernel transposed.
struct HfName {
  enum Form { kUsual, kTransposed, kOneRow, kLessOne };

  std::string ours, theirs;
  Form form = kUsual;

  bool is_kernel() const { return ours.ends_with("/kernel"); }
  bool is_transposed() const { return is_kernel() || form == kTransposed; }
};
using HfNames = std::vector<HfName>;

// The modules that hold a model's tables.
struct HfTables {
  std::string encoder, decoder, head;
};

// The shape of an f32 array, which must be `shape` unless that is empty.
const Shape& RequiredShape(const TensorSpecs& specs, const std::string& name,
                           const Shape& shape = {});

LazyTensors FromHf(const HfNames& names, const nn::Parameters& parameters,
                   const LazyTensors& stored);
LazyTensors ToHf(const HfNames& names, const nn::Parameters& parameters,
                 const LazyTensors& weights);

// A tied table is stored under any of its names. This is the first that there is, or else the
// first.
std::string FirstStored(const LazyTensors& stored, const std::vector<std::string>& names);
bool AreSameArray(const LazyTensors& stored, const std::string& one, const std::string& other);

}  // namespace pentad::models
