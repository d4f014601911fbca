#include <fmt/ranges.h>

#include "backends/xla/hlo/ops.h"
#include "base/error.h"
#include "graph/primitives/collective.h"

namespace pentad::xla {
namespace {

// Replicas count from the first device of the program.
DeviceGroups ReplicaGroupsOf(const HloSite& site) {
  const DeviceRange& range = site.options.devices;
  DeviceGroups groups = site.node.as<CollectiveOp>().collective.groups;
  bool covers = std::ssize(groups) * std::ssize(groups[0]) == range.count;
  for (std::vector<int>& group : groups) {
    for (int& device : group) covers &= (device -= range.first) >= 0 && device < range.count;
  }
  if (!covers) {
    throw Error("a collective in {} must list the devices {} to {}, each once", site.node.layer,
                range.first, range.end() - 1);
  }
  return groups;
}

std::string TableAttribute(const char* name, const DeviceGroups& rows) {
  return fmt::format("{} = dense<{}> : tensor<{}x{}xi64>", name, rows, rows.size(), rows[0].size());
}

HloValue WritePermute(HloWriter& hlo, const HloValue& x, const DeviceGroups& groups,
                      const std::vector<std::pair<int, int>>& places) {
  DeviceGroups pairs;
  for (const std::vector<int>& group : groups) {
    for (const auto& [from, to] : places) pairs.push_back({group[from], group[to]});
  }
  return pairs.empty() ? hlo.Zeros(x.type)
                       : hlo.Op("collective_permute", {x}, x.type,
                                TableAttribute("source_target_pairs", pairs));
}

// This replica's place in its group, times `stride`.
HloValue WritePlace(HloWriter& hlo, const DeviceGroups& groups, int64_t stride) {
  std::vector<int64_t> starts(groups.size() * groups[0].size());
  for (const std::vector<int>& group : groups) {
    for (int place = 0; place < std::ssize(group); ++place) starts[group[place]] = place * stride;
  }
  const HloValue table = hlo.Filled({"i32", {std::ssize(starts)}}, fmt::format("{}", starts));
  return hlo.Reshape(hlo.Op("dynamic_slice", {table, hlo.Op("replica_id", {}, {"ui32", {}})},
                            {"i32", {1}}, "slice_sizes = array<i64: 1>"),
                     {});
}

HloValue WriteOwnPart(HloWriter& hlo, const HloValue& x, const DeviceGroups& groups, int axis,
                      const HloType& result) {
  HloValues operands(result.shape.size() + 1, hlo.Zeros({"i32", {}}));
  operands[0] = x;
  operands[1 + axis] = WritePlace(hlo, groups, result.shape[axis]);
  return hlo.Op("dynamic_slice", operands, result, "slice_sizes = " + ArrayAttribute(result.shape));
}

// Not every platform has collective_broadcast, so the others add zeros to the root's.
HloValue KeptByRoot(HloWriter& hlo, const HloValue& x, const DeviceGroups& groups, int root) {
  const HloValue is_root =
      hlo.Compare(WritePlace(hlo, groups, 1), hlo.Filled({"i32", {}}, std::to_string(root)), "EQ");
  return hlo.Op("select", {is_root, x, hlo.Zeros(x.type)}, x.type);
}

}  // namespace

HloValue WriteCollective(HloWriter& hlo, const HloSite& site) {
  const Collective& collective = site.node.as<CollectiveOp>().collective;
  const DeviceGroups groups = ReplicaGroupsOf(site);
  const std::string among = TableAttribute("replica_groups", groups);
  const HloValue x = hlo.Narrowest(site.inputs[0]);
  const HloType result = site.result().With(x.type.element);
  const int split = IndexOf(site.dims(0), collective.split_axis);
  const int concat = IndexOf(site.dims(0), collective.concat_axis);
  const std::string combiner = HloWriter::Combiner(
      collective.kind == Collective::kAllMaximum ? "maximum" : "add", result.element);
  switch (collective.kind) {
    case Collective::kAllReduce:
    case Collective::kAllMaximum:
      return hlo.Op("all_reduce", {x}, result, among, combiner);
    case Collective::kBroadcast:
      return hlo.Op("all_reduce", {KeptByRoot(hlo, x, groups, collective.root)}, result, among,
                    combiner);
    case Collective::kAllGather:
      return hlo.Op("all_gather", {x}, result,
                    fmt::format("all_gather_dim = {} : i64, {}", concat, among));
    case Collective::kReduceScatter:
      return hlo.Op("reduce_scatter", {x}, result,
                    fmt::format("scatter_dimension = {} : i64, {}", split, among), combiner);
    case Collective::kAllToAll:
      return hlo.Op(
          "all_to_all", {x}, result,
          fmt::format(
              "split_dimension = {} : i64, concat_dimension = {} : i64, split_count = {} : i64, {}",
              split, concat, collective.group_size(), among));
    case Collective::kPermute:
      return WritePermute(hlo, x, groups, collective.pairs);
    default:
      return WriteOwnPart(hlo, x, groups, split, result);
  }
}

}  // namespace pentad::xla
