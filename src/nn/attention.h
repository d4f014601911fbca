#pragma once

#include "graph/composites/cached_attention.h"
#include "nn/scope.h"
#include "nn/tokens.h"

namespace pentad::nn {

// Where a batch's keys and values go in a cache of `capacity` entries.
struct CacheWrite {
  int64_t capacity;
  Value entries;  // i32 [batch, length]; -1 at padding.
};

struct CacheRead {
  int64_t capacity;
  CacheView view;
};

// How self-attention learns where its tokens stand. Either may be empty.
struct RelativePositions {
  Value bias = {};   // A table by distance.
  Value turns = {};  // As Rotary takes them.
};

// Every method maps [batch, length, embed] to the same.
struct MultiHeadAttention {
  int64_t heads;
  int64_t head_size;
  double scale;
  bool use_bias;
  Initializer query_initializer, memory_initializer, output_initializer;
  double dropout_rate;
  // The queries that share each of the `heads`.
  int64_t group = 1;
  ScoreLimits limits = {};
  // Whether each head's queries and keys are normalised (Henry et al. 2020).
  bool qk_norm = false;

  Value Self(const Scope& scope, const Value& x, const Tokens& tokens, bool causal,
             const RelativePositions& positions) const;
  Value Cross(const Scope& scope, const Value& x, const Tokens& tokens, const Value& memory,
              const Tokens& memory_tokens) const;

  // For decoding. Stores the keys and values of `memory`, for later graphs to read.
  void FillCache(const Scope& scope, const Value& memory, const CacheWrite& write,
                 const Value& turns = {}) const;
  Value FromCache(const Scope& scope, const Value& x, const CacheRead& read) const;
  // Stores x's own keys and values, then attends to them and to those before.
  Value ExtendCache(const Scope& scope, const Value& x, const CacheWrite& write,
                    const CacheView& view, const RelativePositions& positions) const;

 private:
  Value Project(const Scope& scope, std::string_view name, const Value& x,
                const Value& turns = {}) const;
  Value Merge(const Scope& scope, const Value& attended, const Value& x) const;
  Value CacheOf(const Scope& scope, std::string_view name, int64_t capacity) const;
  Value Store(const Scope& scope, std::string_view name, const Value& x, const CacheWrite& write,
              const Value& turns = {}) const;
  Value Attend(const Scope& scope, const Value& x, const Tokens& tokens, const Value& memory,
               const Tokens& memory_tokens, bool causal, const RelativePositions& positions) const;
};

}  // namespace pentad::nn
