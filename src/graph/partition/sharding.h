#pragma once

#include <array>
#include <string>

#include <tuple>
#include "graph/partition/mesh.h"
#include "graph/primitives/collective.h"

// The rules that map logical axes to a mesh.
namespace pentad {

enum MeshAxis { kDataAxis, kModelAxis };
inline constexpr MeshAxis kMeshAxes[] = {kDataAxis, kModelAxis};

inline int SizeAlong(const Mesh& mesh, MeshAxis along) {
  return along == kDataAxis ? mesh.data : mesh.model;
}
inline int PlaceAlong(const Mesh& mesh, MeshAxis along, int device) {
  return along == kDataAxis ? device / mesh.model : device % mesh.model;
}
// The devices that differ only along one mesh axis, in a mesh that starts at `first_device`.
DeviceGroups GroupsAlong(const Mesh& mesh, MeshAxis along, int first_device);

// What the devices along one mesh axis hold of a value.
struct Spread {
  enum Kind {
    kWhole,
    kSplit,    // A slice each, of `axis`.
    kPartial,  // A term each. The value is their sum.
  };
  Kind kind = kWhole;
  std::string axis = {};

  static Spread Split(std::string axis) { return {kSplit, std::move(axis)}; }
  bool operator==(const Spread&) const = default;
  bool operator<(const Spread& other) const {
    return std::tie(kind, axis) < std::tie(other.kind, other.axis);
  }
};
using Sharding = std::array<Spread, 2>;

// The dims of one device's part.
Dims LocalDims(Dims dims, const Sharding& sharding, const Mesh& mesh);

// Whether `dims` has `axis` and so many devices can share it evenly.
bool CanSplit(const Dims& dims, std::string_view axis, int devices);
// The first of heads, hidden units and vocabulary that the model axis can split.
Spread ModelSpread(const Dims& dims, const Mesh& mesh);

// For inputs and outputs: the batch is split, and nothing else.
Sharding BatchSharding(const Dims& dims, const Mesh& mesh);
// Experts are split over the data shards and, for a `zero` variable, so is the model's width.
// Heads or hidden units that do not divide are an InputError; other axes then stay whole.
Sharding VariableSharding(const std::string& name, const Dims& dims, const Mesh& mesh, bool zero);

}  // namespace pentad
