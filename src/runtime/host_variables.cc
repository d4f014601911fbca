#include "runtime/host_variables.h"

#include <algorithm>

#include "base/error.h"

namespace pentad {
namespace {

const Tensor& Checked(const Tensor* tensor, std::string_view role, const std::string& name,
                      const Type& type) {
  if (tensor == nullptr) throw Error("the {} {} ({}) has no value", role, name, Describe(type));
  if (!Matches(*tensor, type)) {
    throw Error("the {} {} is {}, but the graph needs {}", role, name,
                Describe(tensor->dtype(), tensor->shape()), Describe(type));
  }
  return *tensor;
}

}  // namespace

void HostVariables::Set(const std::string& name, Tensor value) {
  Slot& target = slot(name);
  target.tensor = std::move(value);
  ++target.version;
}

Tensor HostVariables::Get(const std::string& name) const {
  const auto found = slots_.find(name);
  if (found == slots_.end() || found->second.version == 0) {
    throw Error("the variable {} has no value", name);
  }
  return found->second.tensor;
}

bool Matches(const Tensor& tensor, const Type& type) {
  return tensor.dtype() == type.dtype &&
         std::equal(tensor.shape().begin(), tensor.shape().end(), type.dims.begin(),
                    type.dims.end(), [](int64_t size, const Dim& dim) { return size == dim.size; });
}

const Tensor& CheckedVariable(const HostVariables::Slot& slot, const std::string& name,
                              const Type& type) {
  return Checked(slot.version > 0 ? &slot.tensor : nullptr, "variable", name, type);
}

const Tensor& CheckedInput(const TensorMap& inputs, const std::string& name, const Type& type) {
  const auto found = inputs.find(name);
  return Checked(found == inputs.end() ? nullptr : &found->second, "input", name, type);
}

}  // namespace pentad
