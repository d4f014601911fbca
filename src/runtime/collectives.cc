#include "runtime/collectives.h"

#include <fmt/ranges.h>

#include <numeric>

#include "base/error.h"

namespace pentad {
namespace {

// Negative numbers count from the last axis.
std::string NumberedAxis(const Collectives::Arrays& x, int axis) {
  return std::to_string(axis < 0 && !x.empty() ? axis + std::ssize(x[0].shape()) : axis);
}

}  // namespace

Collectives::Arrays Collectives::AllToAll(const Arrays& x, int split_axis, int concat_axis,
                                          DeviceGroups groups) {
  return Run(x, {Collective::kAllToAll, std::move(groups), NumberedAxis(x, split_axis),
                 NumberedAxis(x, concat_axis)});
}

Collectives::Arrays Collectives::AllReduce(const Arrays& x, DeviceGroups groups) {
  return Run(x, {Collective::kAllReduce, std::move(groups)});
}

Collectives::Arrays Collectives::AllGather(const Arrays& x, int axis, DeviceGroups groups) {
  return Run(x, {Collective::kAllGather, std::move(groups), "", NumberedAxis(x, axis)});
}

Collectives::Arrays Collectives::ReduceScatter(const Arrays& x, int axis, DeviceGroups groups) {
  return Run(x, {Collective::kReduceScatter, std::move(groups), NumberedAxis(x, axis)});
}

Collectives::Arrays Collectives::Broadcast(const Arrays& x, int root, DeviceGroups groups) {
  return Run(x, {.kind = Collective::kBroadcast, .groups = std::move(groups), .root = root});
}

Collectives::Arrays Collectives::Permute(const Arrays& x, std::vector<std::pair<int, int>> pairs,
                                         DeviceGroups groups) {
  return Run(
      x, {.kind = Collective::kPermute, .groups = std::move(groups), .pairs = std::move(pairs)});
}

Collectives::Arrays Collectives::Run(const Arrays& x, Collective collective) {
  if (std::ssize(x) != devices_.local().count) {
    throw InputError("{} takes an array for each of this process's {} device(s), not {}",
                     collective.name(), devices_.local().count, x.size());
  }
  if (collective.groups.empty()) {
    std::vector<int>& all = collective.groups.emplace_back(devices_.count());
    std::iota(all.begin(), all.end(), 0);
  }
  if (std::ssize(collective.groups) * collective.group_size() != devices_.count()) {
    throw InputError("the groups of {} must list each of the {} devices once", collective.name(),
                     devices_.count());
  }
  std::unique_ptr<DeviceProgram>& program =
      programs_[fmt::format("{} {} {} {} {} {} {}", collective.name(), collective.groups,
                            collective.split_axis, collective.concat_axis, collective.root,
                            collective.pairs, Describe(x[0].dtype(), x[0].shape()))];
  if (!program) {
    Type type{x[0].dtype(), {}};
    for (const int64_t size : x[0].shape())
      type.dims.push_back({std::to_string(type.dims.size()), size});
    Graph graph;
    try {
      graph.Output("result", Communicate(graph.Input("array", type), std::move(collective)));
    } catch (const Error& broken_rule) {
      throw InputError("{}", broken_rule.what());  // The arrays and the axes are the caller's.
    }
    program = devices_.Compile(graph, {}, {0, devices_.count()});
  }
  std::vector<TensorMap> inputs;
  for (const Tensor& array : x) inputs.push_back({{"array", array}});
  const DeviceProgram::Outputs outputs = program->Start(inputs);
  Arrays results;
  for (size_t i = 0; i < x.size(); ++i) results.push_back(outputs(i).at("result"));
  return results;
}

}  // namespace pentad
