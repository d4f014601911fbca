#include "documents/glossary.h"

#include <algorithm>
#include <utility>

#include "documents/sentences.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

// A word, or one other character.
size_t EndOfUnit(Text text, size_t place) {
  return std::max(Skip(text, place, IsOfWord), place + 1);
}

std::u32string Folded(Text text) {
  std::u32string folded = Lowered(text);
  for (char32_t& character : folded)
    character = character == U'’' ? U'\'' : character == U'\u00a0' ? U' ' : character;
  return folded;
}

}  // namespace

bool Glossary::Add(std::string_view term, std::string_view translation) {
  const Term added{text::DecodeUtf8(term), text::DecodeUtf8(translation)};
  const std::u32string folded = Folded(added.spelling);
  for (size_t end = 0; end < folded.size();)
    phrases_[folded.substr(0, end = EndOfUnit(folded, end))];
  std::vector<Term>& terms = phrases_[folded];
  const auto same = std::ranges::find(terms, added.spelling, &Term::spelling);
  if (same != terms.end()) return same->translation == added.translation;
  terms.push_back(added);
  return true;
}

std::vector<Glossary::Use> Glossary::UsesIn(Text text) const {
  const std::u32string folded = Folded(text);
  const std::vector<Span> spans = FindSpans(text, [](char32_t) { return false; });
  const std::vector<Sentence> sentences = SplitSentences(text, spans);
  std::vector<Use> uses;
  auto span = spans.begin();
  for (size_t place = 0, end = 0, end_of_last_word = 0; place < text.size(); place = end) {
    while (span != spans.end() && span->end <= place) ++span;
    const size_t limit = span != spans.end() ? span->begin : text.size();
    end = limit <= place ? span->end : std::min(EndOfUnit(text, place), limit);
    const Term* found = nullptr;
    for (size_t reach = place; reach < limit && (reach = EndOfUnit(text, reach)) <= limit;) {
      const auto phrase = phrases_.find(folded.substr(place, reach - place));
      if (phrase == phrases_.end()) break;
      const std::vector<Term>& terms = phrase->second;
      auto term = std::ranges::find(terms, text.substr(place, reach - place), &Term::spelling);
      if (term == terms.end())
        term = std::ranges::find_if(
            terms, [](const Term& one) { return std::ranges::none_of(one.spelling, IsUpper); });
      if (term == terms.end()) continue;
      found = &*term;
      end = reach;
    }
    const bool is_word = limit <= place ? span->kind <= Span::kNumber
                                        : IsOfWord(text[place]) || IsLetter(text[place]);
    const size_t words_before = std::exchange(end_of_last_word, is_word ? end : end_of_last_word);
    if (found == nullptr) continue;
    std::u32string translation = found->translation;
    // Tags and quotes may come before a sentence's first word.
    const auto next = std::ranges::lower_bound(sentences, words_before, {}, &Sentence::begin);
    const bool starts_sentence = next != sentences.end() && next->begin <= place;
    if (starts_sentence && IsUpper(text[place]) && IsLower(found->spelling[0]) &&
        std::ranges::none_of(translation, IsUpper))
      translation[0] = Capitals(translation.substr(0, 1))[0];
    uses.push_back({place, end, std::move(translation)});
  }
  return uses;
}

}  // namespace pentad::documents
