#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace pentad {

// A copy of a graph that changes no variable, and reports on every value that it computes.
class ProbedGraph {
 public:
  explicit ProbedGraph(const Graph& graph);

  const Graph& graph() const { return *graph_; }

  // These take the outputs of a run, and describe the first node that qualifies.
  std::optional<std::string> FirstNotFinite(const TensorMap& outputs) const;
  // `tolerance` is a share of the sum of a value's magnitudes.
  std::optional<std::string> FirstDifference(const TensorMap& a, const TensorMap& b,
                                             double tolerance) const;

 private:
  struct Probed {
    int node;  // Of `graph_`.
    // The probe whose size this one's rounding goes by; -1 if it is not to be compared.
    int yardstick;
  };

  void Probe(const Value& value);

  std::unique_ptr<Graph> graph_;
  std::vector<Probed> probed_;
};

}  // namespace pentad
