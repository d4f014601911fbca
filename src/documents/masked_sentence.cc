#include "documents/masked_sentence.h"

#include <algorithm>
#include <utility>

#include "documents/marks.h"
#include "documents/span_patterns.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

bool IsQuote(char32_t character) { return IsAmong(character, U"\"“”„«»「」"); }
bool IsWordSpan(Span::Kind kind) { return kind <= Span::kNumber; }

// The sentence without the spaces, emoji and tags around its words. A tag stays if its partner
// does.
Sentence BodyOf(Text text, const Sentence& whole) {
  const std::span<const Span> spans = whole.spans;
  size_t first = 0, last = spans.size(), begin = whole.begin, end = whole.end;
  const auto step_in = [&] {
    begin = Skip(text.substr(0, end), spans[first++].end, text::IsSpace);
  };
  const auto step_back = [&] {
    for (end = spans[--last].begin; end > begin && text::IsSpace(text[end - 1]);) --end;
  };
  while (first < last && spans[first].begin == begin && !IsWordSpan(spans[first].kind)) step_in();
  while (first < last && spans[last - 1].end == end && !IsWordSpan(spans[last - 1].kind))
    step_back();
  const auto has_partner_inside = [&, begin, end](const Span& span) {
    return (span.kind == Span::kOpening || span.kind == Span::kClosing) && span.partner >= begin &&
           span.partner < end;
  };
  for (size_t i = first; i-- > 0;) {
    if (has_partner_inside(spans[i])) begin = spans[first = i].begin;
  }
  for (size_t i = last; i < spans.size(); ++i) {
    if (has_partner_inside(spans[i])) end = spans[(last = i + 1) - 1].end;
  }
  return {begin, end, spans.subspan(first, last - first)};
}

std::vector<size_t> PlacesOfQuotes(Text text) {
  std::vector<size_t> places;
  for (size_t place = 0; place < text.size(); ++place) {
    if (IsQuote(text[place])) places.push_back(place);
  }
  return places;
}

// Of those from `least` to `most`, the nearest to `wanted` at which a word starts, or else ends.
size_t NearestEdge(Text text, size_t wanted, size_t least, size_t most, bool of_start) {
  const auto is_edge = [&](size_t place) {
    const char32_t inside = At(text, of_start ? place : place - 1),
                   outside = At(text, of_start ? place - 1 : place);
    const bool is_joint =
        IsAmong(outside, U"'’-.,") && IsOfWord(At(text, of_start ? place - 2 : place + 1));
    return (IsLetter(inside) && IsUnspaced(inside)) ||
           (IsOfWord(inside) && !IsOfWord(outside) && !is_joint);
  };
  wanted = std::clamp(wanted, least, most);
  for (size_t distance = 0; distance <= most - least; ++distance) {
    if (wanted + distance <= most && is_edge(wanted + distance)) return wanted + distance;
    if (wanted >= least + distance && is_edge(wanted - distance)) return wanted - distance;
  }
  return of_start ? least : most;
}

}  // namespace

MaskedSentence::MaskedSentence(Text text, const Sentence& sentence, const Lacks& lacks,
                               Text reserved) {
  const Sentence body = BodyOf(text, sentence);
  Mask(text, body, lacks, reserved);
  const auto codes = std::ranges::count_if(
      holes_, [](const Hole& hole) { return hole.stand_in.starts_with('X'); });
  if (std::ranges::count_if(masked_, IsLetter) == codes) {
    head_ = text.substr(sentence.begin, sentence.end - sentence.begin);
    masked_.clear();
    holes_.clear();
    return;
  }
  head_ = text.substr(sentence.begin, body.begin - sentence.begin);
  tail_ = text.substr(body.end, sentence.end - body.end);
  is_in_capitals_ = IsInCapitals(masked_, codes) && !lacks('e');
  if (is_in_capitals_) LowerCapitals(lacks);
}

void MaskedSentence::Mask(Text text, const Sentence& body, const Lacks& lacks, Text reserved) {
  text = text.substr(0, body.end);
  const std::u32string taken =
      body.spans.empty() ? U"" : Capitals(text.substr(body.begin)) + U' ' + Capitals(reserved);
  const auto copy = [&](size_t begin, size_t end) {
    for (const char32_t character : text.substr(begin, end - begin)) {
      const char32_t plain = PlainFormOf(character);
      masked_ += plain != 0 && lacks(character) ? plain : character;
    }
  };
  size_t resume = body.begin;
  std::optional<size_t> end_of_quote;
  for (const Span& span : body.spans) {
    copy(resume, span.begin);
    const bool closes = end_of_quote == span.begin, opens = !end_of_quote &&
                                                            span.kind == Span::kOpening &&
                                                            span.partner < body.end && !lacks('"');
    if (opens) end_of_quote = span.partner;
    if (closes) end_of_quote.reset();
    AddHole(text.substr(body.begin), {span.begin - body.begin, span.end - body.begin, span.kind},
            opens || closes, !lacks('X'), taken);
    resume = span.end;
  }
  copy(resume, body.end);
}

void MaskedSentence::AddHole(Text text, const Span& span, bool is_quoted, bool has_codes,
                             Text taken) {
  const char32_t before = At(masked_, masked_.size() - 1), after = At(text, span.end);
  Hole hole{.original = std::u32string(text.substr(span.begin, span.end - span.begin)),
            .kind = span.kind,
            .place = masked_.size()};
  if (IsWordSpan(span.kind)) {
    if (const std::optional<Mark> mark = MarkOf(hole.original[0]);
        mark && mark->kind == Span::kNumber)
      hole.stand_in = text::DecodeUtf8(std::to_string(mark->index));
    while (hole.stand_in.empty() || taken.find(hole.stand_in) != Text::npos) {
      // Two digits make a plural in every language, and no year or ordinal.
      hole.stand_in = text::DecodeUtf8(span.kind == Span::kNumber || !has_codes
                                           ? std::to_string(37 + 6 * next_number_++)
                                           : 'X' + std::to_string(next_code_++));
    }
    hole.leans_right = masked_.empty();
    hole.has_space = true;
    if (IsOfWord(before)) masked_ += ' ';
    masked_ += hole.stand_in;
    if (IsOfWord(after)) masked_ += ' ';
  } else {
    hole.leans_right = span.kind == Span::kOpening ||
                       (span.kind == Span::kSilent && IsOfWord(after) && !IsOfWord(before));
    hole.has_space =
        !is_quoted && (hole.leans_right ? after == ' ' : At(text, span.begin - 1) == ' ');
    if (is_quoted) {
      masked_ += hole.stand_in = U"\"";
    } else if (span.kind == Span::kSilent && IsOfWord(before) && IsOfWord(after)) {
      masked_ += ' ';
    } else if (before == ' ' && !IsOfWord(after) && !hole.leans_right) {
      masked_.pop_back();
      hole.place = masked_.size();
    }
  }
  holes_.push_back(std::move(hole));
}

void MaskedSentence::LowerCapitals(const Lacks& lacks) {
  const std::u32string capitals = std::exchange(masked_, Lowered(masked_));
  const size_t first = Skip(masked_, 0, std::not_fn(IsOfWord));
  for (size_t i = 0; i < masked_.size(); ++i) {
    const bool is_pronoun =
        capitals[i] == 'I' && !IsOfWord(At(capitals, i - 1)) && !IsOfWord(At(capitals, i + 1));
    if ((i == first || is_pronoun || IsDigit(At(capitals, i + 1))) && !lacks(capitals[i]))
      masked_[i] = capitals[i];
  }
}

int MaskedSentence::FindCodes(Text translation, Edits& edits) const {
  int misplaced = 0;
  for (size_t index = 0; index < holes_.size(); ++index) {
    const Hole& hole = holes_[index];
    if (!IsWordSpan(hole.kind)) continue;
    int found = 0;
    for (size_t at = 0; (at = translation.find(hole.stand_in, at)) != Text::npos; ++at) {
      const size_t end = at + hole.stand_in.size();
      const char32_t before = At(translation, at - 1);
      if (IsDigit(At(translation, end)) || (IsDigit(hole.stand_in[0]) && IsOfWord(before)))
        continue;
      if (found++ == 0) {
        edits[index] = {at, end, hole.original};
      } else {
        edits.push_back(Edit{at - (before == ' ' ? 1 : 0), end, {}});
      }
    }
    misplaced += found != 1;
  }
  return misplaced;
}

// Quotes all look alike, so they are told apart by their order.
int MaskedSentence::FindQuotes(Text translation, Edits& edits) const {
  const std::vector<size_t> given = PlacesOfQuotes(masked_), made = PlacesOfQuotes(translation);
  const auto is_quote = [](const Hole& hole) { return hole.stand_in == U"\""; };
  const size_t own = std::ranges::count_if(holes_, is_quote);
  if (own == 0) return 0;
  if (made.size() != given.size()) {
    for (size_t i = 0; own == given.size() && i < made.size(); ++i)
      edits.push_back(Edit{made[i], made[i] + 1, {}});
    return static_cast<int>(own / 2);
  }
  for (size_t index = 0; index < holes_.size(); ++index) {
    const Hole& hole = holes_[index];
    if (!is_quote(hole)) continue;
    const size_t place = made[std::ranges::find(given, hole.place) - given.begin()];
    Edit& edit = edits[index].emplace(Edit{place, place + 1, hole.original});
    // French has spaces within its quotes.
    if (translation[place] == U'«' && text::IsSpace(At(translation, edit.end))) ++edit.end;
    if (translation[place] == U'»' && text::IsSpace(At(translation, place - 1))) --edit.begin;
  }
  return 0;
}

// Each goes as far between the quotes around it as it was in the source, so tags keep their order.
void MaskedSentence::PlaceTheRest(Text translation, Edits& edits) const {
  const auto is_anchor = [&](size_t index) {
    return edits[index] && !IsWordSpan(holes_[index].kind);
  };
  size_t source_from = 0, from = 0, least = 0;
  for (size_t index = 0; index < holes_.size(); ++index) {
    const Hole& hole = holes_[index];
    if (is_anchor(index)) {
      source_from = hole.place;
      least = from = edits[index].value_or(Edit()).end;
    }
    if (edits[index]) continue;
    size_t next = index + 1;
    while (next < holes_.size() && !is_anchor(next)) ++next;
    const bool is_last = next == holes_.size();
    const size_t source_to = is_last ? masked_.size() : holes_[next].place,
                 to = std::max(least,
                               is_last ? translation.size() : edits[next].value_or(Edit()).begin);
    const size_t middle = hole.place + (hole.leans_right ? 0 : hole.stand_in.size());
    const size_t wanted =
        from + (to - from) * (std::max(middle, source_from) - source_from) /
                   std::max<size_t>(std::max(source_to, source_from) - source_from, 1);
    least = NearestEdge(translation, wanted, least, to, hole.leans_right);
    Edit& edit = edits[index].emplace(Edit{least, least, hole.original});
    if (hole.has_space && !translation.empty())
      edit.text.insert(hole.leans_right ? edit.text.size() : 0, 1, ' ');
  }
}

MaskedSentence::Restored MaskedSentence::Restore(Text translation) const {
  const std::u32string cased =
      is_in_capitals_ ? Capitals(translation) : std::u32string(translation);
  Edits found(holes_.size());
  Restored restored{.text = head_, .misplaced = FindCodes(cased, found) + FindQuotes(cased, found)};
  PlaceTheRest(cased, found);
  std::vector<Edit> edits;
  for (const std::optional<Edit>& edit : found) edits.push_back(edit.value_or(Edit()));
  std::ranges::stable_sort(edits, {}, &Edit::begin);

  auto in_turn = holes_.begin();
  const auto is_positional = [](const Hole& hole) { return IsPositional(hole.original); };
  size_t copied = 0;
  for (Edit& edit : edits) {
    if (edit.begin > copied) restored.text.append(cased, copied, edit.begin - copied);
    copied = std::max(copied, edit.end);
    const size_t start = Skip(edit.text, 0, text::IsSpace),
                 size = edit.text.find_last_not_of(' ') + 1 - start;
    if (start < edit.text.size() && IsPositional(Text(edit.text).substr(start, size))) {
      in_turn = std::find_if(in_turn, holes_.end(), is_positional);
      edit.text.replace(start, size, in_turn++->original);
    }
    restored.text += edit.text;
  }
  restored.text.append(cased, copied).append(tail_);
  return restored;
}

std::u32string MaskedSentence::RestoreStart(Text start) const {
  return head_ + (is_in_capitals_ ? Capitals(start) : std::u32string(start));
}

MaskedText MaskText(Text text, const Lacks& lacks, Text reserved) {
  // A vocabulary may lack a capital, which does not matter in a sentence that is to be lowered.
  bool was_lenient = false;
  const std::vector<Span> spans = FindSpans(text, [&](char32_t character) {
    if (!lacks(character)) return false;
    const bool has_small_form = IsUpper(character) && !lacks(Lowered({&character, 1})[0]);
    was_lenient |= has_small_form;
    return !has_small_form;
  });
  const std::vector<Span> strict = was_lenient ? FindSpans(text, lacks) : std::vector<Span>();
  MaskedText masked;
  size_t done = 0;
  for (const Sentence& sentence : SplitSentences(text, spans)) {
    MaskedSentence one(text, sentence, lacks, reserved);
    if (was_lenient && !one.is_in_capitals()) {
      const auto first = std::ranges::lower_bound(strict, sentence.begin, {}, &Span::begin);
      const auto last =
          std::max(first, std::ranges::upper_bound(strict, sentence.end, {}, &Span::end));
      // Where a strict span runs over an end of the sentence, the lenient ones have to do.
      const bool is_within = (first == strict.begin() || first[-1].end <= sentence.begin) &&
                             (last == strict.end() || last->begin >= sentence.end);
      if (is_within)
        one = MaskedSentence(text, {sentence.begin, sentence.end, {first, last}}, lacks, reserved);
    }
    if (one.text().empty()) continue;
    masked.parts.push_back(
        {std::u32string(text.substr(done, sentence.begin - done)), std::move(one),
         std::u32string(text.substr(sentence.begin, sentence.end - sentence.begin))});
    done = sentence.end;
  }
  masked.end = text.substr(done);
  return masked;
}

}  // namespace pentad::documents
