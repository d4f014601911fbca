#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "documents/formats/formats.h"
#include "documents/formats/html_text.h"
#include "documents/formats/message_reader.h"
#include "io/column_names.h"
#include "io/xml_parser.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

using io::IsOneOf;
using Attributes = io::XmlParser::Attributes;

// Takes a well-formed start tag.
std::string WithAttribute(std::string tag, std::string_view name, std::string_view value) {
  for (size_t end = 0, quote = 0; (quote = tag.find_first_of("\"'", end)) != std::string::npos;) {
    const std::string_view before =
        text::TrimEnd(std::string_view(tag).substr(0, tag.rfind('=', quote)));
    end = tag.find(tag[quote], quote + 1) + 1;
    if (before.substr(before.find_last_of(" \t\r\n") + 1) == name)
      return tag.replace(quote + 1, end - quote - 2, value);
  }
  return tag.insert(tag.size() - (tag.ends_with("/>") ? 2 : 1),
                    fmt::format(" {}=\"{}\"", name, value));
}

// The content of a <source>.
class InlineContent {
 public:
  // Returns whether the element is one piece, whose content does not matter.
  bool Start(const std::string& name, const Attributes& attributes, Range tag) {
    Flush();
    const std::string type = attributes.Get("ctype", "type"), mark = attributes.Get("mtype"),
                      id = attributes.Get("id");
    if (IsOneOf(name, {"g", "pc", "mrk"}) && attributes.Get("translate") != "no" &&
        mark != "protected") {
      // A sentence that the file has marked stays within its marks.
      sentences_.push_back(mark == "seg");
      mark == "seg" ? builder.Add(Span::kBreak, {tag}) : builder.Open(name, {tag});
      return false;
    }
    piece_ = {Span::kWord, "", tag.begin};
    // Angular writes HTML's tags so.
    const std::string equivalent = id.starts_with("START_") || id.starts_with("CLOSE_")
                                       ? id.substr(6, id.find_last_not_of("_0123456789") - 5)
                                       : "";
    if (type == "lb" || attributes.Get("subType") == "xlf:lb" || name == "cp") {
      piece_.kind = Span::kBreak;
    } else if (IsOneOf(name, {"bx", "bpt", "sc", "sm"}) || id.starts_with("START_")) {
      piece_ = {Span::kOpening,
                !equivalent.empty()             ? equivalent
                : attributes.Get("rid").empty() ? id
                                                : attributes.Get("rid"),
                tag.begin};
    } else if (IsOneOf(name, {"ex", "ept", "ec", "em"}) || id.starts_with("CLOSE_")) {
      piece_ = {Span::kClosing,
                !equivalent.empty()                         ? equivalent
                : attributes.Get("rid", "startRef").empty() ? id
                                                            : attributes.Get("rid", "startRef"),
                tag.begin};
    } else if (name == "it") {
      piece_.kind = Span::kSilent;
    }
    return true;
  }

  void EndPiece(size_t end) {
    const Markup markup{{piece_.begin, end}};
    if (piece_.kind == Span::kOpening) return builder.Open("piece " + piece_.name, markup);
    if (piece_.kind == Span::kClosing) return builder.Close("piece " + piece_.name, markup);
    builder.Add(piece_.kind, markup);
  }

  void End(const std::string& name, Range tag) {
    Flush();
    sentences_.back() ? builder.Add(Span::kBreak, {tag}) : builder.Close(name, {tag});
    sentences_.pop_back();
  }

  // The parser gives a text line by line.
  void Flush() { messages_.Read(std::exchange(text, {}), builder); }

  SegmentBuilder builder{EscapeMarkupText};
  std::string text;

 private:
  struct Piece {
    Span::Kind kind = Span::kWord;
    std::string name;
    size_t begin = 0;
  };

  MessageReader messages_{EscapeMarkupText};
  Piece piece_;
  std::vector<bool> sentences_;
};

// XLIFF 1.2 and 2.
class XliffDocument : public Document, io::XmlParser::Handler {
 public:
  explicit XliffDocument(Source source) : Document(std::move(source)) {}

 private:
  // A <trans-unit>, or a <segment> of version 2.
  struct Unit {
    Range tag = {};
    std::string state = {};
    // Whole elements, and the start tag and the content of the target.
    Range source = {}, target = {}, target_tag = {}, target_content = {};
    std::string source_content = {}, prefix = {};
    std::optional<Segment> segment = {};
    size_t file = 0;
  };
  // The element that names the languages.
  struct Languages {
    Range tag;
    bool has_target;
  };

  void Parse() override {
    io::XmlParser parser(name(), *this);
    parser_ = &parser;
    parser.ParseWhole(source());
    parser_ = nullptr;
  }

  Range Event() {
    const auto [begin, end] = parser_->bytes_of_event();
    return {reached_ = begin, end};
  }

  void Start(std::span<const std::string> open, const Attributes& attributes) override {
    const std::string& name = open.back();
    const Range tag = Event();
    tags_.push_back(tag);
    const std::string translate = attributes.Get("translate");
    locked_.push_back(translate.empty() ? locked_.back() : translate == "no");
    if (content_) {
      if (piece_depth_ == 0 && content_->Start(name, attributes, tag)) piece_depth_ = open.size();
      return;
    }
    if (open.size() == 1) {
      if (name != "xliff")
        Refuse(tag.begin, fmt::format("this XML is <{:.40}>, and not XLIFF.", name));
      is_version_2_ = attributes.Get("version").starts_with('2');
    }
    if (name == (is_version_2_ ? "xliff" : "file") && open.size() <= 2)
      TakeLanguage(attributes.Get("trgLang", "target-language"), tag);
    if (name == (is_version_2_ ? "segment" : "trans-unit") && unit_depth_ == 0 && !files_.empty()) {
      unit_ = {.tag = tag, .state = attributes.Get("state"), .file = files_.size() - 1};
      unit_depth_ = open.size();
    } else if (unit_depth_ > 0 && open.size() == unit_depth_ + 1) {
      if (name == "source" || name == "seg-source") content_.emplace();
      if (name == "target" && !is_version_2_) unit_.state = attributes.Get("state");
    }
  }

  void TakeLanguage(const std::string& language, Range tag) {
    files_.push_back({tag, !language.empty()});
    if (!language.empty() && !declared_language_.empty() &&
        !io::SameLanguage(language, declared_language_)) {
      Refuse(
          tag.begin,
          fmt::format(
              "this <file> is for '{:.20}', but an earlier one for '{:.20}'. Give each language a document of its own.",
              language, declared_language_));
    }
    if (!language.empty()) declared_language_ = language;
  }

  void Text(std::string_view text) override {
    if (content_ && piece_depth_ == 0) content_->text += text;
  }

  void End(std::span<const std::string> open) override {
    const std::string& name = open.back();
    const Range start = tags_.back();
    // An empty element has one tag.
    const Range tag = start.In(source()).ends_with("/>") ? Range{start.end, start.end} : Event();
    const bool is_locked = locked_.back();
    tags_.pop_back();
    locked_.pop_back();
    if (unit_depth_ == 0) return;
    if (content_ && open.size() > unit_depth_ + 1) {
      if (piece_depth_ == 0) content_->End(name, tag);
      if (piece_depth_ == open.size()) content_->EndPiece(tag.end);
      if (piece_depth_ == open.size()) piece_depth_ = 0;
    } else if (content_) {
      content_->Flush();
      unit_.segment = std::move(content_->builder).Finish({start.end, tag.begin});
      content_.reset();
      if (name == "source") unit_.source_content = unit_.segment->range.In(source());
      unit_.source = {start.begin, tag.end};
      unit_.prefix = source().substr(start.begin + 1, start.In(source()).find(name) - 1);
    } else if (name == "target" && open.size() == unit_depth_ + 1) {
      unit_.target = {start.begin, tag.end};
      unit_.target_tag = start;
      unit_.target_content = {start.end, tag.begin};
    } else if (open.size() == unit_depth_) {
      unit_depth_ = 0;
      if (is_locked || !unit_.segment || text::IsBlank(unit_.source_content) || IsFinished(unit_))
        return;
      segments_.push_back(*std::exchange(unit_.segment, {}));
      units_.push_back(std::move(unit_));
    }
  }

  // Any text of somebody's own counts, so that none is ever lost.
  bool IsFinished(const Unit& unit) const {
    const std::string_view target = text::TrimSpace(unit.target_content.In(source()));
    if (IsOneOf(unit.state, {"final", "signed-off"})) return true;
    return HasText(target) && !(IsOneOf(unit.state, {"new", "needs-translation", "initial"}) &&
                                target == text::TrimSpace(unit.source_content));
  }

  // A segmented target starts as empty marks.
  static bool HasText(std::string_view content) {
    while (content.starts_with("<mrk ") || content.starts_with("</mrk>"))
      content = text::TrimStart(content.substr(content.find('>') + 1));
    return !content.empty();
  }

  std::vector<Edit> EditsFor(const Replacements& replacements) const override {
    std::vector<Edit> edits;
    std::optional<size_t> last_file;
    for (const auto& [index, replacement] : replacements) {
      const Unit& unit = units_[index];
      if (std::exchange(last_file, unit.file) != unit.file && !files_[unit.file].has_target)
        AddLanguage(files_[unit.file].tag, edits);
      std::string tag = unit.target.end > 0 ? std::string(unit.target_tag.In(source()))
                                            : fmt::format("<{}target>", unit.prefix);
      if (tag.ends_with("/>"))
        tag = std::string(text::TrimEnd(tag.substr(0, tag.size() - 2))) + '>';
      if (is_version_2_) {
        const std::string segment =
            WithAttribute(std::string(unit.tag.In(source())), "state", "translated");
        edits.push_back({unit.tag, WithAttribute(segment, "subState",
                                                 replacement.is_reviewed ? "pentad:reused"
                                                                         : "pentad:needs-review")});
      } else {
        tag = WithAttribute(tag, "state",
                            replacement.is_reviewed ? "translated" : "needs-review-translation");
        tag = WithAttribute(tag, "state-qualifier",
                            replacement.is_reviewed ? "leveraged-tm" : "mt-suggestion");
      }
      const std::string target = fmt::format(
          "{}{}</{}target>", tag, Bytes(segments_[index], replacement.text), unit.prefix);
      const size_t indent = source().substr(0, unit.source.begin).find_last_not_of(" \t\r\n") + 1;
      edits.push_back(
          unit.target.end > 0
              ? Edit{unit.target, target}
              : Edit{{unit.source.end, unit.source.end},
                     std::string(Range{indent, unit.source.begin}.In(source())) + target});
    }
    return edits;
  }

  void AddLanguage(Range tag, std::vector<Edit>& edits) const {
    std::string language = target_language();
    std::ranges::replace(language, '_', '-');
    if (language.empty() && is_version_2_)
      Refuse(tag.begin, "XLIFF 2 must name the language of its targets. Give --target-language.");
    if (!language.empty())
      edits.push_back(
          {tag, WithAttribute(std::string(tag.In(source())),
                              is_version_2_ ? "trgLang" : "target-language", language)});
  }

  bool is_version_2_ = false;
  std::vector<Languages> files_;
  std::vector<Unit> units_;  // One for each segment.

  // While it is parsed. The first two have an entry for each open element.
  std::vector<Range> tags_;
  std::vector<bool> locked_ = {false};
  const io::XmlParser* parser_ = nullptr;
  Unit unit_;
  std::optional<InlineContent> content_;
  size_t unit_depth_ = 0, piece_depth_ = 0;
};

}  // namespace

std::unique_ptr<Document> ParseXliff(Source source) {
  return Parsed(std::make_unique<XliffDocument>(std::move(source)));
}

}  // namespace pentad::documents
