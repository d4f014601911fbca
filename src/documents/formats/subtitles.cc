#include <fmt/format.h>

#include <algorithm>

#include "base/parsing.h"
#include "documents/formats/formats.h"
#include "documents/formats/html_text.h"
#include "documents/sentences.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

constexpr std::string_view kArrow = "-->";

// SRT has no escapes, so what would read as a tag or as times gets a character that looks like it.
void EscapeSrt(Text line, size_t place, std::string& out) {
  const char32_t character = line[place], after = At(line, place + 1);
  const bool opens_tag = character == '<' && (IsLetter(after) || after == '/');
  const bool ends_arrow = character == '>' && line.substr(0, place).ends_with(U"--");
  text::AppendUtf8(opens_tag                           ? U'‹'
                   : ends_arrow                        ? U'›'
                   : character == '{' && after == '\\' ? U'('
                                                       : character,
                   out);
}

// "01:02:03,456", with or without the hours.
std::optional<int64_t> MillisecondsIn(std::string_view text) {
  const size_t point = std::min(text.find_first_of(",."), text.size());
  const std::vector<std::string_view> parts = SplitAt(':', text.substr(0, point));
  if (parts.size() < 2 || parts.size() > 3 || text.size() > 16) return std::nullopt;
  int64_t seconds = 0;
  for (const std::string_view part : parts) {
    const int64_t number = ParseWholeNumber(part).value_or(-1);
    if (number < 0) return std::nullopt;
    seconds = seconds * 60 + number;
  }
  const std::string fraction =
      (std::string(text.substr(std::min(point + 1, text.size()))) + "000").substr(0, 3);
  return seconds * 1000 + ParseWholeNumber(fraction).value_or(0);
}

class SubtitleDocument : public Document {
 public:
  explicit SubtitleDocument(Source source) : Document(std::move(source)) {}

  std::vector<Entry> Entries() const override {
    std::vector<Entry> entries;
    for (const Cue& cue : cues_) {
      Entry entry{fmt::format("{} {}", cue.start, cue.end), "", LineAt(cue.offset)};
      for (const Range line : cue.lines) {
        SegmentBuilder builder(WriteAsItIs);
        AddLine(line, builder);
        entry.text += (entry.text.empty() ? "" : " ") + PlainText(std::move(builder).Finish(line));
      }
      entries.push_back(std::move(entry));
    }
    return entries;
  }

 private:
  struct Cue {
    size_t offset;
    int64_t start, end;
    std::vector<Range> lines = {};
  };
  // A line without the tags, dashes and notes around its words.
  struct Words {
    Range range;
    const Cue* cue;
    bool starts_turn;
    std::u32string text;
  };

  void Parse() override {
    is_vtt_ = source().starts_with("WEBVTT");
    ReadCues();
    std::vector<Words> lines;
    for (const Cue& cue : cues_) {
      for (const Range line : cue.lines) lines.push_back(WordsOf(line, cue));
    }
    // A sentence of more cues has lost its punctuation, and the words would drift from their times.
    constexpr int kMostCues = 5;
    for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
      reached_ = lines[first].range.begin;
      SegmentBuilder builder(is_vtt_ ? EscapeMarkupText : EscapeSrt);
      AddLine(lines[first].range, builder);
      for (; last + 1 < lines.size() && lines[last + 1].cue - lines[first].cue < kMostCues &&
             RunsOn(lines[last], lines[last + 1]);
           ++last) {
        const std::string_view between =
            Range{lines[last].range.end, lines[last + 1].range.begin}.In(source());
        builder.AddWrap(std::string(between), !text::IsBlank(between));
        AddLine(lines[last + 1].range, builder);
      }
      if (std::ranges::any_of(builder.text(), IsLetter))
        segments_.push_back(
            std::move(builder).Finish({lines[first].range.begin, lines[last].range.end}));
    }
  }

  void ReadCues() {
    const std::vector<Line> lines = LinesOf(source());
    const auto text_of = [&](size_t index) {
      return index < lines.size() ? Trimmed(source(), lines[index].range).In(source()) : "";
    };
    const auto is_times = [&](size_t index) {
      const std::string_view line = text_of(index);
      return line.find(kArrow) != std::string_view::npos && line[0] >= '0' && line[0] <= '9';
    };
    bool in_cue = false;
    for (size_t index = 0; index < lines.size(); ++index) {
      const std::string_view line = text_of(index);
      if (is_times(index)) {
        const size_t arrow = line.find(kArrow);
        const std::string_view rest = text::TrimStart(line.substr(arrow + kArrow.size()));
        const std::optional<int64_t> start = MillisecondsIn(text::TrimEnd(line.substr(0, arrow))),
                                     end =
                                         MillisecondsIn(rest.substr(0, rest.find_first_of(" \t")));
        if (!start || !end)
          Refuse(lines[index].range.begin,
                 "these are not a cue's times, such as 00:01:02,500 --> 00:01:04,000.");
        cues_.push_back({lines[index].range.begin, *start, *end});
        in_cue = true;
      } else if (line.empty()) {
        // In SRT, text after an empty line still shows. In WebVTT it is a note, a style or a cue's
        // name.
        in_cue &= !is_vtt_ || lines[index].range.begin != lines[index].range.end;
      } else if (in_cue && !(is_times(index + 1) && ParseWholeNumber(line))) {
        cues_.back().lines.push_back(Trimmed(source(), lines[index].range));
      }
    }
    if (cues_.empty() && !is_vtt_ && !text::IsBlank(source()))
      Refuse(0,
             "there is no cue here. One starts with times such as 00:01:02,500 --> 00:01:04,000.");
  }

  // As in <i>, <v Ann>, <00:01.000> and {\an8}; 0 if there is none.
  size_t TagLengthAt(size_t place, size_t end) const {
    constexpr size_t kLongest = 1024;
    const std::string_view rest = Range{place, end}.In(source()).substr(0, kLongest);
    if (rest.starts_with("{\\")) return rest.find('}') + 1;
    return rest.starts_with('<') && !NameOfHtmlTag(rest).empty() ? rest.find('>') + 1 : 0;
  }

  Words WordsOf(Range line, const Cue& cue) const {
    Words words{line, &cue, false, {}};
    std::vector<Range> tags;
    for (size_t place = line.begin; place < line.end; ++place) {
      if (const size_t length = TagLengthAt(place, line.end))
        place = tags.emplace_back(Range{place, place + length}).end - 1;
    }
    Range inner = line;
    size_t first = 0, last = tags.size();
    const auto skip_dash = [&] {
      for (const std::string_view dash : {"-", "–", "—", "♪"}) {
        if (!inner.In(source()).starts_with(dash) ||
            ParseWholeNumber(inner.In(source()).substr(dash.size(), 1)))
          continue;
        words.starts_turn = true;
        inner = Trimmed(source(), {inner.begin + dash.size(), inner.end});
      }
    };
    skip_dash();
    for (; first < last && tags[first].begin == inner.begin; ++first) {
      words.starts_turn |= NameOfHtmlTag(tags[first].In(source())) == "v";
      inner = Trimmed(source(), {tags[first].end, inner.end});
    }
    while (first < last && tags[last - 1].end == inner.end)
      inner = Trimmed(source(), {inner.begin, tags[--last].begin});
    skip_dash();
    // A tag around the words stays with them if its partner is among them.
    const auto has_partner_within = [&](Range tag) {
      return std::any_of(tags.begin() + static_cast<std::ptrdiff_t>(first),
                         tags.begin() + static_cast<std::ptrdiff_t>(last), [&](Range other) {
                           const Range opening = tag.begin < other.begin ? tag : other,
                                       closing = tag.begin < other.begin ? other : tag;
                           return !opening.In(source()).starts_with("</") &&
                                  closing.In(source()).starts_with("</") &&
                                  NameOfHtmlTag(opening.In(source())) ==
                                      NameOfHtmlTag(closing.In(source()));
                         });
    };
    words.range = inner;
    constexpr size_t kMostAround = 8;
    for (size_t i = 0; i < tags.size(); ++i) {
      const bool is_around =
          (i < first && first - i <= kMostAround) || (i >= last && i - last < kMostAround);
      if (is_around && has_partner_within(tags[i]))
        words.range = {std::min(words.range.begin, tags[i].begin),
                       std::max(words.range.end, tags[i].end)};
    }
    words.text = text::DecodeUtf8(inner.In(source()));
    return words;
  }

  static bool RunsOn(const Words& line, const Words& next) {
    constexpr int64_t kLongestPause = 3000;
    if (line.text.empty() || next.text.empty() || next.starts_turn ||
        next.cue->start - line.cue->end > kLongestPause || IsAmong(line.text.back(), U"])♪:") ||
        IsAmong(next.text[0], U"[("))
      return false;
    if (line.text.ends_with(U"...") || line.text.ends_with(U'…')) return IsLower(next.text[0]);
    return !EndsLikeSentence(line.text);
  }

  void AddLine(Range line, SegmentBuilder& builder) const {
    size_t copied = line.begin;
    const auto copy = [&](size_t end) {
      const std::string_view text = Range{copied, end}.In(source());
      builder.AddText(is_vtt_ ? WithoutEntities(text) : std::string(text));
    };
    for (size_t place = line.begin; place < line.end; ++place) {
      const Range tag{place, place + TagLengthAt(place, line.end)};
      if (tag.end == place) continue;
      copy(place);
      source()[place] == '{' ? builder.Add(Span::kSilent, {tag})
                             : AddHtmlTag(source(), tag, builder);
      place = (copied = tag.end) - 1;
    }
    copy(line.end);
  }

  bool is_vtt_ = false;
  std::vector<Cue> cues_;
};

}  // namespace

std::unique_ptr<Document> ParseSubtitles(Source source) {
  return Parsed(std::make_unique<SubtitleDocument>(std::move(source)));
}

}  // namespace pentad::documents
