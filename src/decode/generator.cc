#include "decode/generator.h"

#include <algorithm>
#include <new>
#include <numeric>

#include "base/error.h"
#include "base/memory.h"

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

}  // namespace

Generator::Generator(const models::Model& model, Backend& backend,
                     const GeneratorOptions& options) try
    : options_(options),
      shape_{options.batch_size, options.search.beam, options.limits.source, options.limits.target,
             !model.has_encoder()},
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
    for (Hypothesis& one : finished.back().hypotheses) one.ended &= !input.steerer.WasCut(one);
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
  if (request.search && !request.search->SharesBatchWith(options_.search))
    throw Error("a request's search needs another generator");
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
    Active& input = active_.emplace_back(
        Active{.ticket = waiting_.front().ticket,
               .first_token = request.decoder_start.value_or(options_.special.decoder_start),
               .adapter = request.adapter,
               .tokens = std::ssize(entries),
               .search = MakeSearch(search, request.max_length, request.id, options_.special,
                                    std::ssize(request.prefix)),
               .steerer = Steerer(search, options_.special, request.start, request.max_length),
               .source_entries = {},
               .histories = {{}}});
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
  std::vector<Active*> inputs;
  for (Active& input : active_) {
    for (std::vector<int32_t>& history : input.histories) history.push_back(target_entries_.Take());
    inputs.push_back(&input);
  }
  inputs = Advance(inputs, false);
  if (!inputs.empty()) Advance(inputs, true);
}

std::vector<Generator::Active*> Generator::Advance(const std::vector<Active*>& inputs,
                                                   bool with_all_tokens) {
  std::vector<CachedDecoder::Row> rows;
  for (const Active* input : inputs) {
    for (size_t rank = 0; rank < input->histories.size(); ++rank) {
      const std::vector<int32_t>& tokens = input->search->live()[rank].tokens;
      rows.push_back({input->source_entries, tokens.empty() ? input->first_token : tokens.back(),
                      input->histories[rank], input->adapter});
    }
  }
  const Candidates candidates = decoder_.Step(rows, with_all_tokens);
  std::vector<Active*> left;
  size_t offset = 0;
  for (Active* const input : inputs) {
    const Candidates own = candidates.Rows(offset, input->histories.size());
    offset += input->histories.size();
    if (!input->steerer.CanSteer(own, input->search->live())) {
      left.push_back(input);
      continue;
    }
    std::vector<std::vector<int32_t>> histories;
    for (const int64_t parent :
         input->search->Advance(input->steerer.Steer(own, input->search->live(), steered_)))
      target_entries_.Share(histories.emplace_back(input->histories[parent]));
    for (const std::vector<int32_t>& history : input->histories) target_entries_.Release(history);
    input->histories = std::move(histories);
  }
  return left;
}

}  // namespace pentad::decode
