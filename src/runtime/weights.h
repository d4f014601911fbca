#pragma once

#include "runtime/backend.h"

// Moving sets of variables to a back end, which may keep the memory that it is given.
namespace pentad {

// The weights must be exactly those that `types` lists; otherwise the error names one that differs.
void SetWeights(Backend& backend, const NamedTypes& types, const TensorMap& weights);

// Each variable takes its tensor in `stored`, or zeros if there is none.
void SetVariablesOrZeros(Backend& backend, const NamedTypes& types, const TensorMap& stored,
                         VariableRole role = VariableRole::kWeights);

}  // namespace pentad
