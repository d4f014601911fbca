#pragma once

#include "graph/partition/sharding.h"

#include <functional>

// Moving between a whole array on the host and the devices' parts of it.
namespace pentad {

// Part `index` of `count` along a dimension. With one part, it shares the elements.
Tensor SliceOf(const Tensor& whole, int dimension, int64_t index, int64_t count);
Tensor Concatenated(const std::vector<Tensor>& parts, int dimension);

Tensor ShardOf(const Tensor& whole, const Dims& dims, const Sharding& sharding, const Mesh& mesh,
               int device);
// `shard_on` is asked for as few devices as will do.
Tensor Unsharded(const std::function<Tensor(int device)>& shard_on, const Dims& dims,
                 const Sharding& sharding, const Mesh& mesh);

}  // namespace pentad
