#include <md4c.h>

#include <exception>

#include "documents/formats/formats.h"
#include "documents/formats/html_text.h"
#include "documents/formats/markdown_extensions.h"
#include "documents/formats/markdown_inlines.h"
#include "io/column_names.h"

namespace pentad::documents {
namespace {

using Event = InlineEvent;

Event::Element ElementOf(MD_SPANTYPE type) {
  switch (type) {
    case MD_SPAN_EM:
      return Event::kEmphasis;
    case MD_SPAN_STRONG:
      return Event::kStrong;
    case MD_SPAN_DEL:
      return Event::kStruck;
    case MD_SPAN_A:
      return Event::kLink;
    case MD_SPAN_IMG:
      return Event::kImage;
    default:
      return Event::kCode;
  }
}

constexpr unsigned kDialect = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS;

int64_t CountEmphases(std::string_view markdown) {
  MD_PARSER parser{};
  parser.flags = kDialect;
  parser.enter_block = parser.leave_block = [](MD_BLOCKTYPE, void*, void*) { return 0; };
  parser.enter_span = [](MD_SPANTYPE type, void*, void* count) {
    *static_cast<int64_t*>(count) +=
        type == MD_SPAN_EM || type == MD_SPAN_STRONG || type == MD_SPAN_DEL;
    return 0;
  };
  parser.leave_span = [](MD_SPANTYPE, void*, void*) { return 0; };
  parser.text = [](MD_TEXTTYPE, const char*, MD_SIZE, void*) { return 0; };
  int64_t count = 0;
  md_parse(markdown.data(), static_cast<MD_SIZE>(markdown.size()), &parser, &count);
  return count;
}

// CommonMark, with GitHub's tables, strikethrough and task lists.
class MarkdownDocument : public Document {
 public:
  explicit MarkdownDocument(Source source) : Document(std::move(source)) {}

 private:
  void Parse() override {
    MD_PARSER parser{};
    parser.flags = kDialect;
    parser.enter_block = [](MD_BLOCKTYPE type, void*, void* self) {
      return Call(self, [&](auto& own) { own.StartBlock(type); });
    };
    parser.leave_block = [](MD_BLOCKTYPE, void*, void* self) {
      return Call(self, [](auto& own) { own.StartBlock(MD_BLOCK_DOC); });
    };
    parser.enter_span = [](MD_SPANTYPE type, void*, void* self) {
      return Call(self, [&](auto& own) {
        own.events_.push_back({Event::kEnter, ElementOf(type)});
      });
    };
    parser.leave_span = [](MD_SPANTYPE type, void*, void* self) {
      return Call(self, [&](auto& own) {
        own.events_.push_back({Event::kLeave, ElementOf(type)});
      });
    };
    parser.text = [](MD_TEXTTYPE type, const char* text, MD_SIZE size, void* self) {
      return Call(self, [&](auto& own) { own.AddText(type, {text, size}); });
    };
    parsed_ = WithExtensionsHidden(source());
    const std::string_view body = std::string_view(parsed_).substr(EndOfFrontMatter());
    const int status = md_parse(body.data(), static_cast<MD_SIZE>(body.size()), &parser, this);
    if (failure_) std::rethrow_exception(failure_);
    if (status != 0) Refuse(reached_, "the Markdown parser gave up here.");
  }

  // Exceptions cannot pass through the parser.
  template <typename Action>
  static int Call(void* self, const Action& action) {
    auto& own = *static_cast<MarkdownDocument*>(self);
    try {
      action(own);
      return 0;
    } catch (...) {
      own.failure_ = std::current_exception();
      return -1;
    }
  }

  // A site's settings for the page, in YAML or TOML.
  size_t EndOfFrontMatter() const {
    if (!source().starts_with("---") && !source().starts_with("+++")) return 0;
    const std::vector<Line> lines = LinesOf(source());
    const auto text_of = [&](size_t index) {
      return Trimmed(source(), lines[index].range).In(source());
    };
    if (text_of(0).size() != 3 || lines.size() < 2 || text_of(1).empty()) return 0;
    for (size_t i = 1; i < lines.size(); ++i) {
      if (text_of(i) == text_of(0) || text_of(i) == "...") return lines[i].next;
    }
    return 0;
  }

  void AddText(MD_TEXTTYPE type, std::string_view text) {
    Event event{type == MD_TEXT_SOFTBR   ? Event::kSoftBreak
                : type == MD_TEXT_BR     ? Event::kHardBreak
                : type == MD_TEXT_ENTITY ? Event::kEntity
                : type == MD_TEXT_HTML   ? Event::kHtml
                                         : Event::kText};
    // What the parser makes up lies outside the source.
    if (std::greater_equal<>()(text.data(), parsed_.c_str()) &&
        std::less<>()(text.data(), parsed_.c_str() + parsed_.size())) {
      reached_ = text.data() - parsed_.data();
      event.range = {reached_, reached_ + text.size()};
    }
    events_.push_back(event);
  }

  void StartBlock(MD_BLOCKTYPE type) {
    if (block_ == MD_BLOCK_HTML) {
      AddHtmlBlock();
    } else if (std::optional<Segment> segment = block_ != MD_BLOCK_CODE && locked_depth_ == 0
                                                    ? SegmentOfInlines(source(), events_)
                                                    : std::nullopt) {
      segments_.push_back(std::move(*segment));
    }
    events_.clear();
    block_ = type;
  }

  // Each run of lines that no quotation's mark interrupts is a page of its own.
  void AddHtmlBlock() {
    std::vector<Range> runs;
    for (const Event& event : events_) {
      if (!event.range) continue;
      if (runs.empty() ||
          !Trimmed(source(), {runs.back().end, event.range->begin}).In(source()).empty())
        runs.push_back(*event.range);
      runs.back().end = event.range->end;
    }
    for (const Range run : runs) {
      if (locked_depth_ == 0)
        std::ranges::move(SegmentsOfHtml(source(), run, reached_), std::back_inserter(segments_));
      FollowLocks(run.In(source()));
    }
  }

  // An element that forbids translation may hold Markdown, and end in a later block.
  void FollowLocks(std::string_view html) {
    for (size_t at = 0; (at = html.find('<', at)) != std::string_view::npos; ++at) {
      const std::string_view tag = html.substr(at, html.find_first_of("<>", at + 1) - at);
      const std::string name = NameOfHtmlTag(tag);
      if (tag.ends_with('/') ||
          io::IsOneOf(name, {"", "br", "hr", "img", "input", "link", "meta", "source"}))
        continue;
      if (locked_depth_ == 0)
        locked_name_ = ForbidsTranslation(tag) && !tag.starts_with("</") ? name : "";
      if (name == locked_name_) locked_depth_ += tag.starts_with("</") ? -1 : 1;
    }
  }

  // Between some characters, asterisks are no emphasis. HTML's tags work anywhere.
  std::vector<Edit> EditsFor(const Replacements& replacements) const override {
    std::vector<Edit> edits = Document::EditsFor(replacements);
    for (const auto& [index, replacement] : replacements) {
      Segment with_tags = segments_[index], in_one_line = with_tags;
      int64_t tags = 0;
      for (auto& [mark, markup] : with_tags.markup) {
        if (!markup.is_tight) continue;
        const std::string_view signs = markup.range.In(source());
        markup = {.bytes = std::string(IsMarkOf(Span::kClosing, mark) ? "</" : "<") +
                           (signs.starts_with('~') ? "del>"
                            : signs.size() > 1     ? "strong>"
                                                   : "em>")};
        ++tags;
      }
      in_one_line.wraps.clear();
      if (tags == 0 || replacement.text == with_tags.text ||
          2 * CountEmphases(Bytes(in_one_line, replacement.text)) >= tags)
        continue;
      const auto edit = std::ranges::lower_bound(edits, with_tags.range.begin, {},
                                                 [](const Edit& one) { return one.range.begin; });
      edit->bytes = Bytes(with_tags, replacement.text);
    }
    return edits;
  }

  std::string parsed_, locked_name_;
  int64_t locked_depth_ = 0;
  std::vector<Event> events_;
  MD_BLOCKTYPE block_ = MD_BLOCK_DOC;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Document> ParseMarkdown(Source source) {
  return Parsed(std::make_unique<MarkdownDocument>(std::move(source)));
}

}  // namespace pentad::documents
