#include "documents/document.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"
#include "text/unicode.h"

namespace pentad::documents {

std::vector<Line> LinesOf(std::string_view source) {
  std::vector<Line> lines;
  for (size_t start = 0; start < source.size(); start = lines.back().next) {
    const size_t end = std::min(source.find_first_of("\r\n", start), source.size());
    lines.push_back(
        {{start, end},
         std::min(end + (source.substr(end).starts_with("\r\n") ? 2 : 1), source.size())});
  }
  return lines;
}

Range Trimmed(std::string_view source, Range range) {
  const auto is_space = [&](size_t at) {
    return std::string_view(" \t\r\n\f").find(source[at]) != std::string_view::npos;
  };
  while (range.begin < range.end && is_space(range.begin)) ++range.begin;
  while (range.begin < range.end && is_space(range.end - 1)) --range.end;
  return range;
}

Document::Document(Source source) : source_(std::move(source)) {
  for (const Line& line : LinesOf(source_.text)) line_starts_.push_back(line.range.begin);
}

std::unique_ptr<Document> Parsed(std::unique_ptr<Document> document) {
  try {
    document->Parse();
  } catch (const std::length_error& error) {
    document->Refuse(document->reached_, fmt::format("{}. Divide it.", error.what()));
  }
  return document;
}

int64_t Document::LineAt(size_t offset) const {
  return std::max<int64_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin(),
                           1);
}

std::string_view Document::newline() const {
  const size_t end = source().find_first_of("\r\n");
  return end == std::string_view::npos
             ? "\n"
             : source().substr(end, source().substr(end).starts_with("\r\n") ? 2 : 1);
}

void Document::Refuse(size_t offset, std::string_view why) const {
  throw InputError("{}:{}: {}", name(), LineAt(offset), why);
}

std::string Document::Edited(Range range, std::span<const Edit> edits) const {
  std::string out;
  const auto start_of = [](const Edit& edit) { return edit.range.begin; };
  for (auto edit = std::ranges::lower_bound(edits, range.begin, {}, start_of);
       edit != edits.end() && edit->range.begin <= range.end; ++edit) {
    // It may lie within one that has been made.
    if (edit->range.begin < range.begin || edit->range.end > range.end) continue;
    out.append(Range{range.begin, edit->range.begin}.In(source())).append(edit->bytes);
    range.begin = edit->range.end;
  }
  return out.append(range.In(source()));
}

std::string Document::Bytes(const Segment& segment, Text translation,
                            std::span<const Edit> inner) const {
  return Written(segment, translation,
                 [&](const Markup& markup) { return Edited(markup.range, inner) + markup.bytes; });
}

std::vector<Document::Edit> Document::EditsFor(const Replacements& replacements) const {
  std::vector<Edit> inner, edits;
  for (const bool is_inner : {true, false}) {
    for (const auto& [index, replacement] : replacements) {
      const Segment& segment = segments_[index];
      if (segment.is_inner == is_inner && replacement.text != segment.text)
        edits.push_back({segment.range, Bytes(segment, replacement.text, inner)});
    }
    std::ranges::sort(edits, {}, [](const Edit& edit) { return edit.range.begin; });
    if (is_inner) inner = edits;
  }
  return edits;
}

std::string Document::With(const Replacements& replacements) const {
  std::vector<Edit> edits = EditsFor(replacements);
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.range.begin; });
  return Edited({0, source().size()}, edits);
}

std::string Document::Spelled(const Segment& segment, Text text) const {
  std::string out;
  for (const char32_t character : text) {
    const auto markup = segment.markup.find(character);
    markup == segment.markup.end()
        ? text::AppendUtf8(character, out)
        : void(out.append(markup->second.range.In(source())).append(markup->second.bytes));
  }
  return out;
}

std::optional<std::u32string> Document::Marked(const Segment& segment, Text wanted,
                                               std::string_view spelled) const {
  std::u32string text = text::DecodeUtf8(spelled);
  std::vector<std::pair<std::u32string, char32_t>> pieces;
  for (const char32_t mark : wanted) {
    if (IsMark(mark)) pieces.emplace_back(text::DecodeUtf8(Spelled(segment, {&mark, 1})), mark);
  }
  // "**" must be taken before "*" can be found within it.
  std::ranges::stable_sort(pieces, std::greater(),
                           [](const auto& one) { return one.first.size(); });
  for (const auto& [piece, mark] : pieces) {
    const size_t place = text.find(piece);
    if (place == Text::npos) return std::nullopt;
    text.replace(place, piece.size(), 1, mark);
  }
  for (const Text markup : {U"</", U"/>", U"**", U"]("}) {
    if (text.find(markup) != Text::npos && wanted.find(markup) == Text::npos) return std::nullopt;
  }
  return text;
}

std::string Document::PlainText(const Segment& segment) const {
  std::u32string text;
  for (const char32_t character : segment.text) {
    const Span::Kind kind = MarkOf(character).value_or(Mark{Span::kWord, 0}).kind;
    if (kind <= Span::kNumber || kind == Span::kBreak)
      text += kind == Span::kBreak ? U'\n' : character;
  }
  return Spelled(segment, text);
}

std::vector<Entry> Document::Entries() const {
  std::vector<Entry> entries;
  for (const Segment& segment : segments_)
    entries.push_back(
        {std::to_string(entries.size()), PlainText(segment), LineAt(segment.range.begin)});
  return entries;
}

}  // namespace pentad::documents
