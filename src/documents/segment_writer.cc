#include <algorithm>
#include <cmath>
#include <set>

#include "documents/segment.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

bool IsOpening(char32_t character) { return IsMarkOf(Span::kOpening, character); }
bool IsClosing(char32_t character) { return IsMarkOf(Span::kClosing, character); }
bool IsTag(char32_t character) { return IsOpening(character) || IsClosing(character); }

bool IsTight(const Segment& segment, char32_t character) {
  return IsTag(character) && segment.markup.at(character).is_tight;
}

std::u32string WithEachMarkOnce(const Segment& segment, Text translation) {
  const std::set<char32_t> of_source(segment.text.begin(), segment.text.end());
  std::set<char32_t> seen;
  std::u32string text;
  for (const char32_t character : translation) {
    const bool is_control =
        character < ' ' || IsAmong(character, U"\u007f\u0085\u2028\u2029\ufffe\uffff");
    if (is_control && !of_source.contains(character)) {
      text += ' ';
    } else if (!IsMark(character) ||
               (of_source.contains(character) && seen.insert(character).second)) {
      text += character;
    }
  }
  for (const char32_t character : segment.text) {
    if (IsMark(character) && !seen.contains(character)) text += character;
  }
  return text;
}

bool TagsNest(Text text) {
  std::u32string open;
  for (const char32_t character : text) {
    if (IsOpening(character)) open += character;
    if (!IsClosing(character)) continue;
    if (!open.ends_with(character - kMarksOfAKind)) return false;
    open.pop_back();
  }
  return true;
}

// Moves tight tags over the characters beside them while `passes` holds: outwards, or else inwards.
template <typename Test>
void SlideTags(const Segment& segment, std::u32string& text, bool outwards, const Test& passes) {
  const auto goes_left = [&](char32_t tag) { return IsOpening(tag) == outwards; };
  for (size_t i = 0; i < text.size(); ++i) {
    if (!IsTight(segment, text[i]) || !goes_left(text[i])) continue;
    for (size_t at = i; at > 0 && passes(text[at - 1]); --at) std::swap(text[at - 1], text[at]);
  }
  for (size_t i = text.size(); i-- > 0;) {
    if (!IsTight(segment, text[i]) || goes_left(text[i])) continue;
    for (size_t at = i; at + 1 < text.size() && passes(text[at + 1]); ++at)
      std::swap(text[at], text[at + 1]);
  }
}

// A pair that has lost its words takes in the next, or the one before.
void FillEmptyPairs(const Segment& segment, std::u32string& text) {
  const auto is_of_word = [](char32_t c) {
    return !text::IsSpace(c) && !IsTag(c) && !IsMarkOf(Span::kBreak, c);
  };
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const size_t closing = Skip(text, i + 1, text::IsSpace);
    if (!IsOpening(text[i]) || At(text, closing) != text[i] + kMarksOfAKind) continue;
    const size_t own = segment.text.find(text[i]);
    if (At(segment.text, Skip(segment.text, own + 1, text::IsSpace)) == text[closing]) continue;
    std::swap(text[i + 1], text[closing]);
    // The tags around it that hold nothing else go with it.
    size_t first = i, last = i + 2;
    while (IsOpening(At(text, first - 1)) && At(text, last) == text[first - 1] + kMarksOfAKind)
      --first, ++last;
    const auto at = [&](size_t place) { return text.begin() + static_cast<std::ptrdiff_t>(place); };
    const size_t word = Skip(text, last, text::IsSpace), end = Skip(text, word, is_of_word);
    if (end > word) {
      std::rotate(at(i + 1), at(last), at(end));
      continue;
    }
    size_t start = first;
    while (text::IsSpace(At(text, start - 1))) --start;
    while (start > 0 && is_of_word(text[start - 1])) --start;
    std::rotate(at(start), at(first), at(i + 1));
  }
}

struct Gap {
  size_t begin, end;
  bool is_within_tags;
};

// Where a line may end: at a space between two things that show, or between characters of Chinese.
std::vector<Gap> GapsIn(Text text) {
  const auto shows = [](char32_t c) {
    return c != 0 && !text::IsSpace(c) && (!IsMark(c) || IsMarkOf(Span::kWord, c));
  };
  std::vector<Gap> gaps;
  int depth = 0;
  for (size_t i = 1; i < text.size(); ++i) {
    const char32_t before = text[i - 1], after = At(text, i + 1);
    depth += IsOpening(before) - IsClosing(before);
    if (text[i] == ' ' && (shows(before) || IsClosing(before)) &&
        (shows(after) || IsOpening(after)))
      gaps.push_back({i, i + 1, depth > 0});
    if (IsUnspaced(before) && IsUnspaced(text[i]) && IsLetter(text[i]))
      gaps.push_back({i, i, depth > 0});
  }
  return gaps;
}

// The gap for each wrap, in order; none where there are too few.
std::vector<std::optional<Gap>> GapsForWraps(const Segment& segment, Text translation) {
  // A line that ended with a clause should do so again, if one ends within so many characters.
  constexpr double kPullOfPunctuation = 12;
  const auto ends_clause = [](Text text, size_t end) {
    return IsAmong(At(text, end - 1), U".,;:!?…，。、");
  };
  const std::vector<Gap> gaps = GapsIn(translation);
  const double scale = static_cast<double>(translation.size()) /
                       static_cast<double>(std::max<size_t>(segment.text.size(), 1));
  auto firm_left = std::ranges::count(segment.wraps, true, &Wrap::is_firm);
  std::vector<std::optional<Gap>> chosen;
  auto from = gaps.begin();
  for (const Wrap& wrap : segment.wraps) {
    firm_left -= wrap.is_firm;
    auto to = gaps.end();
    for (auto kept = firm_left; kept > 0 && to > from + wrap.is_firm;)
      kept -= !(--to)->is_within_tags;
    const double wanted = static_cast<double>(wrap.place) * scale;
    auto best = to;
    double least = INFINITY;
    for (auto gap = from;
         gap < to && static_cast<double>(gap->begin) - wanted - kPullOfPunctuation < least; ++gap) {
      const bool agrees =
          ends_clause(segment.text, wrap.place) && ends_clause(translation, gap->begin);
      const double cost =
          std::abs(static_cast<double>(gap->begin) - wanted) - (agrees ? kPullOfPunctuation : 0);
      if (cost >= least || (wrap.is_firm && gap->is_within_tags)) continue;
      least = cost;
      best = gap;
    }
    chosen.push_back(best != to ? std::optional(*best) : std::nullopt);
    if (best != to) from = best + 1;
  }
  return chosen;
}

}  // namespace

std::u32string Tidied(const Segment& segment, Text translation) {
  if (translation == segment.text) return segment.text;
  std::u32string text = WithEachMarkOnce(segment, translation);
  if (!TagsNest(text)) {
    auto tag = segment.text.begin();
    for (char32_t& character : text) {
      if (IsTag(character)) character = *(tag = std::find_if(tag, segment.text.end(), IsTag))++;
    }
  }
  SlideTags(segment, text, false, text::IsSpace);
  FillEmptyPairs(segment, text);
  SlideTags(segment, text, false, text::IsSpace);
  SlideTags(segment, text, true, IsOfWord);
  return text;
}

std::string Written(const Segment& segment, Text translation,
                    const std::function<std::string(const Markup&)>& bytes_of) {
  std::string out;
  const auto write = [&](Text line) {
    for (size_t i = 0; i < line.size(); ++i) {
      const auto markup = segment.markup.find(line[i]);
      markup != segment.markup.end() ? void(out += bytes_of(markup->second))
                                     : segment.escape(line, i, out);
    }
  };
  const std::vector<std::optional<Gap>> gaps = GapsForWraps(segment, translation);
  size_t done = 0, wrap = 0;
  for (; wrap < gaps.size(); ++wrap) {
    const std::optional<Gap>& gap = gaps[wrap];
    if (!gap && segment.wraps[wrap].is_firm) break;
    if (!gap) continue;
    write(translation.substr(done, gap->begin - done));
    out += segment.wraps[wrap].bytes;
    done = gap->end;
  }
  write(translation.substr(done));
  // There are more cues than words.
  for (; wrap < gaps.size(); ++wrap) {
    if (segment.wraps[wrap].is_firm) out += segment.wraps[wrap].bytes + "...";
  }
  return out;
}

void WriteAsItIs(Text line, size_t place, std::string& out) { text::AppendUtf8(line[place], out); }

}  // namespace pentad::documents
