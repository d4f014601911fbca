#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "serve/engine.h"

namespace pentad::serve {

// What /metrics shows. Any thread may use it.
class Statistics {
 public:
  void CountResponse(int status);
  void CountCompletion(int64_t prompt_tokens, int64_t generated_tokens, double seconds);

  // In Prometheus's text format.
  std::string Text(const Engine::Counts& engine) const;

 private:
  static constexpr std::array kBucketSeconds = {0.01, 0.025, 0.05, 0.1,  0.25, 0.5,
                                                1.0,  2.5,   5.0,  10.0, 30.0, 60.0};

  mutable std::mutex mutex_;
  std::map<int, int64_t> responses_;
  int64_t prompt_tokens_ = 0, generated_tokens_ = 0, completions_ = 0;
  double seconds_ = 0;
  std::array<int64_t, kBucketSeconds.size()> completions_within_ = {};
};

}  // namespace pentad::serve
