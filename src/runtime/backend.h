#pragma once

#include <memory>
#include <string>

#include "graph/graph.h"
#include "tensor/tensor.h"

namespace pentad {

class Executable {
 public:
  virtual ~Executable() = default;

  // Runs the graph on `inputs`, which may hold more than it needs, and updates the variables that
  // it assigns. The outputs stay valid until the next run.
  virtual const TensorMap& Run(const TensorMap& inputs) = 0;
};

struct CompileOptions {
  // The program decodes. Its weights seldom change, so they may be kept rearranged, and a row's
  // results must not depend on the other rows or on the number of threads.
  bool for_inference = false;
};

// A device: it holds variables and runs graphs on them. It must outlive its executables, and it
// runs one of them at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  // The back end may keep the tensor's memory and write to it, so pass a Clone() of one that is
  // still needed. A variable that a graph only assigns need not be set.
  virtual void SetVariable(const std::string& name, Tensor value) = 0;
  // The result may change with the next run.
  virtual Tensor GetVariable(const std::string& name) const = 0;

  virtual std::unique_ptr<Executable> Compile(const Graph& graph,
                                              const CompileOptions& options) = 0;
};

}  // namespace pentad
