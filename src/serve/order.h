#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "serve/served_model.h"

namespace pentad::serve {

inline constexpr int64_t kMostOutputs = 128, kMostStops = 16, kMostAlternatives = 20;

// What a client asks for.
struct Order {
  struct Tokens {
    std::vector<int32_t> input;
    std::vector<int32_t> output;  // What the model is made to write first.
    bool is_framed;               // Whether the input has its end token.
  };

  std::vector<std::string> prompts;
  // If the prompts came as ids, one for each.
  std::vector<Tokens> token_prompts;
  // If it is set, the prompts are texts to translate so.
  std::optional<Direction> direction;
  // As decode::Request's.
  std::optional<int64_t> alternatives;
  int32_t adapter = 0;  // From 1; 0 is the model alone.
  int64_t outputs = 1;  // For each prompt.
  std::optional<int64_t> max_tokens;
  decode::SearchOptions search;
  // Without it, samples depend on the prompt's place in the list, as they do on the line in infer.
  std::optional<uint64_t> seed;
  std::optional<std::string> prefix;
  std::vector<std::string> stops;
  // Whether a prompt that is too long is truncated, and not refused.
  bool truncate = false;
  bool echo = false, stream = false, stream_usage = false;

  // How many tokens of a prompt are an output to score.
  int64_t TokensToScore(size_t prompt) const {
    return token_prompts.empty() ? 0 : std::ssize(token_prompts[prompt].output);
  }
};

// The most that `max_tokens` may be.
int64_t MostTokens(const decode::GeneratorOptions& decoding);

// Each reads a JSON body, and throws a Refusal for a field that it could not honour.
Order ReadCompletionsOrder(std::string_view body, const ServedModel& served);
Order ReadChatOrder(std::string_view body, const ServedModel& served);
Order ReadGenerateOrder(std::string_view body, const ServedModel& served);

// Throws a Refusal unless it is the name of the model or of an adapter. Returns the adapter's
// number.
int32_t RequireModel(const std::string& name, const ServedModel& served);

}  // namespace pentad::serve
