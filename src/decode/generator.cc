#include "decode/generator.h"

#include "base/error.h"
#include "text/vocabulary.h"

namespace pentad::decode {

struct Generator::Active {
  size_t request;
  int64_t slot;
  int64_t source_length;
  int32_t first_token;
  std::unique_ptr<Search> search;
  // For each live hypothesis, the cache entries of the tokens that the decoder has been given.
  std::vector<std::vector<int32_t>> histories;
};

Generator::Generator(const models::Model& model, Backend& backend, const GeneratorOptions& options)
    : options_(options),
      shape_{options.batch_size, options.search.beam, options.limits.source, options.limits.target,
             !model.has_encoder()},
      decoder_(model, backend, shape_, options.search.CandidatesNeeded()) {}

std::vector<std::vector<Hypothesis>> Generator::Generate(std::span<const Request> requests) {
  std::vector<std::vector<Hypothesis>> results(requests.size());
  std::vector<Active> active;
  for (size_t next = 0; next < requests.size() || !active.empty();) {
    // Waiting until a quarter of the slots are free gives the encoder a batch worth running.
    if (next < requests.size() && 4 * std::ssize(active) <= 3 * shape_.slots) {
      Admit(requests, next, active);
    }
    Step(active);
    for (const Active& input : active) {
      if (input.search->done()) results[input.request] = input.search->results();
    }
    std::erase_if(active, [](const Active& input) { return input.search->done(); });
  }
  return results;
}

void Generator::Admit(std::span<const Request> requests, size_t& next,
                      std::vector<Active>& active) {
  std::vector<bool> taken(shape_.slots);
  for (const Active& input : active) taken[input.slot] = true;
  std::vector<CachedDecoder::Source> sources;
  for (int64_t slot = 0; slot < shape_.slots && next < requests.size(); ++slot) {
    if (taken[slot]) continue;
    const Request& request = requests[next];
    const int64_t length = std::ssize(request.inputs);
    if ((length < 1 && !shape_.joined) || length > shape_.source_length ||
        request.max_length > shape_.target_length) {
      throw Error("request {} has {} tokens and may make {}, but the limits are {} and {}",
                  next + 1, length, request.max_length, shape_.source_length, shape_.target_length);
    }
    Active& input =
        active.emplace_back(Active{next++,
                                   slot,
                                   length,
                                   text::kPadId,
                                   MakeSearch(options_.search, request.max_length, request.id),
                                   {{}}});
    sources.push_back({slot, request.inputs});
    if (!shape_.joined) continue;
    // The decoder reads the inputs shifted right. The last of them is encoded with the rest, which
    // may need to see it, and is then given again as the first step.
    sources.back().tokens.insert(sources.back().tokens.begin(), text::kPadId);
    input.first_token = sources.back().tokens.back();
    for (int64_t position = 0; position < length; ++position) {
      input.histories[0].push_back(shape_.SourceEntry(slot, position));
    }
  }
  decoder_.Encode(sources);
}

void Generator::Step(std::vector<Active>& active) {
  std::vector<CachedDecoder::Row> rows;
  for (Active& input : active) {
    for (int64_t rank = 0; rank < std::ssize(input.histories); ++rank) {
      const std::vector<int32_t>& tokens = input.search->live()[rank].tokens;
      std::vector<int32_t>& history = input.histories[rank];
      history.push_back(shape_.TargetEntry(input.slot, rank, std::ssize(tokens)));
      rows.push_back({input.slot, input.source_length,
                      tokens.empty() ? input.first_token : tokens.back(), history});
    }
  }
  const Candidates candidates = decoder_.Step(rows);
  size_t offset = 0;
  for (Active& input : active) {
    const size_t count = input.histories.size();
    std::vector<std::vector<int32_t>> histories;
    for (const int64_t parent : input.search->Advance(candidates.Rows(offset, count))) {
      histories.push_back(input.histories[parent]);
    }
    input.histories = std::move(histories);
    offset += count;
  }
}

}  // namespace pentad::decode
