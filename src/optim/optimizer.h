#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace pentad::optim {

struct Trainable {
  std::string name;  // Of its variable.
  Value gradient;
  bool decays;
};

// The only rows of a table that ever have a gradient. The gradient and the state have just those.
struct TrainableRows {
  Trainable part;
  Value table, ids;
};

// Builds the graph that applies one step's gradients. Its state is in variables that start at zero.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // The state kept for one parameter, by variable name.
  virtual NamedTypes StateFor(const std::string& name, const Type& type) const = 0;

  // Assigns the parameters and the state, with each gradient times `gradient_scale`. Where the i32
  // scalar `enabled` is 0, nothing changes.
  virtual void BuildUpdate(const std::vector<Trainable>& trainables, const Value& gradient_scale,
                           const Value& enabled) const = 0;

  // Optional, for an optimiser under which a row that never has a gradient only decays.
  virtual bool updates_rows_apart() const { return false; }
  virtual void BuildRowUpdate(const TrainableRows& /*rows*/, const Value& /*gradient_scale*/,
                              const Value& /*enabled*/) const {}

  // Sets the inputs that the update reads. The first step is 1.
  virtual void FeedStep(int64_t step, double learning_rate, TensorMap& inputs) const = 0;
};

}  // namespace pentad::optim
