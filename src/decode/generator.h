#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include <functional>
#include <optional>
#include "data/example.h"
#include "decode/cached_decoder.h"
#include "decode/drafter.h"
#include "decode/entry_pool.h"
#include "decode/odds_recorder.h"
#include "decode/steering.h"
#include "decode/text_options.h"

namespace pentad::decode {

struct GeneratorOptions {
  SearchOptions search = {};
  // Inputs decoded at once. It changes the speed and never the outputs.
  int64_t batch_size = 64;
  data::LengthLimits limits = {};
  // It may throw, to abandon the requests under way.
  std::function<void()> before_each_step = {};
  // The vocabulary's. A PassageMaker sets them.
  text::SpecialIds special = {};
  // For a PassageMaker. A generator knows only tokens.
  TextOptions text = {};
  // See Drafter. It changes the speed and never the outputs.
  bool drafts = true;
  // If requests bring searches of their own, the widest beam among them.
  std::optional<int64_t> widest_beam = {};
};

struct Request {
  std::vector<int32_t> inputs;  // With the end token, and within the source limit.
  int64_t max_length;           // Within the target limit.
  int64_t id = 0;               // Inputs with different ids are sampled independently.
  int32_t adapter = 0;          // From 1, for a model with adapters to choose among.
  // In place of the generator's own.
  std::optional<SearchOptions> search = {};
  // Every output starts with these two. The first is the model's own, such as the code of a
  // language, and counts in the length penalty as it does in transformers.
  std::vector<int32_t> start = {}, prefix = {};
  // In place of the generator's own. mBART-25 is told its language so.
  std::optional<int32_t> decoder_start = {};
  // As TermSearch's.
  std::vector<TokenLists> terms = {};
  // If it is set, results have odds, each with so many of the likeliest tokens.
  std::optional<int64_t> alternatives = {};
};

// Turns token sequences into token sequences. As soon as some inputs finish, waiting ones join. It
// is for one thread at a time.
class Generator {
 public:
  // Names a request from Add until it finishes or is cancelled. Tickets count up by one.
  using Ticket = int64_t;
  struct Finished {
    Ticket ticket;
    std::vector<Hypothesis> hypotheses;  // Up to `beam`, best first.
  };

  Generator(const models::Model& model, Backend& backend, const GeneratorOptions& options);

  const GeneratorOptions& options() const { return options_; }

  // For each request, up to `beam` outputs, best first. It must be idle.
  std::vector<std::vector<Hypothesis>> Generate(std::span<const Request> requests);

  // Requests start in the order they were added.
  Ticket Add(Request request);
  bool idle() const { return waiting_.empty() && active_.empty(); }
  // Starts waiting requests if there is room, and gives each started one at least a token. If it
  // throws, the started requests are dropped.
  std::vector<Finished> Step();
  // The tokens that all of a request's outputs will begin with, however its search goes on.
  std::vector<int32_t> TokensSoFar(Ticket ticket) const;
  // Does nothing if the request is over.
  void Cancel(Ticket ticket);

 private:
  struct Waiting {
    Ticket ticket;
    Request request;
  };
  struct Active {
    Ticket ticket;
    int32_t first_token, adapter;
    int64_t tokens, max_length;  // Of the input, and of an output.
    bool samples, has_beam, has_enough_candidates;
    std::vector<int32_t> inputs;
    std::unique_ptr<Search> search;
    Steerer steerer;
    std::vector<int32_t> source_entries;
    // For each live hypothesis, the cache entries of the tokens that the decoder has been given.
    std::vector<std::vector<int32_t>> histories;
    // During a step. The history then has an entry for each of these too.
    std::vector<int32_t> draft = {};
    std::optional<OddsRecorder> odds = {};

    bool needs_all_ids() const { return !has_enough_candidates || odds || search->needs_all_ids(); }
    CachedDecoder::Row RowAfter(const std::vector<int32_t>& output,
                                std::span<const int32_t> history) const {
      return {source_entries, output.empty() ? first_token : output.back(), history, adapter};
    }
  };

  void RequireWithinLimits(const Request& request) const;
  bool HasRoomForNext() const;
  void Admit();
  void Advance();
  void Draft(Active& input, int64_t most);
  // Returns those that must see every token.
  std::vector<Active*> Advance(const std::vector<Active*>& inputs, CachedDecoder::Result result);
  // As that, for all the inputs, and for as many tokens as the device guesses their searches'
  // choices.
  std::vector<Active*> AdvanceInChain();
  // Gives the search the input's rows. False if it needs every token for the next one.
  bool TakeRows(Active& input, const Candidates& rows);
  void ResizeHistory(Active& input, size_t size);
  template <typename Condition>
  void DropActiveIf(const Condition& condition);

  GeneratorOptions options_;
  std::optional<Drafter> drafter_;
  CacheShape shape_;
  CachedDecoder decoder_;
  EntryPool source_entries_, target_entries_;
  std::deque<Waiting> waiting_;
  std::vector<Active> active_;
  int64_t active_tokens_ = 0, draft_room_ = 0;
  Steerer::Room steered_;
  Ticket next_ticket_ = 0;
};

}  // namespace pentad::decode
