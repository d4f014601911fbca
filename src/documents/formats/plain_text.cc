#include <algorithm>
#include <utility>

#include "documents/formats/formats.h"
#include "documents/sentences.h"
#include "documents/span_patterns.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

class PlainTextDocument : public Document {
 public:
  explicit PlainTextDocument(Source source) : Document(std::move(source)) {}

 private:
  struct TextLine {
    Range range;
    std::u32string text;
  };

  void Parse() override {
    std::vector<TextLine> paragraph;
    for (const Line& line : LinesOf(source())) {
      const Range words = Trimmed(source(), line.range);
      std::u32string text = text::DecodeUtf8(words.In(source()));
      if (std::ranges::any_of(text, [](char32_t c) { return IsLetter(c) || IsDigit(c); })) {
        paragraph.push_back({words, std::move(text)});
      } else {
        AddParagraph(std::exchange(paragraph, {}));
      }
    }
    AddParagraph(paragraph);
  }

  void AddParagraph(const std::vector<TextLine>& lines) {
    size_t width = 0, last_stop = 0;
    for (size_t i = 0; i < lines.size(); ++i) {
      width = std::max(width, lines[i].text.size());
      if (EndsLikeSentence(lines[i].text) || lines[i].text.ends_with(':')) last_stop = i;
    }
    for (size_t first = 0, last = 0; first < lines.size(); first = ++last) {
      SegmentBuilder builder(WriteAsItIs);
      reached_ = lines[first].range.begin;
      builder.AddText(lines[first].range.In(source()));
      for (; last + 1 < lines.size() &&
             RunsOn(lines[last].text, lines[last + 1].text, width, last < last_stop);
           ++last) {
        builder.AddWrap(
            std::string(Range{lines[last].range.end, lines[last + 1].range.begin}.In(source())));
        builder.AddText(lines[last + 1].range.In(source()));
      }
      segments_.push_back(
          std::move(builder).Finish({lines[first].range.begin, lines[last].range.end}));
    }
  }

  // Whether a sentence goes on in the next line, unlike a title, an item or a line of a list of
  // sentences.
  static bool RunsOn(Text line, Text next, size_t width, bool stop_follows) {
    constexpr size_t kNarrowest = 40, kWidest = 120;
    if (BulletLength(next) > 0 || line.find('\t') != Text::npos) return false;
    if (EndsLikeSentence(line)) {
      const std::u32string both = std::u32string(line.substr(line.rfind(' ') + 1)) + U" " +
                                  std::u32string(next.substr(0, next.find(' ')));
      return line.ends_with('.') && IsUpper(next[0]) && SplitSentences(both, {}).size() == 1;
    }
    const size_t columns = IsUnspaced(line.back()) ? 2 : 1;
    const bool is_full =
        width * columns >= kNarrowest && width <= kWidest && 4 * line.size() >= 3 * width;
    return IsLower(next[0]) || line.ends_with(',') ? stop_follows || is_full
                                                   : stop_follows && is_full;
  }
};

}  // namespace

std::unique_ptr<Document> ParsePlainText(Source source) {
  return Parsed(std::make_unique<PlainTextDocument>(std::move(source)));
}

}  // namespace pentad::documents
