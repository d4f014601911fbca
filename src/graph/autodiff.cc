#include "graph/autodiff.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "graph/composites/barrier.h"
#include "graph/primitives/elementwise.h"
#include "graph/primitives/indexing.h"
#include "graph/primitives/sources.h"

namespace pentad {
namespace {

bool PassesGradient(const Node& node, const std::set<Port>& varying) {
  return node.kind() != OpKind::kStopGradient &&
         std::any_of(node.inputs.begin(), node.inputs.end(),
                     [&](Port input) { return varying.contains(input); });
}

// The floating-point ports that vary with `wrt`, among nodes [first, last].
std::set<Port> VaryingPorts(const Graph& graph, const Values& wrt, int first, int last) {
  std::set<Port> varying;
  for (const Value& value : wrt) varying.insert(value.port());
  for (int index = first; index <= last; ++index) {
    const Node& node = graph.node(index);
    if (!PassesGradient(node, varying)) continue;
    for (int output = 0; output < std::ssize(node.types); ++output) {
      if (IsFloat(node.types[output].dtype)) varying.insert({index, output});
    }
  }
  return varying;
}

Value AddContribution(const Value& total, const Value& contribution) {
  if (!total) return contribution;
  // An embedding's gradient touches few rows, so it is scattered into the total rather than into a
  // table of zeros that is then added.
  Graph& graph = total.graph();
  const Node& node = graph.node(contribution.port());
  if (node.kind() == OpKind::kScatter && node.as<ScatterOp>().mode == ScatterMode::kAdd &&
      IsZeros(graph, node.inputs[0])) {
    return Scatter(ScatterMode::kAdd, total, graph.ValueAt(node.inputs[1]),
                   graph.ValueAt(node.inputs[2]));
  }
  return total + contribution;
}

// Gives the backward pass fresh copies of the nodes that the graph wants computed again.
class Recomputation {
 public:
  explicit Recomputation(Graph& graph) : graph_(graph), ranges_(graph.recomputed()) {}

  // Nodes must be entered from last to first. `gradient` is that of the node's result.
  void Enter(int index, Value& gradient) {
    if (index < range_begin_) copies_.clear();
    while (!ranges_.empty() && ranges_.back().begin > index) ranges_.pop_back();
    if (ranges_.empty() || ranges_.back().end <= index) return;
    range_begin_ = ranges_.back().begin;
    ranges_.pop_back();
    copies_.clear();
    HoldBackInputs(index, gradient);
    for (int original = range_begin_; original <= index; ++original) {
      const Node& node = graph_.node(original);
      if (node.inputs.empty()) continue;
      Values inputs;
      for (const Port input : node.inputs) inputs.push_back(ValueAt(input).In(node.layer));
      int output = 0;
      for (const Value& copy : graph_.Apply(node.op, inputs)) copies_[{original, output++}] = copy;
    }
  }

  Value ValueAt(Port port) {
    const auto copy = copies_.find(port);
    return copy != copies_.end() ? copy->second : graph_.ValueAt(port);
  }

 private:
  // What the range reads from before it waits for the gradient.
  void HoldBackInputs(int last, Value& gradient) {
    std::set<Port> ports;
    for (int index = range_begin_; index <= last; ++index) {
      for (const Port input : graph_.node(index).inputs) {
        if (input && input.node < range_begin_ && !graph_.node(input).inputs.empty())
          ports.insert(input);
      }
    }
    Values held = {gradient};
    for (const Port port : ports) held.push_back(graph_.ValueAt(port).In(graph_.node(last).layer));
    held = Barrier(held);
    auto next = held.begin();
    gradient = *next++;
    for (const Port port : ports) copies_[port] = *next++;
  }

  Graph& graph_;
  std::vector<Graph::NodeRange> ranges_;
  int range_begin_ = 0;
  std::map<Port, Value> copies_;
};

}  // namespace

Values Backpropagate(const Value& result, const Value& result_gradient, const Values& wrt) {
  RequireType(result_gradient, result.type(), "the gradient of the result");
  Graph& graph = result.graph();
  const int last = result.port().node;
  int first = last;
  for (const Value& value : wrt) first = std::min(first, value.port().node);
  const std::set<Port> varying = VaryingPorts(graph, wrt, first, last);

  std::map<Port, Value> gradients = {{result.port(), result_gradient}};
  Recomputation forward(graph);
  for (int index = last; index >= first; --index) {
    const auto found = gradients.lower_bound({index, 0});
    if (found == gradients.end() || found->first.node != index) continue;
    const Node& node = graph.node(index);
    if (!PassesGradient(node, varying)) continue;

    if (gradients.upper_bound({index, 0}) != gradients.lower_bound({index + 1, 0})) {
      throw Error("{} in {} has a gradient only for its first output", NameOf(node.kind()),
                  node.layer);
    }
    forward.Enter(index, found->second);
    GradientRequest request{{}, forward.ValueAt({index, 0}), found->second.In(node.layer), {}};
    for (const Port input : node.inputs) {
      request.inputs.push_back(forward.ValueAt(input).In(node.layer));
      request.wanted.push_back(varying.contains(input));
    }
    const Values contributions = node.op->Gradient(request);
    for (size_t i = 0; i < contributions.size(); ++i) {
      if (!request.wanted[i] || !contributions[i]) continue;
      Value& total = gradients[node.inputs[i]];
      total = AddContribution(total, contributions[i]);
    }
  }

  Values found;
  for (const Value& value : wrt) found.push_back(gradients[value.port()]);
  return found;
}

Values Gradients(const Value& loss, const Values& wrt) {
  Values gradients = Backpropagate(loss, FullLike(loss, 1), wrt);
  for (size_t i = 0; i < wrt.size(); ++i) {
    if (!gradients[i]) gradients[i] = FullLike(wrt[i], 0);
  }
  return gradients;
}

}  // namespace pentad
