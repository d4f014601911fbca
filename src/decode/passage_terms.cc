#include <algorithm>

#include "decode/passage.h"
#include "text/unicode.h"

namespace pentad::decode {
namespace {

// After a quote or a hyphen, a word has other subwords than after a space.
TokenLists WaysToWrite(const std::string& term, const text::Vocabulary& vocabulary) {
  TokenLists ways = {vocabulary.EncodeTarget(term)};
  const std::vector<int32_t> hyphen = vocabulary.EncodeTarget("a-"),
                             joined = vocabulary.EncodeTarget("a-" + term);
  if (const auto [end, rest] = std::ranges::mismatch(hyphen, joined);
      end == hyphen.end() && rest != joined.end())
    ways.emplace_back(rest, joined.end());
  return ways;
}

}  // namespace

int64_t BeamForTerms(int64_t beam) { return beam + (beam + 1) / 2; }

bool HasTerms(documents::Text text, std::span<const std::u32string> terms) {
  const std::u32string lowered = documents::Lowered(text);
  return std::ranges::all_of(terms, [&](const std::u32string& term) {
    const std::u32string wanted = documents::Lowered(term);
    int64_t found = 0;
    for (size_t place = 0; (place = lowered.find(wanted, place)) < text.size(); ++place)
      found += text.substr(place + 1).starts_with(documents::Text(term).substr(1)) ? 1 : 0;
    return found >= std::ranges::count(terms, term);
  });
}

void Passage::RequireTerms(
    const std::function<std::vector<std::u32string>(documents::Text sentence)>& terms_for) {
  for (const Part& part : masked_.parts) terms_.push_back(terms_for(part.original));
}

std::optional<Request> Passage::KeepThoseWithTerms(size_t request,
                                                   std::vector<Hypothesis>& hypotheses) const {
  if (request >= terms_.size() || terms_[request].empty()) return std::nullopt;
  const text::Vocabulary& vocabulary = maker_->vocabulary_;
  std::erase_if(hypotheses, [&](const Hypothesis& one) {
    return !HasTerms(text::DecodeUtf8(vocabulary.Decode(one.tokens)), terms_[request]);
  });
  if (!hypotheses.empty()) return std::nullopt;
  Request again = requests[request];
  SearchOptions& search = again.search.emplace(maker_->options_.search);
  search.beam = BeamForTerms(search.beam);
  for (const std::u32string& term : terms_[request]) {
    TokenLists ways = WaysToWrite(text::EncodeUtf8(term), vocabulary);
    if (ways[0].empty()) continue;
    again.max_length =
        std::min(again.max_length + std::ssize(ways[0]), maker_->options_.limits.target);
    again.terms.push_back(std::move(ways));
  }
  return again;
}

}  // namespace pentad::decode
