#pragma once

#include "graph/graph.h"

// What the decompositions of Attention and CachedAttention share.
namespace pentad {

// How many queries share each head of keys. The shape rule allows several only without a bias.
int64_t QueriesInGroup(const Value& query, const Dim& key_feature, const Value& bias);

// `query` with `key_feature` as its last axis, and before that an axis for a group's queries if
// there are several.
Value Ungrouped(const Value& query, const Dim& key_feature);

// The shape rule for a bias by distance: [2 * reach + 1, heads].
void RequireDistanceBias(const Value& bias, const Value& query);

// The bias for each of the i32 `distances` (key position minus query position) and each head.
// Distances beyond the table's reach take its first or last row.
Value BiasAtDistances(const Value& bias, const Value& distances);

// The softmax over `axis` of the scores where `visible` is true. It is 0 elsewhere, and everywhere
// for a query that sees nothing.
Value MaskedSoftmax(const Value& scores, const Value& visible, const std::string& axis);

}  // namespace pentad
