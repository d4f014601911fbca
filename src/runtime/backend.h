#pragma once

#include <functional>
#include <memory>
#include <string>

#include "comm/group.h"
#include "graph/graph.h"
#include "graph/partition/mesh.h"
#include "tensor/lazy_tensors.h"
#include "tensor/tensor.h"

namespace pentad {

// The outputs of a run that may still be under way. Calling it waits for them.
using PendingOutputs = std::function<TensorMap()>;

class Executable {
 public:
  virtual ~Executable() = default;

  // Runs the graph on `inputs`, which may hold more than it needs, and updates the variables that
  // it assigns. The outputs stay valid until the next run.
  virtual const TensorMap& Run(const TensorMap& inputs) = 0;
  // As Run, but a device that works on its own is not waited for. Later runs follow it in order,
  // and `inputs` may change at once.
  virtual PendingOutputs Start(const TensorMap& inputs);
  // What a run needs on each device beside the variables, if that is known.
  virtual int64_t temporary_bytes() const { return 0; }
};

struct CompileOptions {
  // The program decodes. Its weights seldom change, so they may be kept rearranged, and a row's
  // results must not depend on the other rows or on the number of threads.
  bool for_inference = false;
  // Its results serve only as guesses, so they may be rough. See Backend::approximates_faster.
  bool approximate = false;
};

// Which ZeRO stage spreads a variable over the data shards.
enum class VariableRole { kWeights, kOptimizerState };

// One device, or several that act as one: it holds variables and runs graphs on them. It must
// outlive its executables, and it runs one of them at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  // The back end may keep the tensor's memory and write to it, so pass a Clone() of one that is
  // still needed. A variable that a graph only assigns need not be set.
  virtual void SetVariable(const std::string& name, Tensor value) = 0;
  // As SetVariable, but zeros need not pass through the host's memory.
  virtual void SetZeros(const std::string& name, const TensorSpec& spec) {
    SetVariable(name, Tensor(spec.dtype, spec.shape));
  }
  // Adds zeros to a variable's first axis, which no mesh may divide, until it has so many `rows`.
  virtual void LengthenVariable(const std::string& name, int64_t rows);
  // The result may change with the next run.
  virtual Tensor GetVariable(const std::string& name) const = 0;

  virtual std::unique_ptr<Executable> Compile(const Graph& graph,
                                              const CompileOptions& options) = 0;

  // Graphs and variables are whole on any mesh, and every process must make the same calls. Along
  // the batch, inputs and outputs have only the rows of this process's data shards.
  virtual MeshPlace place() const { return {}; }
  virtual comm::Group& processes() const { return comm::Alone(); }
  // A mesh divides variables by their axes, so it must hear of those before they are set.
  virtual void DeclareVariables(const NamedTypes& /*types*/, VariableRole /*role*/) {}
  // For inference: a back end for each of this process's data shards, with the weights as they are
  // now. Each runs whole batches, at its own pace. Every process must ask at the same point.
  virtual std::vector<Backend*> Replicas() { return {this}; }

  // Whether compiling takes so long that a job should keep to a few shapes.
  virtual bool compiles_slowly() const { return false; }
  // Whether an approximate program reads far less memory. It then keeps a byte for each weight.
  virtual bool approximates_faster() const { return false; }
};

// Moving sets of variables to a back end, which may keep the memory that it is given.

// The weights must be exactly those that `types` lists; otherwise the error names one that differs.
void SetWeights(Backend& backend, const NamedTypes& types, const TensorMap& weights);

// Each variable takes its tensor in `stored`, or zeros if there is none.
void SetVariablesOrZeros(Backend& backend, const NamedTypes& types, const TensorMap& stored,
                         VariableRole role = VariableRole::kWeights);

}  // namespace pentad
