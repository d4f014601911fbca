#pragma once

#include "graph/graph.h"

// What the decompositions of Attention and CachedAttention share.
namespace pentad {

// The shape rule for a bias by distance: [2 * reach + 1, heads].
void RequireDistanceBias(const Value& bias, const Value& query);

// The bias for each of the i32 `distances` (key position minus query position) and each head.
// Distances beyond the table's reach take its first or last row.
Value BiasAtDistances(const Value& bias, const Value& distances);

// The softmax over `axis` of the scores where `visible` is true. It is 0 elsewhere, and everywhere
// for a query that sees nothing.
Value MaskedSoftmax(const Value& scores, const Value& visible, const std::string& axis);

}  // namespace pentad
