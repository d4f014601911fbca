#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/op.h"
#include "graph/value.h"

namespace pentad {

struct Node {
  std::shared_ptr<const Op> op;
  std::vector<Port> inputs;
  std::vector<Type> types;
  std::string layer;

  OpKind kind() const { return op->kind(); }
  template <typename OpType>
  const OpType& as() const {
    return static_cast<const OpType&>(*op);
  }
};

// A computation without control flow. Nodes are stored after their inputs.
//
// Inputs are fed from the host on each run and outputs go back to it. Variables stay with the back
// end between runs; every read sees the value from before the run's assignments.
class Graph {
 public:
  using Ports = std::map<std::string, Port>;
  struct NodeRange {
    int begin, end;
  };

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Asking for a name again returns the same port.
  Value Input(const std::string& name, const Type& type);
  Value Variable(const std::string& name, const Type& type);

  void Output(const std::string& name, const Value& value);
  void Assign(const std::string& variable, const Value& value);

  // `segment_ids` is an i32 input [rows, length] in which 0 marks padding and each segment is one
  // run. This promises that padding affects no result at a real token and no sum over tokens, so a
  // back end may skip it in every value whose first two axes are these. What an output holds at
  // padding is then unspecified.
  void DeclarePadding(const Value& segment_ids);

  // The backward pass will compute the nodes from `first_node` up to the newest again, instead of
  // keeping their results. That trades a third more work for their memory.
  void RecomputeSince(int first_node) { recomputed_.push_back({first_node, size()}); }

  // For a sum that several runs add up. A mesh may leave such a variable as a partial sum on each
  // data shard, and so reduce it only once. A run that assigns it so needs a next that reads it so.
  struct OpenSum {
    bool when_read = false, when_assigned = false;
  };
  void DeclareOpenSum(const std::string& variable, OpenSum open) { open_sums_[variable] = open; }

  // Checks the op's shape rule and adds its node.
  Values Apply(std::shared_ptr<const Op> op, const Values& inputs);
  // As Apply, for an op without inputs. It joins the layer of `neighbour`.
  Value ApplyBeside(std::shared_ptr<const Op> op, const Value& neighbour);

  // A handle on an existing port, in the layer of its node. Empty for an empty port.
  Value ValueAt(Port port);

  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& node(int index) const { return nodes_[index]; }
  const Node& node(Port port) const { return nodes_[port.node]; }
  const Type& type(Port port) const { return node(port).types[port.output]; }
  const Ports& outputs() const { return outputs_; }
  const Ports& assignments() const { return assignments_; }
  const std::vector<Port>& paddings() const { return paddings_; }
  const std::vector<NodeRange>& recomputed() const { return recomputed_; }
  const std::map<std::string, OpenSum>& open_sums() const { return open_sums_; }

 private:
  friend class Value;

  int NewLabel(std::string layer);
  Values AddNode(std::shared_ptr<const Op> op, const Values& inputs, int label);
  Value Source(OpKind kind, Ports& known, const std::string& name, const Type& type);

  // Deques, so that references to types and layers outlive later additions.
  std::deque<Node> nodes_;
  std::deque<std::string> labels_;
  Ports inputs_, variables_, outputs_, assignments_;
  std::vector<Port> paddings_;
  std::vector<NodeRange> recomputed_;
  std::map<std::string, OpenSum> open_sums_;
};

// Adds a single-output op to the graph of its first input.
template <typename OpType, typename... Attributes>
Value Apply(const Values& inputs, Attributes&&... attributes) {
  return inputs[0].graph().Apply(std::make_shared<OpType>(std::forward<Attributes>(attributes)...),
                                 inputs)[0];
}

}  // namespace pentad
