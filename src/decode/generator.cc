#include "decode/generator.h"

#include <algorithm>
#include <new>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"
#include "decode/term_search.h"

namespace pentad::decode {
namespace {

// Any failure but a lack of memory goes on as it is.
[[noreturn]] void RethrowNamingTheBatch(int64_t inputs, int64_t beam) {
  const auto named = [&] {
    return OutOfMemoryError(
        "out of memory while decoding a batch of {} with a beam of {}. Lower --batch-size or "
        "--beam.",
        inputs, beam);
  };
  try {
    throw;
  } catch (const OutOfMemoryError&) {
    throw named();
  } catch (const std::bad_alloc&) {
    throw named();
  }
}

// A beam's hypotheses change places too often to guess at, and a compiler's rows may depend on the
// shape of their batch.
std::optional<Drafter> DrafterFor(const models::Model& model, const Backend& backend,
                                  const GeneratorOptions& options) {
  const bool has_only_beams = options.search.beam > 1 && !options.widest_beam;
  if (!options.drafts || has_only_beams || backend.compiles_slowly()) return std::nullopt;
  return Drafter(model, backend);
}

// A device that works on its own should not wait for the host at every token. Four steps save three
// waits in four, and an input that ends wastes a step and a half. Nobody can guess a sample.
int64_t ChainLength(const Backend& backend, const SearchOptions& search) {
  constexpr int64_t kSteps = 4;
  const bool is_ranked =
      search.method != SearchOptions::Method::kSample && search.CandidatesToSteer() > 0;
  return backend.compiles_slowly() && is_ranked ? kSteps : 1;
}

}  // namespace

Generator::Generator(const models::Model& model, Backend& backend,
                     const GeneratorOptions& options) try
    : options_(options),
      drafter_(DrafterFor(model, backend, options)),
      shape_{.slots = options.batch_size,
             .beam = std::max(options.search.beam, options.widest_beam.value_or(1)),
             .source_length = options.limits.source,
             .target_length = options.limits.target,
             .joined = !model.has_encoder(),
             .least_rows = drafter_ ? Drafter::kMostRows : 1,
             .spare_steps = ChainLength(backend, options.search) - 1},
      decoder_(model, backend, shape_, options.search.CandidatesToSteer(),
               options.search.ExcludedTokens()) {
} catch (...) {
  RethrowNamingTheBatch(options.batch_size, options.search.beam);
}

std::vector<std::vector<Hypothesis>> Generator::Generate(std::span<const Request> requests) {
  if (!idle()) throw Error("Generate was called while other requests were under way");
  for (const Request& request : requests) RequireWithinLimits(request);
  // The longest go first, so that the batch stays full until nearly the end.
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return requests[a].inputs.size() > requests[b].inputs.size();
  });
  const Ticket first = next_ticket_;
  for (const size_t index : order) Add(requests[index]);

  std::vector<std::vector<Hypothesis>> results(requests.size());
  try {
    while (!idle()) {
      for (Finished& done : Step())
        results[order[done.ticket - first]] = std::move(done.hypotheses);
    }
  } catch (...) {
    waiting_.clear();
    throw;
  }
  return results;
}

Generator::Ticket Generator::Add(Request request) {
  RequireWithinLimits(request);
  waiting_.push_back({next_ticket_, std::move(request)});
  return next_ticket_++;
}

template <typename Condition>
void Generator::DropActiveIf(const Condition& condition) {
  for (const Active& input : active_) {
    if (!condition(input)) continue;
    active_tokens_ -= input.tokens;
    source_entries_.Release(input.source_entries);
    for (const std::vector<int32_t>& history : input.histories) target_entries_.Release(history);
  }
  std::erase_if(active_, condition);
}

std::vector<Generator::Finished> Generator::Step() {
  if (idle()) return {};
  try {
    if (options_.before_each_step) options_.before_each_step();
    // Waiting until a quarter of the slots are free gives the encoder a batch worth running.
    const int64_t free_slots = shape_.slots - std::ssize(active_);
    if (HasRoomForNext() &&
        (4 * free_slots >= shape_.slots || free_slots >= std::ssize(waiting_))) {
      Admit();
    }
    Advance();
  } catch (...) {
    const int64_t inputs = std::ssize(active_);
    active_.clear();
    active_tokens_ = 0;
    // Numbering starts again, so that the next inputs need no more room than they use.
    source_entries_ = target_entries_ = {};
    RethrowNamingTheBatch(inputs, shape_.beam);
  }
  std::vector<Finished> finished;
  for (const Active& input : active_) {
    if (!input.search->done()) continue;
    finished.push_back({input.ticket, input.search->results()});
    for (Hypothesis& one : finished.back().hypotheses) {
      if (input.odds) one.odds = input.odds->OddsOf(one);
      one.ended &= !input.steerer.WasCut(one);
    }
  }
  DropActiveIf([](const Active& input) { return input.search->done(); });
  return finished;
}

std::vector<int32_t> Generator::TokensSoFar(Ticket ticket) const {
  const auto input = std::ranges::find(active_, ticket, &Active::ticket);
  if (input == active_.end()) return {};
  std::vector<int32_t> common = input->search->live().front().tokens;
  for (const auto* hypotheses : {&input->search->live(), &input->search->results()}) {
    for (const Hypothesis& other : *hypotheses) {
      common.erase(std::ranges::mismatch(common, other.tokens).in1, common.end());
    }
  }
  return common;
}

void Generator::Cancel(Ticket ticket) {
  std::erase_if(waiting_, [ticket](const Waiting& input) { return input.ticket == ticket; });
  DropActiveIf([ticket](const Active& input) { return input.ticket == ticket; });
}

void Generator::RequireWithinLimits(const Request& request) const {
  const SearchOptions& search = request.search ? *request.search : options_.search;
  if (search.beam > shape_.beam)
    throw Error("a request has a beam of {}, but there is room for {}", search.beam, shape_.beam);
  if (!request.terms.empty() &&
      (search.beam < 2 || search.method == SearchOptions::Method::kSample))
    throw Error("a request with terms needs a beam of at least 2");
  const int64_t length = std::ssize(request.inputs);
  if ((length < 1 && !shape_.joined) || length > shape_.source_length || request.max_length < 1 ||
      request.max_length > shape_.target_length) {
    throw Error("a request has {} tokens and may make {}, but the limits are {} and {}", length,
                request.max_length, shape_.source_length, shape_.target_length);
  }
}

// Long inputs come fewer at a time, so that the caches need little more memory than usual.
bool Generator::HasRoomForNext() const {
  if (waiting_.empty() || std::ssize(active_) == shape_.slots) return false;
  return active_.empty() || active_tokens_ + std::ssize(waiting_.front().request.inputs) <=
                                2 * shape_.slots * kUsualLength;
}

void Generator::Admit() {
  std::vector<CachedDecoder::Source> sources;
  for (; HasRoomForNext(); waiting_.pop_front()) {
    Request& request = waiting_.front().request;
    std::vector<int32_t> entries(request.inputs.size());
    for (int32_t& entry : entries)
      entry = (shape_.joined ? target_entries_ : source_entries_).Take();
    const SearchOptions& search = request.search ? *request.search : options_.search;
    request.start.insert(request.start.end(), request.prefix.begin(), request.prefix.end());
    Active& input = active_.emplace_back(Active{
        .ticket = waiting_.front().ticket,
        .first_token = request.decoder_start.value_or(options_.special.decoder_start),
        .adapter = request.adapter,
        .tokens = std::ssize(entries),
        .max_length = request.max_length,
        .samples = search.method == SearchOptions::Method::kSample,
        .has_beam = search.beam > 1,
        .has_enough_candidates = search.CanUseCandidatesOf(options_.search),
        .inputs = request.inputs,
        .search = request.terms.empty()
                      ? MakeSearch(search, request.max_length, request.id, options_.special,
                                   std::ssize(request.prefix))
                      : std::make_unique<TermSearch>(search, request.max_length, options_.special,
                                                     std::move(request.terms)),
        .steerer = Steerer(search, options_.special, request.start, request.max_length),
        .source_entries = {},
        .histories = {{}}});
    if (request.alternatives) input.odds.emplace(*request.alternatives, options_.special.end);
    active_tokens_ += input.tokens;
    (shape_.joined ? input.histories[0] : input.source_entries) = entries;
    if (shape_.joined) {
      // The decoder reads the inputs shifted right. The last of them is encoded with the rest,
      // which may need to see it, and is then given again as the first step.
      request.inputs.insert(request.inputs.begin(), options_.special.decoder_start);
      input.first_token = request.inputs.back();
    }
    sources.push_back({std::move(request.inputs), std::move(entries), request.adapter});
  }
  decoder_.Encode(sources);
}

void Generator::Advance() {
  draft_room_ = drafter_ && std::ranges::none_of(active_, &Active::has_beam)
                    ? drafter_->StartStep(std::ssize(active_))
                    : 0;
  std::vector<Active*> ranked, whole;
  for (Active& input : active_) {
    for (std::vector<int32_t>& history : input.histories) history.push_back(target_entries_.Take());
    if (draft_room_ > 0) Draft(input, draft_room_);
    (input.needs_all_ids() ? whole : ranked).push_back(&input);
  }
  // If any needs every token, one pass over the weights serves all. But where the model leaves
  // tokens out, doing that afterwards would round the others' scores differently.
  if (whole.empty() && shape_.spare_steps > 0) {
    ranked = AdvanceInChain();
  } else if (!ranked.empty() && (whole.empty() || !options_.search.ExcludedTokens().empty())) {
    ranked = Advance(ranked, CachedDecoder::Result::kUsual);
  }
  whole.insert(whole.end(), ranked.begin(), ranked.end());
  if (!whole.empty()) Advance(whole, CachedDecoder::Result::kAllTokens);
}

void Generator::ResizeHistory(Active& input, size_t size) {
  std::vector<int32_t>& history = input.histories[0];
  while (history.size() < size) history.push_back(target_entries_.Take());
  target_entries_.Release(std::span(history).subspan(size));
  history.resize(size);
}

void Generator::Draft(Active& input, int64_t most) {
  const std::vector<int32_t>& written = input.search->live()[0].tokens;
  const size_t entries = input.histories[0].size();
  const Drafter::Approximate approximate = [&](const std::vector<int32_t>& output) {
    ResizeHistory(input, entries + output.size() - written.size());
    const Candidates given = decoder_.Step({{input.RowAfter(output, input.histories[0])}},
                                           CachedDecoder::Result::kApproximate);
    return input.steerer.CanSteer(given, {{output}})
               ? input.steerer.Steer(given, {{output}}, steered_)
               : Candidates{};
  };
  input.draft = drafter_.value().Draft(
      input.inputs, written, std::min(most, input.max_length - 1 - std::ssize(written)),
      options_.special.end, input.samples || input.needs_all_ids() ? nullptr : approximate);
  ResizeHistory(input, entries + input.draft.size());
}

std::vector<Generator::Active*> Generator::Advance(const std::vector<Active*>& inputs,
                                                   CachedDecoder::Result result) {
  std::vector<CachedDecoder::Row> rows;
  for (const Active* input : inputs) {
    for (size_t rank = 0; rank < input->histories.size(); ++rank) {
      const std::span<const int32_t> history = input->histories[rank];
      size_t size = history.size() - input->draft.size();
      rows.push_back(input->RowAfter(input->search->live()[rank].tokens, history.first(size)));
      for (const int32_t token : input->draft)
        rows.push_back({input->source_entries, token, history.first(++size), input->adapter});
    }
  }
  const Candidates candidates = decoder_.Step(rows, result);
  std::vector<Active*> left;
  size_t offset = 0;
  for (Active* const input : inputs) {
    const size_t count = input->histories.size() + input->draft.size();
    if (!TakeRows(*input, candidates.Rows(offset, count))) left.push_back(input);
    offset += count;
  }
  return left;
}

bool Generator::TakeRows(Active& input, const Candidates& rows) {
  const std::vector<int32_t> draft = std::exchange(input.draft, {});
  const std::vector<Hypothesis>& live = input.search->live();
  std::optional<std::vector<int64_t>> parents;
  size_t right = 0;
  for (;; ++right) {
    const Candidates own = rows.Rows(right, live.size());
    parents.reset();
    if (!input.steerer.CanSteer(own, live)) break;
    if (input.odds) input.odds->Before(*input.search, own);
    parents = input.search->Advance(input.steerer.Steer(own, live, steered_));
    if (input.odds) input.odds->After(*input.search, own);
    if (live.empty()) break;
    if (drafter_ && draft_room_ > 0) drafter_->Learn(input.inputs, live[0].tokens);
    if (right == draft.size() || live[0].tokens.back() != draft[right]) break;
  }
  ResizeHistory(input, input.histories[0].size() - draft.size() + right);
  if (!parents) return false;
  std::vector<std::vector<int32_t>> histories;
  for (const int64_t parent : *parents)
    target_entries_.Share(histories.emplace_back(input.histories[parent]));
  for (const std::vector<int32_t>& history : input.histories) target_entries_.Release(history);
  input.histories = std::move(histories);
  return true;
}

}  // namespace pentad::decode
