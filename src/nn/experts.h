#pragma once

#include "nn/layers.h"

namespace pentad::nn {

struct ExpertOptions {
  int64_t count = 0;      // 0 for none.
  int64_t per_token = 1;  // 1 is Switch (Fedus et al. 2021), and 2 is GShard's top-2.
  int64_t period = 2;     // The last of every so many layers has experts.
  double balancing_weight = 0.01;

  bool AreIn(int64_t layer) const { return count > 0 && (layer + 1) % period == 0; }
  bool operator==(const ExpertOptions&) const = default;
};

// Several feed-forward blocks without biases, among which a router chooses for each token. No
// token is dropped, however many choose one expert.
struct MixtureOfExperts {
  FeedForward block;
  ExpertOptions options;

  Value operator()(const Scope& scope, const Value& x, const Tokens& tokens) const;
};

}  // namespace pentad::nn
