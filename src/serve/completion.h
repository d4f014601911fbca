#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "decode/passage.h"
#include "serve/engine.h"
#include "serve/order.h"

namespace pentad::serve {

// One output of one prompt.
struct Choice {
  // It only ever grows, and by whole characters.
  std::string text;
  bool finished = false;
  // False if a beam ended with too few hypotheses to fill it.
  bool exists = true;
  bool hit_length_limit = false;
  std::optional<double> score;  // None if a stop string cut it.
  int64_t tokens = 0;           // With the end token.
  int64_t input_tokens_cut = 0;
  // As a Translation's.
  std::vector<decode::TokenOdds> odds;
  std::vector<std::string> flags;
  std::vector<std::pair<std::string, double>> probabilities;
};

// An order under way: its texts go to the engine as tokens, and its tokens come back as texts.
class Completion {
 public:
  // Throws a Refusal unless the engine has accepted it. `on_news` says when to Advance.
  Completion(Order order, const ServedModel& served, Engine& engine, std::function<void()> on_news);

  // Lets the choices grow by what the engine has made since the last call.
  void Advance();
  bool done() const { return unfinished_ == 0; }

  const Order& order() const { return order_; }
  const text::Vocabulary& vocabulary() const { return vocabulary_; }
  // Those of the first prompt, then those of the second, and so on.
  const std::vector<Choice>& choices() const { return choices_; }
  int64_t prompt_tokens() const { return prompt_tokens_; }
  int64_t generated_tokens() const;
  double seconds_open() const;

 private:
  // A beam gives all of a prompt's choices. Otherwise each choice is a draft of its own.
  struct Draft {
    decode::Passage passage;
    size_t first_choice, first_sequence;
    // For each of its requests. Until that is finished, there is the one of Engine::Progress.
    std::vector<std::vector<decode::Hypothesis>> results = {};
    std::vector<bool> is_finished = {};
  };

  size_t ChoicesPerDraft() const {
    return passages_.options().search.beam > 1 ? order_.outputs : 1;
  }
  [[noreturn]] void RefuseLength(size_t prompt, int64_t excess) const;
  decode::Passage PassageOfText(size_t prompt, const ServedModel& served) const;
  decode::Passage PassageOfTokens(size_t prompt) const;
  void AddDrafts(size_t prompt, const ServedModel& served, Engine::Work& work);
  std::string EchoOf(size_t choice) const;
  void Extend(const Draft& draft);
  void Finish(const Draft& draft, const decode::Translation& translation);
  int64_t TokensThrough(const Draft& draft, size_t rank, const std::string& text) const;

  Order order_;
  const text::Vocabulary& vocabulary_;
  decode::PassageMaker passages_;
  std::vector<Draft> drafts_;
  int64_t most_requests_;
  std::vector<Choice> choices_;
  size_t unfinished_;
  int64_t prompt_tokens_ = 0;
  double accepted_at_ = 0;
  std::unique_ptr<Engine::Job> job_;
};

}  // namespace pentad::serve
