#pragma once

#include <memory>

#include "runtime/devices.h"

namespace pentad {

struct MeshOptions {
  int model_parallel = 1;
  // 1 spreads gradients and the optimiser's state over the data shards, and 3 the weights too.
  int zero = 0;

  bool Spreads(VariableRole role) const { return zero >= (role == VariableRole::kWeights ? 3 : 1); }
};

// The mesh of so many devices. It is an InputError if they do not form one.
Mesh MeshOf(int devices, const MeshOptions& options);

// Makes devices act as one back end, by partitioning its graphs and variables.
std::unique_ptr<Backend> MakeMeshBackend(std::shared_ptr<Devices> devices,
                                         const MeshOptions& options);

}  // namespace pentad
