#include "models/hf_names.h"

#include <algorithm>

#include "base/error.h"
#include "graph/axes.h"

namespace pentad::models {
namespace {

Shape StoredShapeOf(const HfName& name, const Dims& dims) {
  Shape shape = ShapeOf(JoinHeads(dims));
  if (name.is_transposed()) std::ranges::reverse(shape);
  if (name.form == HfName::kOneRow) shape.insert(shape.begin(), 1);
  return shape;
}

Tensor Shifted(const Tensor& array, float shift) {
  Tensor copy = array.Clone();
  for (float& element : copy.elements<float>()) element += shift;
  return copy;
}

}  // namespace

const Shape& RequiredShape(const TensorSpecs& specs, const std::string& name, const Shape& shape) {
  const auto found = specs.find(name);
  if (found == specs.end())
    throw InputError("the checkpoint has no {}, which this model needs", name);
  const TensorSpec& spec = found->second;
  if (spec.dtype != DType::kF32 || spec.shape.empty() || (!shape.empty() && spec.shape != shape)) {
    throw InputError("{} is {} in the checkpoint, but this model needs {}", name,
                     Describe(spec.dtype, spec.shape), Describe(DType::kF32, shape));
  }
  return spec.shape;
}

LazyTensors FromHf(const HfNames& names, const nn::Parameters& parameters,
                   const LazyTensors& stored) {
  const auto source = std::make_shared<const LazyTensors>(stored);
  LazyTensorsBuilder weights;
  for (const HfName& name : names) {
    const Dims& dims = parameters.at(name.ours).type.dims;
    RequiredShape(stored.specs, name.theirs, StoredShapeOf(name, dims));
    if (weights.contains(name.ours)) continue;
    weights.Add(name.ours, {DType::kF32, ShapeOf(dims)}, [source, name, shape = ShapeOf(dims)] {
      const Tensor array = source->Fetch(name.theirs);
      if (name.form == HfName::kLessOne) return Shifted(array, 1);
      return (name.is_transposed() ? array.Transposed() : array).Reshaped(shape);
    });
  }
  return weights.Build();
}

LazyTensors ToHf(const HfNames& names, const nn::Parameters& parameters,
                 const LazyTensors& weights) {
  const auto source = std::make_shared<const LazyTensors>(weights);
  LazyTensorsBuilder stored;
  for (const HfName& name : names) {
    const Dims& dims = parameters.at(name.ours).type.dims;
    RequiredShape(weights.specs, name.ours, ShapeOf(dims));
    const Shape shape = StoredShapeOf(name, dims);
    stored.Add(name.theirs, {DType::kF32, shape}, [source, name, shape] {
      const Tensor array = source->Fetch(name.ours);
      if (name.form == HfName::kLessOne) return Shifted(array, -1);
      return name.is_transposed() ? array.Reshaped({shape[1], shape[0]}).Transposed()
                                  : array.Reshaped(shape);
    });
  }
  return stored.Build();
}

std::string FirstStored(const LazyTensors& stored, const std::vector<std::string>& names) {
  const auto found =
      std::ranges::find_if(names, [&](const std::string& name) { return stored.contains(name); });
  return found != names.end() ? *found : names.at(0);
}

bool AreSameArray(const LazyTensors& stored, const std::string& one, const std::string& other) {
  return one == other || (stored.contains(one) && stored.contains(other) &&
                          HaveSameBytes(stored.Fetch(one), stored.Fetch(other)));
}

}  // namespace pentad::models
