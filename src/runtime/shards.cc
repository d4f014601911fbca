#include "runtime/shards.h"

#include <algorithm>

#include "base/error.h"

namespace pentad {
namespace {

int64_t RunsBefore(const Tensor& tensor, int dimension) {
  return ElementCount(Shape(tensor.shape().begin(), tensor.shape().begin() + dimension));
}

}  // namespace

Tensor SliceOf(const Tensor& whole, int dimension, int64_t index, int64_t count) {
  if (count == 1) return whole;
  Shape shape = whole.shape();
  if (dimension >= std::ssize(shape) || shape[dimension] % count != 0) {
    throw Error("{} cannot be divided into {} along dimension {}", Describe(whole.dtype(), shape),
                count, dimension);
  }
  shape[dimension] /= count;
  Tensor part(whole.dtype(), shape);
  const int64_t runs = RunsBefore(whole, dimension), run = std::ssize(part.bytes()) / runs;
  for (int64_t i = 0; i < runs; ++i) {
    std::copy_n(whole.bytes().data() + (i * count + index) * run, run,
                part.bytes().data() + i * run);
  }
  return part;
}

Tensor Concatenated(const std::vector<Tensor>& parts, int dimension) {
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  shape[dimension] *= std::ssize(parts);
  Tensor whole(parts[0].dtype(), shape);
  const int64_t runs = RunsBefore(whole, dimension), run = std::ssize(parts[0].bytes()) / runs;
  std::byte* to = whole.bytes().data();
  for (int64_t i = 0; i < runs; ++i) {
    for (const Tensor& part : parts) to = std::copy_n(part.bytes().data() + i * run, run, to);
  }
  return whole;
}

Tensor ShardOf(const Tensor& whole, const Dims& dims, const Sharding& sharding, const Mesh& mesh,
               int device) {
  Tensor part = whole;
  for (const MeshAxis along : kMeshAxes) {
    if (sharding[along].kind != Spread::kSplit) continue;
    part = SliceOf(part, IndexOf(dims, sharding[along].axis), PlaceAlong(mesh, along, device),
                   SizeAlong(mesh, along));
  }
  return part;
}

Tensor Unsharded(const std::function<Tensor(int device)>& shard_on, const Dims& dims,
                 const Sharding& sharding, const Mesh& mesh) {
  const auto join = [&](MeshAxis along, const std::function<Tensor(int)>& part_at) {
    const int count = sharding[along].kind == Spread::kSplit ? SizeAlong(mesh, along) : 1;
    std::vector<Tensor> parts;
    for (int place = 0; place < count; ++place) parts.push_back(part_at(place));
    return Concatenated(parts, IndexOf(dims, sharding[along].axis));
  };
  return join(kDataAxis, [&](int row) {
    return join(kModelAxis, [&](int column) { return shard_on(row * mesh.model + column); });
  });
}

}  // namespace pentad
