#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "graph/type.h"

namespace pentad {

class Graph;

// One output of one node.
struct Port {
  int node = -1;
  int output = 0;

  explicit operator bool() const { return node >= 0; }
  auto operator<=>(const Port&) const = default;
};

// A handle on a port of a graph under construction. It also carries a layer path: a new node takes
// the most recently given path among its inputs, so ops need no scope argument.
class Value {
 public:
  Value() = default;

  explicit operator bool() const { return graph_ != nullptr; }
  Graph& graph() const { return *graph_; }
  Port port() const { return port_; }

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Dims& dims() const { return type().dims; }
  const Dim& dim(std::string_view axis) const;

  const std::string& layer() const;
  // The same port; what is built from it belongs to `layer`.
  Value In(std::string layer) const;

 private:
  friend class Graph;
  Value(Graph* graph, Port port, int label) : graph_(graph), port_(port), label_(label) {}

  Graph* graph_ = nullptr;
  Port port_;
  int label_ = 0;
};

using Values = std::vector<Value>;

}  // namespace pentad
