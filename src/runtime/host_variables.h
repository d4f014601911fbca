#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "graph/type.h"
#include "tensor/tensor.h"

namespace pentad {

// The variables of a back end that computes in host memory.
class HostVariables {
 public:
  struct Slot {
    Tensor tensor;
    // Rises with every write; 0 until the first.
    int64_t version = 0;
  };

  void Set(const std::string& name, Tensor value);
  Tensor Get(const std::string& name) const;

  // The address never changes, so an executable may keep it.
  Slot& slot(const std::string& name) { return slots_[name]; }

 private:
  std::map<std::string, Slot> slots_;
};

bool Matches(const Tensor& tensor, const Type& type);

// These return the tensor that a graph reads, or say how it is missing or of another type.
const Tensor& CheckedVariable(const HostVariables::Slot& slot, const std::string& name,
                              const Type& type);
const Tensor& CheckedInput(const TensorMap& inputs, const std::string& name, const Type& type);

}  // namespace pentad
