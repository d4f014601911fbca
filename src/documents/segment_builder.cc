#include <algorithm>
#include <stdexcept>
#include <utility>

#include "documents/segment.h"
#include "text/unicode.h"

namespace pentad::documents {

void SegmentBuilder::Append(char32_t character) {
  std::u32string& text = segment_.text;
  // Chinese goes on in the next line with no space.
  if (std::exchange(wrap_needs_space_, false) &&
      !(IsUnspaced(character) && IsUnspaced(At(text, text.size() - 1))))
    text += ' ';
  if (text.size() >= kLongestSegment)
    throw std::length_error("this text is longer than the limit of 1,048,576 characters");
  text += character;
}

void SegmentBuilder::AddText(std::string_view text) {
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = text::TakeCharacter(text);
    IsMark(character)
        ? Add(Span::kWord, {.bytes = std::string(before.substr(0, before.size() - text.size()))})
        : Append(character);
  }
}

void SegmentBuilder::AddLines(std::string_view text) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    const size_t gap = text.substr(0, end).find_last_not_of(" \t\r") + 1;
    const size_t next = std::min(text.find_first_not_of(" \t", end + 1), text.size());
    AddText(text.substr(0, gap));
    const char32_t last = At(segment_.text, segment_.text.size() - 1);
    std::string_view rest = text.substr(next);
    const std::string_view space = text.substr(gap, next - gap);
    if (gap > 0 && (IsLetter(last) || last == ',') && !rest.empty() &&
        IsLower(text::TakeCharacter(rest))) {
      const std::u32string characters = text::DecodeUtf8(space);
      std::string bytes;
      for (size_t i = 0; i < characters.size(); ++i) segment_.escape(characters, i, bytes);
      AddWrap(bytes);
    } else {
      AddText(space);
    }
    text.remove_prefix(next);
  }
  AddText(text);
}

char32_t SegmentBuilder::NewMark(Span::Kind kind, const Markup& markup) {
  if (marks_ == kMarksOfAKind)
    throw std::length_error("this text has more than the limit of 8,192 tags");
  const char32_t mark = Mark{kind, marks_++}.character();
  segment_.markup[mark] = markup;
  return mark;
}

void SegmentBuilder::Add(Span::Kind kind, const Markup& markup) { Append(NewMark(kind, markup)); }

void SegmentBuilder::AddNumber(int sample, const Markup& markup) {
  // Each needs a mark of its own, and hundreds change no plural.
  for (; sample < kMarksOfAKind; sample += 100) {
    const char32_t mark = Mark{Span::kNumber, sample}.character();
    if (segment_.markup.emplace(mark, markup).second) return Append(mark);
  }
  Add(Span::kWord, markup);
}

void SegmentBuilder::Open(const std::string& name, const Markup& markup) {
  Add(Span::kOpening, markup);
  open_.push_back({name, segment_.text.size() - 1});
}

void SegmentBuilder::Close(const std::string& name, const Markup& markup) {
  if (std::ranges::count(open_, name, &OpenTag::name) == 0) return Add(Span::kSilent, markup);
  for (; open_.back().name != name; open_.pop_back()) Silence(open_.back());
  const char32_t closing = segment_.text[open_.back().place] + kMarksOfAKind;
  open_.pop_back();
  segment_.markup[closing] = markup;
  Append(closing);
}

void SegmentBuilder::Silence(const OpenTag& tag) {
  char32_t& mark = segment_.text[tag.place];
  auto entry = segment_.markup.extract(mark);
  entry.key() = mark += (Span::kSilent - Span::kOpening) * kMarksOfAKind;
  segment_.markup.insert(std::move(entry));
}

void SegmentBuilder::AddWrap(std::string bytes, bool is_firm) {
  segment_.wraps.push_back({segment_.text.size(), std::move(bytes), is_firm});
  wrap_needs_space_ = true;
}

Segment SegmentBuilder::Finish(Range range) && {
  for (const OpenTag& tag : open_) Silence(tag);
  segment_.range = range;
  return std::move(segment_);
}

}  // namespace pentad::documents
