#include "nn/attention.h"

#include "graph/axes.h"
#include "graph/composites/rotary.h"
#include "graph/primitives.h"
#include "nn/layers.h"

namespace pentad::nn {

Value MultiHeadAttention::Self(const Scope& scope, const Value& x, const Tokens& tokens,
                               bool causal, const RelativePositions& positions) const {
  return Attend(scope, x, tokens, x, tokens, causal, positions);
}

Value MultiHeadAttention::Cross(const Scope& scope, const Value& x, const Tokens& tokens,
                                const Value& memory, const Tokens& memory_tokens) const {
  return Attend(scope, x, tokens, memory, memory_tokens, false, {});
}

void MultiHeadAttention::FillCache(const Scope& scope, const Value& memory, const CacheWrite& write,
                                   const Value& turns) const {
  Store(scope, "key", memory, write, turns);
  Store(scope, "value", memory, write);
}

Value MultiHeadAttention::FromCache(const Scope& scope, const Value& x,
                                    const CacheRead& read) const {
  const Value query = Project(scope, "query", x);
  const Value keys = CacheOf(scope, "key", read.capacity);
  const Value values = CacheOf(scope, "value", read.capacity);
  return Merge(scope, CachedAttention(query, keys, values, read.view, {}, scale, limits), x);
}

Value MultiHeadAttention::ExtendCache(const Scope& scope, const Value& x, const CacheWrite& write,
                                      const CacheView& view,
                                      const RelativePositions& positions) const {
  const Value query = Project(scope, "query", x, positions.turns);
  const Value keys = Store(scope, "key", x, write, positions.turns);
  const Value values = Store(scope, "value", x, write);
  return Merge(
      scope, CachedAttention(scope.Enter(query), keys, values, view, positions.bias, scale, limits),
      x);
}

Value MultiHeadAttention::Project(const Scope& scope, std::string_view name, const Value& x,
                                  const Value& turns) const {
  const bool is_query = name == "query";
  const Dim feature = is_query && group > 1 ? Dim{axis::kGroupFeature, group * head_size}
                                            : Dim{axis::kHeadFeature, head_size};
  const Dense project{{axis::kEmbed},
                      {{axis::kHeads, heads}, feature},
                      is_query ? query_initializer : memory_initializer,
                      use_bias};
  Value projected = project(scope.Child(name), x);
  if (qk_norm && name != "value") {
    const Scope norm = scope.Child(std::string(name) + "_norm");
    projected = Norm(norm.Enter(projected), norm.Param("scale", {feature}, Filled(1)), {},
                     {.subtract_mean = false});
  }
  return turns ? Rotary(scope.Enter(projected), turns) : projected;
}

Value MultiHeadAttention::Merge(const Scope& scope, const Value& attended, const Value& x) const {
  const Dense merge{
      {axis::kHeads, attended.dims()[3].axis}, {x.dim(axis::kEmbed)}, output_initializer, use_bias};
  return merge(scope.Child("out"), attended);
}

Value MultiHeadAttention::CacheOf(const Scope& scope, std::string_view name,
                                  int64_t capacity) const {
  return scope.Cache(
      name,
      {{axis::kCacheEntry, capacity}, {axis::kHeads, heads}, {axis::kHeadFeature, head_size}});
}

Value MultiHeadAttention::Store(const Scope& scope, std::string_view name, const Value& x,
                                const CacheWrite& write, const Value& turns) const {
  const Value projected = Project(scope, name, x, turns);
  const Value cache = Scatter(ScatterMode::kReplace, CacheOf(scope, name, write.capacity),
                              write.entries, projected);
  scope.UpdateCache(name, cache);
  return cache;
}

Value MultiHeadAttention::Attend(const Scope& scope, const Value& x, const Tokens& tokens,
                                 const Value& memory, const Tokens& memory_tokens, bool causal,
                                 const RelativePositions& positions) const {
  const AttentionInputs inputs{.query = Project(scope, "query", x, positions.turns),
                               .key = Project(scope, "key", memory, positions.turns),
                               .value = scope.Enter(Project(scope, "value", memory)),
                               .query_places = tokens.places,
                               .key_places = memory_tokens.places,
                               .bidirectional = causal ? tokens.bidirectional : Value(),
                               .bias = positions.bias,
                               .dropout_keys = tokens.dropout_keys};
  const AttentionOptions options{
      .scale = scale,
      .causal = causal,
      .dropout = scope.DropoutAt(dropout_rate),
      .segment_shares_mask = tokens.dropout_keys.port() == tokens.example_keys.port(),
      .limits = limits};
  return Merge(scope, Attention(inputs, options), x);
}

}  // namespace pentad::nn
