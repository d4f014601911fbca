#include <md4c.h>

#include <exception>

#include "documents/formats/formats.h"
#include "documents/formats/html_text.h"
#include "documents/formats/markdown_inlines.h"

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

// CommonMark, with GitHub's tables, strikethrough and task lists.
class MarkdownDocument : public Document {
 public:
  explicit MarkdownDocument(Source source) : Document(std::move(source)) {}

 private:
  void Parse() override {
    MD_PARSER parser{};
    parser.flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS;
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
    const std::string_view body = source().substr(EndOfFrontMatter());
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
    if (std::greater_equal<>()(text.data(), source().data()) &&
        std::less<>()(text.data(), source().data() + source().size())) {
      reached_ = text.data() - source().data();
      event.range = {reached_, reached_ + text.size()};
    }
    events_.push_back(event);
  }

  void StartBlock(MD_BLOCKTYPE type) {
    if (block_ == MD_BLOCK_HTML) {
      AddHtmlBlock();
    } else if (std::optional<Segment> segment =
                   block_ != MD_BLOCK_CODE ? SegmentOfInlines(source(), events_) : std::nullopt;
               segment && !source().substr(segment->range.begin).starts_with("$$")) {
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
      for (Segment& segment : SegmentsOfHtml(source(), run, reached_))
        segments_.push_back(std::move(segment));
    }
  }

  std::vector<Event> events_;
  MD_BLOCKTYPE block_ = MD_BLOCK_DOC;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Document> ParseMarkdown(Source source) {
  return Parsed(std::make_unique<MarkdownDocument>(std::move(source)));
}

}  // namespace pentad::documents
