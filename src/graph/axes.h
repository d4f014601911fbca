#pragma once

#include "graph/type.h"

// The logical axes that models name. A mesh's rules refer to these, never to positions.
namespace pentad::axis {

inline constexpr const char* kBatch = "batch";
inline constexpr const char* kSourceLength = "source_length";
inline constexpr const char* kTargetLength = "target_length";
inline constexpr const char* kEmbed = "embed";
inline constexpr const char* kMlp = "mlp";
inline constexpr const char* kHeads = "heads";
inline constexpr const char* kHeadFeature = "kv";
// Where several queries share each head of keys: the features of them all, one after another.
inline constexpr const char* kGroupFeature = "group_kv";
inline constexpr const char* kJoinedHeads = "joined_kv";
inline constexpr const char* kVocab = "vocab";
inline constexpr const char* kExpert = "expert";
// The experts that one device holds, and a token's place among those that it chose.
inline constexpr const char* kExpertGroup = "expert_group";
inline constexpr const char* kChoice = "choice";
// The experts as a router scores them, which is all of them on every device.
inline constexpr const char* kRoute = "route";
// The narrow side of a low-rank adapter.
inline constexpr const char* kRank = "lora_rank";
inline constexpr const char* kPosition = "position";
inline constexpr const char* kDistance = "distance";
inline constexpr const char* kBucket = "relpos_buckets";
inline constexpr const char* kCacheEntry = "cache_entry";
inline constexpr const char* kCacheSpan = "cache_span";
inline constexpr const char* kCandidate = "candidate";

}  // namespace pentad::axis

namespace pentad {

// Makes one axis of heads and their features, as other programs store attention kernels.
inline Dims JoinHeads(Dims dims) {
  const int heads = IndexOf(dims, axis::kHeads);
  const auto follows = [&](const char* feature) { return IndexOf(dims, feature) == heads + 1; };
  if (heads < 0 || !(follows(axis::kHeadFeature) || follows(axis::kGroupFeature))) return dims;
  dims[heads] = {axis::kJoinedHeads, dims[heads].size * dims[heads + 1].size};
  dims.erase(dims.begin() + heads + 1);
  return dims;
}

}  // namespace pentad
