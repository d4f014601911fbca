#include "runtime/backend.h"

namespace pentad {

PendingOutputs Executable::Start(const TensorMap& inputs) {
  TensorMap outputs;
  for (const auto& [name, tensor] : Run(inputs)) outputs[name] = tensor.Clone();
  return [outputs] { return outputs; };
}

}  // namespace pentad
