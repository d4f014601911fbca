#include "graph/partition/partitioner.h"

#include "graph/composites/dropout.h"
#include "graph/composites/routed_dot.h"
#include "graph/partition/op_rules.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad {
namespace {

class Partitioner {
 public:
  Partitioner(const Graph& whole, const Mesh& mesh, int first_device, const VariableHomes& homes)
      : whole_(whole),
        mesh_(mesh),
        groups_{GroupsAlong(mesh, kDataAxis, first_device),
                GroupsAlong(mesh, kModelAxis, first_device)},
        homes_(homes) {}

  std::unique_ptr<Graph> Run() {
    const std::vector<bool> live = LiveNodes(whole_);
    for (int index = 0; index < whole_.size(); ++index) {
      if (live[index] || index == 0) AddNode(index);
    }
    for (const Port ids : whole_.paddings()) local_->DeclarePadding(made_.at(ids).value);
    for (const auto& [name, port] : whole_.outputs()) {
      local_->Output(name, Get(port, BatchSharding(whole_.type(port).dims, mesh_)));
    }
    for (const auto& [name, port] : whole_.assignments()) {
      const VariableHome home = HomeOf(name, whole_.type(port), &Graph::OpenSum::when_assigned);
      local_->Assign(home.name, Get(port, home.sharding));
    }
    return std::move(local_);
  }

 private:
  struct Made {
    Value value;
    Sharding sharding;
  };

  // A sum that ZeRO shards must be reduced at once, or each device would hold all of it.
  VariableHome HomeOf(const std::string& name, const Type& type, bool Graph::OpenSum::*when) const {
    VariableHome home = homes_(name, type);
    const auto open = whole_.open_sums().find(name);
    if (open != whole_.open_sums().end() && open->second.*when && mesh_.data > 1 &&
        home.sharding[kDataAxis].kind == Spread::kWhole)
      home.sharding[kDataAxis] = {Spread::kPartial};
    return home;
  }

  void AddNode(int index) {
    const Node& node = whole_.node(index);
    if (node.kind() == OpKind::kInput || node.kind() == OpKind::kVariable) return AddSource(index);
    // A broadcast is made where it is used, in the sharding that is wanted there.
    if (node.kind() == OpKind::kBroadcast) return;
    if (node.inputs.empty()) {
      made_[{index, 0}] = {local_->ApplyBeside(node.op, anchor_.In(node.layer)), {}};
      return;
    }
    std::vector<Holding> operands;
    for (const Port input : node.inputs) operands.push_back(input ? HoldingOf(input) : Holding{});
    OpPlan plan = PlanOp(whole_, node, operands, mesh_);
    Values inputs;
    for (size_t i = 0; i < operands.size(); ++i) {
      inputs.push_back(node.inputs[i] ? Get(node.inputs[i], plan.inputs[i]).In(node.layer)
                                      : Value());
    }
    ShiftToSlices(node, plan, inputs);
    Values outputs = local_->Apply(LocalOp(node, plan), inputs);
    for (const MeshAxis along : kMeshAxes) {
      if (node.kind() != OpKind::kReduceMax || plan.outputs[0][along].kind != Spread::kPartial)
        continue;
      outputs[0] = Communicate(outputs[0], {Collective::kAllMaximum, groups_[along]});
      plan.outputs[0][along] = {};
    }
    for (int i = 0; i < std::ssize(outputs); ++i) made_[{index, i}] = {outputs[i], plan.outputs[i]};
  }

  // A few ops carry sizes of their own.
  std::shared_ptr<const Op> LocalOp(const Node& node, const OpPlan& plan) const {
    const Dims result = LocalDims(node.types[0].dims, plan.outputs[0], mesh_);
    if (node.kind() == OpKind::kReshape) return std::make_shared<ReshapeOp>(result);
    if (node.kind() == OpKind::kRoutedOuter) return std::make_shared<RoutedOuterOp>(result[0]);
    return node.op;
  }

  void AddSource(int index) {
    const auto& source = whole_.node(index).as<NamedSourceOp>();
    const bool is_input = source.kind() == OpKind::kInput;
    const VariableHome home =
        is_input ? VariableHome{source.name, BatchSharding(source.type.dims, mesh_)}
                 : HomeOf(source.name, source.type, &Graph::OpenSum::when_read);
    const Type type{source.type.dtype, LocalDims(source.type.dims, home.sharding, mesh_)};
    anchor_ = is_input ? local_->Input(home.name, type) : local_->Variable(home.name, type);
    made_[{index, 0}] = {anchor_, home.sharding};
  }

  // Indices and dropout's counters run over whole axes, of which this device may have a slice.
  void ShiftToSlices(const Node& node, const OpPlan& plan, Values& inputs) {
    const DropoutUse dropout = DropoutUseOf(whole_, node);
    const bool indexes = node.kind() == OpKind::kGather || node.kind() == OpKind::kScatter;
    for (const MeshAxis along : kMeshAxes) {
      const auto start_of = [&](int64_t whole_size) {
        const int64_t each = whole_size / SizeAlong(mesh_, along);
        return PlaceOn(along, inputs[0]) * static_cast<double>(each);
      };
      const std::string& split = plan.inputs[0][along].axis;
      if (dropout.rule != nullptr && Has(dropout.counted, split)) {
        inputs[dropout.keys] =
            dropout.rule->Advanced(inputs[dropout.keys], start_of(ElementCount(dropout.counted)));
      }
      if (const Dims& table = whole_.type(node.inputs[0]).dims; indexes && table[0].axis == split) {
        inputs[1] = inputs[1] - start_of(table[0].size);
      }
      if (node.kind() == OpKind::kRoutedDot) {
        const Dim& routes = whole_.type(node.inputs[1]).dims[0];
        if (routes.axis == plan.inputs[1][along].axis)
          inputs[2] = inputs[2] - start_of(routes.size);
      }
      if (node.kind() == OpKind::kRoutedOuter) {
        const Dim& routes = node.types[0].dims[0];
        if (routes.axis == plan.outputs[0][along].axis)
          inputs[2] = inputs[2] - start_of(routes.size);
      }
    }
  }

  Holding HoldingOf(Port port) const {
    const Node& node = whole_.node(port);
    if (node.kind() == OpKind::kBroadcast) return HoldingOf(node.inputs[0]);
    return {made_.at(port).sharding, ElementCount(whole_.type(port).dims), IsZeros(whole_, port)};
  }

  Value Get(Port port, const Sharding& wanted) {
    if (const auto known = resharded_.find({port, wanted}); known != resharded_.end()) {
      return known->second;
    }
    const Node& node = whole_.node(port);
    if (node.kind() == OpKind::kBroadcast) {
      Sharding of_input = wanted;
      for (Spread& spread : of_input) {
        if (spread.kind == Spread::kSplit && !Has(whole_.type(node.inputs[0]).dims, spread.axis))
          spread = {};
      }
      return resharded_[{port, wanted}] = Broadcast(Get(node.inputs[0], of_input).In(node.layer),
                                                    LocalDims(node.types[0].dims, wanted, mesh_));
    }
    const Made& made = made_.at(port);
    if (IsZeros(whole_, port)) return made.value;
    Value value = made.value.In(node.layer);
    for (const MeshAxis along : kMeshAxes)
      value = Respread(value, made.sharding[along], wanted[along], along);
    // Weights are gathered again for each use, so that they are never all whole at once.
    const bool is_gathered =
        node.kind() == OpKind::kVariable && made.sharding[kDataAxis].kind == Spread::kSplit;
    return is_gathered ? value : resharded_[{port, wanted}] = value;
  }

  Value Respread(const Value& x, const Spread& from, const Spread& to, MeshAxis along) {
    const DeviceGroups& groups = groups_[along];
    if (from == to) return x;
    if (to.kind == Spread::kPartial) {
      return Select(Equal(PlaceOn(along, x), 0), Respread(x, from, {}, along), 0);
    }
    if (to.kind == Spread::kWhole) {
      return from.kind == Spread::kSplit ? AllGather(x, from.axis, groups) : AllReduce(x, groups);
    }
    return from.kind == Spread::kSplit     ? AllToAll(x, to.axis, from.axis, groups)
           : from.kind == Spread::kPartial ? ReduceScatter(x, to.axis, groups)
                                           : OwnPart(x, to.axis, groups);
  }

  // This device's place along a mesh axis, as an i32 scalar in the layer of `neighbour`.
  Value PlaceOn(MeshAxis along, const Value& neighbour) {
    if (!places_[along]) {
      const Dim all{"device", SizeAlong(mesh_, along)};
      places_[along] = Reshape(OwnPart(Iota(neighbour, all), all.axis, groups_[along]), {});
    }
    return places_[along].In(neighbour.layer());
  }

  const Graph& whole_;
  const Mesh mesh_;
  const std::array<DeviceGroups, 2> groups_;
  const VariableHomes& homes_;
  std::unique_ptr<Graph> local_ = std::make_unique<Graph>();
  Value anchor_;
  std::array<Value, 2> places_;
  std::map<Port, Made> made_;
  std::map<std::pair<Port, Sharding>, Value> resharded_;
};

}  // namespace

std::unique_ptr<Graph> Partition(const Graph& graph, const Mesh& mesh, int first_device,
                                 const VariableHomes& homes) {
  const std::unique_ptr<Graph> splittable = DecomposeComposites(
      graph,
      [&](const Graph& within, const Node& node) { return RunsOnShards(within, node, mesh); });
  return Partitioner(*splittable, mesh, first_device, homes).Run();
}

}  // namespace pentad
