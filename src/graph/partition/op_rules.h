#pragma once

#include <vector>

#include "graph/composites/dropout.h"
#include "graph/partition/sharding.h"

// How each op divides its work over a mesh.
namespace pentad {

// How an operand is held before anything is sent.
struct Holding {
  Sharding sharding;
  int64_t elements = 0;  // Not counting repeats: what it would cost to move.
  bool is_zeros = false;
};

// An op run on operands of these shardings gives results of those.
struct OpPlan {
  std::vector<Sharding> inputs, outputs;
};

// False for a composite that needs an axis whole which the mesh should split. It is decomposed.
bool RunsOnShards(const Graph& graph, const Node& node, const Mesh& mesh);

OpPlan PlanOp(const Graph& graph, const Node& node, const std::vector<Holding>& operands,
              const Mesh& mesh);

// For an op that drops elements: its rule, the slot of its keys, and the axes that its counter
// runs over. The rule is null for any other.
struct DropoutUse {
  const DropoutRule* rule = nullptr;
  int keys = 0;
  Dims counted = {};
};
DropoutUse DropoutUseOf(const Graph& graph, const Node& node);

}  // namespace pentad
