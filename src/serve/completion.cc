#include "serve/completion.h"

#include <memory>
#include <span>
#include <utility>

#include <set>
#include "base/random.h"
#include "base/system.h"
#include "serve/refusal.h"
#include "serve/settled_text.h"

namespace pentad::serve {

namespace {

decode::GeneratorOptions OptionsFor(const Order& order, const ServedModel& served) {
  decode::GeneratorOptions options = served.DecodingOf(order.adapter);
  options.search = order.search;
  options.text.truncates = order.truncate;
  options.text.prefix = order.prefix.value_or(options.text.prefix);
  if (order.direction) {
    options.text.by_sentence = true;
    options.text.raw = false;
    options.text.finds_prompts = false;
    options.text.before.insert(0, order.direction->prompt);
  }
  return options;
}

}  // namespace

Completion::Completion(Order order, const ServedModel& served, Engine& engine,
                       std::function<void()> on_news)
    : order_(std::move(order)),
      vocabulary_(order_.direction && order_.direction->vocabulary
                      ? *order_.direction->vocabulary
                      : served.VocabularyOf(order_.adapter)),
      passages_(vocabulary_, OptionsFor(order_, served)),
      most_requests_(engine.limits().sequences),
      choices_(order_.prompts.size() * order_.outputs),
      unfinished_(choices_.size()) {
  Engine::Work work = {.watched = order_.stream || !order_.stops.empty(),
                       .on_news = std::move(on_news)};
  for (size_t prompt = 0; prompt < order_.prompts.size(); ++prompt) {
    AddDrafts(prompt, served, work);
    // It could never be accepted, so a 429 would only make the client try again.
    if (std::ssize(work.requests) > most_requests_) {
      throw Refusal(
          Refusal::kInvalid,
          fmt::format(
              "The request has more sentences than this server's limit of {} (--max-queue). Send it in parts.",
              most_requests_));
    }
  }
  // Each token takes some hundred bytes of the reply for each alternative.
  constexpr int64_t kMostRankings = 256;
  const int64_t sequences = std::ssize(work.requests) * static_cast<int64_t>(ChoicesPerDraft());
  if (order_.alternatives && sequences * (*order_.alternatives + 1) > kMostRankings) {
    throw Refusal(
        Refusal::kInvalid,
        fmt::format(
            "The outputs or their sentences, times one more than the alternatives for each token, may be at most {}. Send the request in parts.",
            kMostRankings),
        "logprobs");
  }
  job_ = std::make_unique<Engine::Job>(engine, std::move(work));
  accepted_at_ = MonotonicSeconds();
}

void Completion::RefuseLength(size_t prompt, int64_t excess) const {
  const int64_t limit = passages_.options().limits.source;
  throw Refusal(
      Refusal::kTooManyTokens,
      fmt::format(
          "Input {} has {} tokens, and this server's limit is {} (--max-source-length). Shorten it{}.",
          prompt + 1, limit + excess, limit,
          order_.token_prompts.empty() && !order_.direction ? ", or send \"truncate\": true" : ""));
}

decode::Passage Completion::PassageOfText(size_t prompt, const ServedModel& served) const {
  const InputMaker& input_for =
      order_.adapter > 0 ? served.adapters[order_.adapter - 1].input_for : served.input_for;
  const std::string input = input_for(order_.prompts[prompt], prompt);
  decode::Passage passage = passages_.Make(
      order_.direction ? order_.direction->prompt + input : input, 0, order_.max_tokens);
  if (passage.refusal().empty()) return passage;
  if (passage.source_tokens_cut() > 0) RefuseLength(prompt, passage.source_tokens_cut());
  throw Refusal(Refusal::kInvalid, fmt::format("Input {}: {}", prompt + 1, passage.refusal()));
}

decode::Passage Completion::PassageOfTokens(size_t prompt) const {
  const Order::Tokens& tokens = order_.token_prompts[prompt];
  const decode::GeneratorOptions& options = passages_.options();
  decode::Request request{.inputs = tokens.input,
                          .max_length = options.limits.target,
                          .decoder_start = options.special.decoder_start};
  const int64_t excess =
      tokens.is_framed ? std::ssize(request.inputs) - options.limits.source
                       : data::FrameSource(request.inputs, options.limits.source, vocabulary_);
  if (excess > 0) RefuseLength(prompt, excess);
  const int64_t given =
      tokens.output.empty() ? 0 : std::ssize(passages_.start()) + std::ssize(tokens.output);
  if (given >= options.limits.target)
    throw Refusal(
        Refusal::kTooManyTokens,
        fmt::format("Output {} has {} tokens, and this server's limit is {} (--max-length).",
                    prompt + 1, given + 1, options.limits.target));
  if (const std::optional<int64_t> most =
          order_.max_tokens ? order_.max_tokens : options.text.most_tokens;
      most && options.text.labels.empty())
    request.max_length = std::min(request.max_length, given + *most);
  decode::Passage passage = passages_.Make(std::move(request));
  if (given > 0) passage.requests[0].prefix = tokens.output;
  return passage;
}

void Completion::AddDrafts(size_t prompt, const ServedModel& served, Engine::Work& work) {
  const decode::Passage passage =
      order_.token_prompts.empty() ? PassageOfText(prompt, served) : PassageOfTokens(prompt);
  for (const decode::Request& request : passage.requests)
    prompt_tokens_ += std::ssize(request.inputs);
  prompt_tokens_ += order_.TokensToScore(prompt);
  for (size_t output = 0; output < static_cast<size_t>(order_.outputs);
       output += ChoicesPerDraft()) {
    Draft draft{passage, prompt * order_.outputs + output, work.requests.size()};
    uint64_t id = prompt + (uint64_t{output} << 32);
    if (order_.seed) id = Random(*order_.seed, id).Next();
    for (decode::Request request : passage.requests) {
      request.id = static_cast<int64_t>(id + request.id);
      request.adapter = order_.adapter;
      decode::SearchOptions& search = request.search.emplace(passages_.options().search);
      if (order_.TokensToScore(prompt) > 0) search.steering.forces_end = false;
      request.alternatives = order_.alternatives;
      work.requests.emplace(work.requests.size(), std::move(request));
      draft.results.emplace_back(1);
      draft.is_finished.push_back(false);
    }
    if (passage.requests.empty()) {
      decode::Translation same = passage.Join({});
      same.outputs.resize(ChoicesPerDraft(), decode::Translation::Output(same.best()));
      Finish(draft, same);
    } else {
      drafts_.push_back(std::move(draft));
    }
    if (std::ssize(work.requests) > most_requests_) return;
  }
}

void Completion::Advance() {
  std::set<const Draft*> changed;
  for (auto& [sequence, progress] : job_->TakeNews()) {
    Draft& draft = std::ranges::upper_bound(drafts_, sequence, {}, &Draft::first_sequence)[-1];
    // The code of a language, which a model may start with, is no part of its text.
    for (decode::Hypothesis& one : progress.hypotheses)
      one.odds.erase(one.odds.begin(), one.odds.begin() + std::min(std::ssize(passages_.start()),
                                                                   std::ssize(one.odds)));
    draft.results[sequence - draft.first_sequence] = std::move(progress.hypotheses);
    draft.is_finished[sequence - draft.first_sequence] = progress.finished;
    changed.insert(&draft);
  }
  for (const Draft* draft : changed) {
    if (std::ranges::count(draft->is_finished, false) == 0) {
      Finish(*draft, draft->passage.Join(draft->results));
    } else if (order_.stream || !order_.stops.empty()) {
      Extend(*draft);
    }
  }
}

int64_t Completion::generated_tokens() const {
  int64_t total = 0;
  for (const Choice& choice : choices_) total += choice.tokens;
  return total;
}

double Completion::seconds_open() const { return MonotonicSeconds() - accepted_at_; }

std::string Completion::EchoOf(size_t choice) const {
  return order_.echo ? order_.prompts[choice / order_.outputs] : "";
}

void Completion::Extend(const Draft& draft) {
  const size_t finished = std::find(draft.is_finished.begin(), draft.is_finished.end(), false) -
                          draft.is_finished.begin();
  const std::string text = draft.passage.Start(std::span(draft.results).first(finished),
                                               draft.results[finished][0].tokens);
  if (!FindStop(SettledPart(text, {}), order_.stops)) {
    choices_[draft.first_choice].text =
        EchoOf(draft.first_choice).append(SettledPart(text, order_.stops));
  } else if (ChoicesPerDraft() == 1 && !order_.alternatives) {
    for (size_t i = 0; i < draft.results.size(); ++i) job_->Cancel(draft.first_sequence + i);
    Finish(draft, {.outputs = {{text}}});
  }
}

void Completion::Finish(const Draft& draft, const decode::Translation& translation) {
  for (size_t rank = 0; rank < ChoicesPerDraft(); ++rank) {
    Choice& made = choices_[draft.first_choice + rank];
    made.finished = true;
    --unfinished_;
    made.exists = rank < translation.outputs.size();
    if (!made.exists) continue;
    const decode::Translation::Output& output = translation.outputs[rank];
    const std::optional<size_t> stop = FindStop(output.text, order_.stops);
    const std::string text = output.text.substr(0, stop.value_or(output.text.size()));
    made.text = EchoOf(draft.first_choice) + text;
    made.hit_length_limit = !stop && output.hit_length_limit;
    if (!stop) made.score = output.score;
    made.tokens = stop ? TokensThrough(draft, rank, text) : output.tokens;
    made.odds.assign(output.odds.begin(),
                     output.odds.begin() + std::min(made.tokens, std::ssize(output.odds)));
    made.input_tokens_cut = draft.passage.source_tokens_cut();
    const int64_t scored = order_.TokensToScore(draft.first_choice / order_.outputs);
    made.tokens -= scored;
    if (scored == 0 && rank == 0 && !stop) made.flags = translation.flags;
    made.probabilities = translation.probabilities;
  }
}

// How far the engine ran past a stop string is a matter of timing, so that does not count.
int64_t Completion::TokensThrough(const Draft& draft, size_t rank, const std::string& text) const {
  if (draft.results.size() != 1) return std::ssize(vocabulary_.EncodeTarget(text));
  std::span<const int32_t> tokens = draft.results[0].at(rank).tokens;
  while (!tokens.empty() &&
         FindStop(vocabulary_.Decode(tokens.first(tokens.size() - 1)), order_.stops))
    tokens = tokens.first(tokens.size() - 1);
  return std::ssize(tokens);
}

}  // namespace pentad::serve
