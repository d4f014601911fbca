#include "runtime/backend.h"

#include <algorithm>
#include "base/error.h"
#include "runtime/fingerprint.h"
#include "runtime/host_variables.h"

namespace pentad {

PendingOutputs Executable::Start(const TensorMap& inputs) {
  TensorMap outputs;
  for (const auto& [name, tensor] : Run(inputs)) outputs[name] = tensor.Clone();
  return [outputs] { return outputs; };
}

void Backend::LengthenVariable(const std::string& name, int64_t rows) {
  const Tensor before = GetVariable(name);
  Shape shape = before.shape();
  shape[0] = rows;
  const Tensor after = Tensor::ForGradualUse(before.dtype(), shape);
  std::ranges::copy(before.bytes(), after.bytes().begin());
  SetVariable(name, after);
}

void SetWeights(Backend& backend, const NamedTypes& types, const TensorMap& weights) {
  for (const auto& [name, type] : types) {
    if (!weights.contains(name)) {
      throw InputError("the model needs {} ({}), which the checkpoint does not have", name,
                       Describe(type));
    }
  }
  for (const auto& [name, tensor] : weights) {
    if (!types.contains(name)) {
      throw InputError("the checkpoint has {}, for which the model has no place", name);
    }
  }

  // The start of each array tells checkpoints apart, without reading mapped files whole.
  Fingerprint fingerprint(backend.processes());
  for (const auto& [name, tensor] : weights)
    fingerprint.Add(tensor.bytes().first(std::min<size_t>(tensor.bytes().size(), 4096)));
  fingerprint.RequireSame("their weights");
  SetVariablesOrZeros(backend, types, weights);
}

void SetVariablesOrZeros(Backend& backend, const NamedTypes& types, const TensorMap& stored,
                         VariableRole role) {
  backend.DeclareVariables(types, role);
  for (const auto& [name, type] : types) {
    const auto found = stored.find(name);
    if (found == stored.end()) {
      backend.SetZeros(name, {type.dtype, ShapeOf(type.dims)});
      continue;
    }
    const Tensor& tensor = found->second;
    if (!Matches(tensor, type)) {
      throw InputError("{} is {} in the checkpoint, but the model needs {}", name,
                       Describe(tensor.dtype(), tensor.shape()), Describe(type));
    }
    backend.SetVariable(name, tensor);
  }
}

}  // namespace pentad
