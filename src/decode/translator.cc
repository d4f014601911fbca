#include "decode/translator.h"

#include <algorithm>
#include "runtime/fingerprint.h"
#include "runtime/sharing_out.h"

namespace pentad::decode {
namespace {

// For each hypothesis: its score, whether it ended, its length and its tokens.
Findings FindingsOf(const std::vector<Hypothesis>& hypotheses) {
  Findings numbers;
  for (const auto& [tokens, score, ended, odds] : hypotheses) {
    numbers.insert(numbers.end(), {score, ended ? 1.0 : 0.0, static_cast<double>(tokens.size())});
    numbers.insert(numbers.end(), tokens.begin(), tokens.end());
  }
  return numbers;
}

std::vector<Hypothesis> HypothesesIn(const Findings& numbers) {
  std::vector<Hypothesis> hypotheses;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto end = next + 3 + static_cast<int64_t>(next[2]);
    hypotheses.push_back({.tokens = {next + 3, end}, .score = next[0], .ended = next[1] != 0});
    next = end;
  }
  return hypotheses;
}

}  // namespace

Translator::Translator(const models::Model& model, const text::Vocabulary& vocabulary,
                       Backend& backend, const GeneratorOptions& options)
    : passages_(vocabulary, options), backend_(backend) {
  for (Backend* replica : backend.Replicas())
    generators_.push_back(std::make_unique<Generator>(model, *replica, passages_.options()));
}

std::vector<Translation> Translator::Translate(std::span<const std::string> sources,
                                               int64_t first_id) {
  std::vector<Passage> passages;
  for (const std::string& source : sources) passages.push_back(passages_.Make(source, first_id++));
  return Translate(passages);
}

std::vector<Translation> Translator::Generate(std::span<const Request> requests) {
  std::vector<Passage> passages;
  for (const Request& request : requests) passages.push_back(passages_.Make(request));
  return Translate(passages);
}

std::vector<std::vector<Hypothesis>> Translator::Decode(std::span<const Request> requests) {
  Fingerprint fingerprint(backend_.processes());
  for (const Request& request : requests) fingerprint.Add(request.inputs);
  fingerprint.RequireSame("the inputs to decode");
  const auto generate = [&](Backend&, int replica, const std::vector<int64_t>& items) {
    std::vector<Request> share;
    for (const int64_t item : items) share.push_back(requests[item]);
    std::vector<Findings> found;
    for (const auto& hypotheses : generators_[replica]->Generate(share))
      found.push_back(FindingsOf(hypotheses));
    return found;
  };
  std::vector<std::vector<Hypothesis>> results;
  for (const Findings& found : ShareOut(backend_, std::ssize(requests), generate))
    results.push_back(HypothesesIn(found));
  return results;
}

std::vector<Translation> Translator::Translate(std::span<const Passage> passages) {
  std::vector<Request> requests;
  for (const Passage& passage : passages)
    requests.insert(requests.end(), passage.requests.begin(), passage.requests.end());
  std::vector<std::vector<Hypothesis>> results = Decode(requests);

  requests.clear();
  std::vector<size_t> places;
  size_t place = 0;
  for (const Passage& passage : passages) {
    for (size_t index = 0; index < passage.requests.size(); ++index, ++place) {
      std::optional<Request> again = passage.KeepThoseWithTerms(index, results[place]);
      if (!again) continue;
      requests.push_back(std::move(*again));
      places.push_back(place);
    }
  }
  if (!requests.empty()) {
    for (size_t i = 0; std::vector<Hypothesis> & result : Decode(requests))
      results[places[i++]] = std::move(result);
  }

  std::vector<Translation> translations;
  place = 0;
  for (const Passage& passage : passages) {
    translations.push_back(
        passage.Join(std::span(results).subspan(place, passage.requests.size())));
    // The words around such a term may not agree with it.
    const auto forced = std::ranges::lower_bound(places, place);
    if (forced != places.end() && *forced < place + passage.requests.size())
      translations.back().flags.emplace_back("forced-term");
    place += passage.requests.size();
  }
  return translations;
}

}  // namespace pentad::decode
