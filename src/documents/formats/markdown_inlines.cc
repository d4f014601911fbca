#include "documents/formats/markdown_inlines.h"

#include <algorithm>
#include <utility>

#include "documents/document.h"
#include "documents/formats/html_text.h"
#include "documents/formats/markdown_extensions.h"
#include "documents/span_patterns.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

using Event = InlineEvent;

void EscapeMarkdown(Text line, size_t place, std::string& out) {
  const char32_t character = line[place], before = At(line, place - 1), after = At(line, place + 1);
  const auto starts_line = [&](size_t at) {
    return at == 0 || IsMarkOf(Span::kBreak, line[at - 1]);
  };
  size_t number = place;
  while (IsAmong(character, U".)") && IsDigit(At(line, number - 1))) --number;
  const bool is_special = IsAmong(character, U"\\`*[]<|~") ||
                          (character == '_' && !(IsOfWord(before) && IsOfWord(after))) ||
                          (character == '&' && (IsOfWord(after) || after == '#')) ||
                          (character == '#' && !IsOfWord(after) && !IsOfWord(before)) ||
                          (character == '!' && IsMark(after) && !IsMarkOf(Span::kClosing, after) &&
                           !IsMarkOf(Span::kBreak, after)) ||
                          (IsAmong(character, U"#>-+=:") && starts_line(place)) ||
                          (number < place && starts_line(number) && (after == 0 || after == ' '));
  if (is_special) out += '\\';
  character == U'\u00a0' ? void(out += "&nbsp;") : text::AppendUtf8(character, out);
}

// For a text whose author escaped the signs of formulas and templates.
void EscapeMarkdownExtensions(Text line, size_t place, std::string& out) {
  if (IsAmong(line[place], U"${}")) out += '\\';
  EscapeMarkdown(line, place, out);
}

// What must keep its very bytes, unescaped: an address, a template's code, a footnote or an alert.
size_t VerbatimLength(Text text, size_t place) {
  constexpr size_t kLongestLabel = 64;
  const Text rest = text.substr(place);
  if (rest.starts_with(U"[^") || rest.starts_with(U"[!"))
    return rest.substr(0, kLongestLabel).find(']') + 1;
  if (rest.starts_with(U"{%")) return BreakLength(rest);
  if (rest.starts_with('{') || rest.starts_with(U"[[")) return PlaceholderLength(rest);
  if (rest.starts_with('$')) return FormulaLength(rest);
  return IsOfWord(At(text, place - 1)) ? 0 : AddressLength(rest);
}

class InlineReader {
 public:
  InlineReader(std::string_view source, std::span<const Event> events)
      : source_(source), events_(events) {}

  std::optional<Segment> Read() {
    const size_t start = FindStart();
    while (next_ < events_.size()) Take(events_[next_++]);
    if (std::ranges::none_of(builder_.text(), IsLetter)) return std::nullopt;
    Segment segment = std::move(builder_).Finish({start, at_});
    segment.is_unsure = is_lost_ || at_ < start;
    if (escapes_extensions_) segment.escape = EscapeMarkdownExtensions;
    return segment;
  }

 private:
  char ByteAt(size_t place) const { return place < source_.size() ? source_[place] : '\0'; }
  size_t Past(size_t place, std::string_view bytes) const {
    return std::min(source_.find_first_not_of(bytes, place), source_.size());
  }
  size_t Before(size_t place, std::string_view bytes) const {
    return source_.substr(0, place).find_last_not_of(bytes) + 1;
  }
  Range Advance(size_t end) {
    const size_t begin = at_;
    at_ = std::clamp(end, begin, source_.size());
    return {begin, at_};
  }

  // From the first text, it goes back over the markup that opens before that.
  size_t FindStart() {
    next_ =
        std::ranges::find_if(events_, [](const Event& event) { return event.range.has_value(); }) -
        events_.begin();
    if (next_ == events_.size()) return 0;
    const Event& first = events_[next_];
    at_ = first.range.value_or(Range()).begin;
    const bool is_code = next_ > 0 && events_[next_ - 1].kind == Event::kEnter &&
                         events_[next_ - 1].element == Event::kCode;
    if (first.kind == Event::kText && !is_code && ByteAt(at_ - 1) == '\\') --at_;
    for (; next_ > 0 && events_[next_ - 1].kind == Event::kEnter; --next_) {
      const Event::Element element = events_[next_ - 1].element;
      if (element == Event::kCode) {
        at_ = Before(Before(at_, " "), "`");
      } else if (element == Event::kStruck) {
        at_ = Before(at_, "~");
      } else {
        at_ -= std::min<size_t>(element == Event::kStrong || element == Event::kImage ? 2 : 1, at_);
      }
    }
    return at_;
  }

  void Take(const Event& event) {
    switch (event.kind) {
      case Event::kText:
      case Event::kEntity:
        return TakeText(event);
      case Event::kHtml:
        return TakeHtml(event);
      case Event::kSoftBreak:
        return builder_.AddWrap(std::string(TakeLineEnd().In(source_)));
      case Event::kHardBreak:
        return builder_.Add(Span::kBreak, {TakeLineEnd()});
      case Event::kEnter:
        return Enter(event.element);
      case Event::kLeave:
        return Leave(event.element);
    }
  }

  void TakeText(const Event& event) {
    if (!event.range) return;
    const Range range = *event.range;
    // Only a backslash or spaces may have been passed over.
    is_lost_ |= range.begin < at_ || Past(at_, "\\ \t") < range.begin;
    const bool is_escaped = range.begin > at_ && ByteAt(range.begin - 1) == '\\';
    escapes_extensions_ |= is_escaped && IsAmong(ByteAt(range.begin), U"${}");
    at_ = range.end;
    if (event.kind == Event::kEntity) return builder_.AddText(WithoutEntities(range.In(source_)));
    const std::u32string text = text::DecodeUtf8(range.In(source_));
    for (size_t place = 0, length = 0; place < text.size(); place += std::max<size_t>(length, 1)) {
      length = place == 0 && is_escaped ? 0 : VerbatimLength(text, place);
      const std::string bytes =
          text::EncodeUtf8(Text(text).substr(place, std::max<size_t>(length, 1)));
      if (length == 0) {
        builder_.AddText(bytes);
      } else {
        builder_.Add(bytes.starts_with("{%") || bytes.starts_with("[!")   ? Span::kBreak
                     : bytes.starts_with("[^") || bytes.starts_with("{#") ? Span::kSilent
                                                                          : Span::kWord,
                     {.bytes = bytes});
      }
    }
  }

  // A tag may come in several lines. An element that holds code is one word.
  void TakeHtml(const Event& event) {
    if (!event.range) return;
    const auto is_html = [&] {
      return next_ < events_.size() && events_[next_].kind == Event::kHtml;
    };
    Range tag = *event.range;
    is_lost_ |= tag.begin != at_;
    while (is_html() && (ByteAt(tag.end - 1) != '>' || !events_[next_].range))
      tag.end = events_[next_++].range.value_or(tag).end;
    const std::string_view text = tag.In(source_);
    const std::string name = NameOfHtmlTag(text);
    at_ = tag.end;
    if (!text.starts_with("</") && (IsCodeElement(name) || ForbidsTranslation(text))) {
      constexpr size_t kMostWithin = 256;
      for (size_t i = next_; i < std::min(events_.size(), next_ + kMostWithin); ++i) {
        const Range closing = events_[i].range.value_or(Range());
        if (events_[i].kind != Event::kHtml || !closing.In(source_).starts_with("</") ||
            NameOfHtmlTag(closing.In(source_)) != name)
          continue;
        next_ = i + 1;
        at_ = closing.end;
        return builder_.Add(Span::kWord, {{tag.begin, closing.end}});
      }
    }
    AddHtmlTag(source_, tag, builder_);
  }

  // With the marks of any quotation or list that the next line starts with.
  Range TakeLineEnd() {
    size_t end = Past(at_, "\\ \t");
    is_lost_ |= ByteAt(end) != '\r' && ByteAt(end) != '\n';
    end = Past(end + (source_.substr(end).starts_with("\r\n") ? 2 : 1), " \t>");
    return Advance(next_ < events_.size() && events_[next_].range
                       ? std::min(end, events_[next_].range.value_or(Range()).begin)
                       : end);
  }

  void SkipToLeave() {
    while (next_ < events_.size() && events_[next_++].kind != Event::kLeave) {
    }
  }

  size_t EndOfCode(size_t start) const {
    const size_t ticks = Past(start, "`") - start;
    size_t end = start + ticks;
    for (size_t run = 0; (run = source_.find('`', end)) != std::string_view::npos;) {
      if ((end = Past(run, "`")) - run == ticks) break;
    }
    return end;
  }

  size_t EndOfDelimiter(Event::Element element) {
    is_lost_ |= std::string_view("*_~").find(ByteAt(at_)) == std::string_view::npos;
    return element == Event::kStruck ? Past(at_, "~") : at_ + (element == Event::kStrong ? 2 : 1);
  }

  void Enter(Event::Element element) {
    if (element == Event::kCode || (element == Event::kLink && ByteAt(at_) == '<')) {
      SkipToLeave();
      is_lost_ |= element == Event::kCode && ByteAt(at_) != '`';
      return builder_.Add(
          Span::kWord,
          {Advance(element == Event::kCode ? EndOfCode(at_) : source_.find('>', at_) + 1)});
    }
    const bool has_label = element == Event::kLink || element == Event::kImage;
    const size_t end =
        has_label ? at_ + (element == Event::kImage ? 2 : 1) : EndOfDelimiter(element);
    is_lost_ |= has_label && ByteAt(end - 1) != '[';
    builder_.Open(std::to_string(element), {.range = Advance(end), .is_tight = !has_label});
    if (has_label) labels_.push_back(at_);
  }

  void Leave(Event::Element element) {
    const std::string name = std::to_string(element);
    if (element != Event::kLink && element != Event::kImage)
      return builder_.Close(name, {.range = Advance(EndOfDelimiter(element)), .is_tight = true});
    is_lost_ |= ByteAt(at_) != ']' || labels_.empty();
    if (is_lost_) return;
    const std::string label(Range{labels_.back(), at_}.In(source_));
    labels_.pop_back();
    if (const size_t end = ByteAt(at_ + 1) == '(' ? EndOfDestination(at_ + 2) : 0)
      return builder_.Close(name, {Advance(end)});
    const size_t end = ByteAt(at_ + 1) == '[' ? source_.find(']', at_ + 1) + 1 : 0;
    if (end > at_ + 3) return builder_.Close(name, {Advance(end)});
    // The text was the reference's name too, so that must now be given.
    Advance(end > 0 ? end : at_ + 1);
    builder_.Close(name, {.bytes = "][" + label + "]"});
  }

  // Past the bracket that ends a link's address and title; 0 if there is none.
  size_t EndOfDestination(size_t place) const {
    constexpr size_t kLongest = 1 << 22;
    const auto past = [&](char closer) {
      for (++place; place < source_.size() && source_[place] != closer; ++place)
        place += source_[place] == '\\';
      ++place;
    };
    const size_t limit = std::min(source_.size(), place + kLongest);
    place = Past(place, " \t\r\n");
    if (ByteAt(place) == '<') past('>');
    for (int depth = 0; place<limit&& static_cast<unsigned char>(source_[place])> ' ' &&
                        (depth > 0 || source_[place] != ')');
         ++place) {
      depth += (source_[place] == '(') - (source_[place] == ')');
      place += source_[place] == '\\';
    }
    place = Past(place, " \t\r\n>");
    if (const char quote = ByteAt(place); quote == '"' || quote == '\'' || quote == '(')
      past(quote == '(' ? ')' : quote);
    place = Past(place, " \t\r\n>");
    return ByteAt(place) == ')' ? place + 1 : 0;
  }

  std::string_view source_;
  std::span<const Event> events_;
  size_t next_ = 0, at_ = 0;
  std::vector<size_t> labels_;
  // The markup was not where it should be, so nothing here may be touched.
  bool is_lost_ = false;
  bool escapes_extensions_ = false;
  SegmentBuilder builder_{EscapeMarkdown};
};

}  // namespace

std::optional<Segment> SegmentOfInlines(std::string_view source,
                                        std::span<const InlineEvent> events) {
  return InlineReader(source, events).Read();
}

}  // namespace pentad::documents
