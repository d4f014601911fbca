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

// Whether there is no edge of a word between the two.
bool AreJoined(char32_t left, char32_t right) {
  return documents::IsOfWord(left) && documents::IsOfWord(right);
}

size_t FindWords(documents::Text text, documents::Text words, size_t from) {
  while ((from = text.find(words, from)) != text.npos &&
         (AreJoined(documents::At(text, from - 1), words.front()) ||
          AreJoined(words.back(), documents::At(text, from + words.size()))))
    ++from;
  return from;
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

void Passage::RequireTerms(const TermFinder& find) {
  for (const Part& part : masked_.parts) {
    std::vector<std::u32string>& terms = terms_.emplace_back();
    std::vector<documents::Glossary::Use>& uses = uses_.emplace_back();
    // Masking lowers a sentence that is in capitals.
    const auto cased = [&](documents::Text text) {
      return part.sentence.is_in_capitals() ? documents::Lowered(text) : std::u32string(text);
    };
    const std::u32string masked = cased(part.sentence.text());
    for (const auto& [begin, end, translation] : find(part.original)) {
      terms.push_back(translation);
      const size_t place = FindWords(masked, cased(part.original.substr(begin, end - begin)),
                                     uses.empty() ? 0 : uses.back().end);
      if (place != masked.npos) uses.push_back({place, place + end - begin, translation});
    }
  }
}

// A search alone writes a term where it costs least, which is often over another word. But a model
// copies a foreign word in its place, so those that `translation` lacks go into the input.
Request Passage::WithTermsTranslated(size_t request, documents::Text translation) const {
  std::u32string sentence = masked_.parts[request].sentence.text();
  for (auto use = uses_[request].rbegin(); use != uses_[request].rend(); ++use) {
    const std::vector same(std::ranges::count(terms_[request], use->translation), use->translation);
    if (HasTerms(translation, same)) continue;
    // Chinese and Japanese have no spaces to keep the words apart.
    std::u32string words = use->translation;
    if (AreJoined(documents::At(sentence, use->begin - 1), documents::At(words, 0)))
      words.insert(0, 1, ' ');
    if (AreJoined(documents::At(words, words.size() - 1), documents::At(sentence, use->end)))
      words += ' ';
    sentence.replace(use->begin, use->end - use->begin, words);
  }
  Passage mixed(*maker_);
  maker_->AddRequest(prompt_ + text::EncodeUtf8(sentence) + after_, 0, mixed);
  Request again = requests[request];
  if (mixed.source_tokens_cut_ == 0) again.inputs = std::move(mixed.requests[0].inputs);
  return again;
}

std::optional<Request> Passage::KeepThoseWithTerms(size_t request,
                                                   std::vector<Hypothesis>& hypotheses) const {
  if (request >= terms_.size() || terms_[request].empty()) return std::nullopt;
  const text::Vocabulary& vocabulary = maker_->vocabulary_;
  const auto text_of = [&](const Hypothesis& one) {
    return text::DecodeUtf8(vocabulary.Decode(one.tokens));
  };
  const std::u32string best = hypotheses.empty() ? U"" : text_of(hypotheses[0]);
  std::erase_if(hypotheses,
                [&](const Hypothesis& one) { return !HasTerms(text_of(one), terms_[request]); });
  if (!hypotheses.empty()) return std::nullopt;
  Request again = WithTermsTranslated(request, best);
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
