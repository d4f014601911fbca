#include "serve/statistics.h"

#include <fmt/format.h>

#include <string_view>

#include "base/system.h"

namespace pentad::serve {

void Statistics::CountResponse(int status) {
  const std::lock_guard lock(mutex_);
  ++responses_[status];
}

void Statistics::CountCompletion(int64_t prompt_tokens, int64_t generated_tokens, double seconds) {
  const std::lock_guard lock(mutex_);
  prompt_tokens_ += prompt_tokens;
  generated_tokens_ += generated_tokens;
  ++completions_;
  seconds_ += seconds;
  for (size_t i = 0; i < kBucketSeconds.size(); ++i) {
    if (seconds <= kBucketSeconds[i]) ++completions_within_[i];
  }
}

std::string Statistics::Text(const Engine::Counts& engine) const {
  std::string text;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    text += fmt::format("# HELP pentad_{0} {2}\n# TYPE pentad_{0} {1}\n", name, type, help);
  };
  const auto sample = [&](std::string_view name, auto value) {
    text += fmt::format("pentad_{} {}\n", name, value);
  };
  const auto single = [&](std::string_view name, int64_t value, std::string_view help) {
    declare(name, name.ends_with("_total") ? "counter" : "gauge", help);
    sample(name, value);
  };
  const std::lock_guard lock(mutex_);
  declare("responses_total", "counter", "Responses, by HTTP status.");
  for (const auto& [status, count] : responses_) {
    sample(fmt::format("responses_total{{status=\"{}\"}}", status), count);
  }
  single("prompt_tokens_total", prompt_tokens_, "Input tokens of finished requests.");
  single("generated_tokens_total", generated_tokens_, "Output tokens of finished requests.");
  single("steps_total", engine.steps, "Decoding steps, each for a whole batch.");
  single("cancelled_inputs_total", engine.cancelled_sequences, "Inputs whose client left.");
  single("open_requests", engine.jobs, "Requests accepted and not yet answered in full.");
  single("queued_inputs", engine.sequences, "Inputs waiting or being decoded.");
  single("peak_memory_bytes", PeakMemoryBytes(), "The most memory that the process has held.");
  declare("request_seconds", "histogram", "From accepting a request to its last token.");
  for (size_t i = 0; i < kBucketSeconds.size(); ++i) {
    sample(fmt::format("request_seconds_bucket{{le=\"{}\"}}", kBucketSeconds[i]),
           completions_within_[i]);
  }
  sample("request_seconds_bucket{le=\"+Inf\"}", completions_);
  sample("request_seconds_sum", seconds_);
  sample("request_seconds_count", completions_);
  return text;
}

}  // namespace pentad::serve
