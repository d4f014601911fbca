#include <gumbo.h>

#include <algorithm>
#include <cctype>
#include <memory_resource>
#include <stdexcept>

#include "base/parsing.h"
#include "documents/formats/formats.h"
#include "documents/formats/html_text.h"
#include "io/column_names.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

using io::IsOneOf;
constexpr std::string_view kSpaces = " \t\r\n\f";

bool IsInline(std::string_view name) {
  return IsOneOf(name, {"a",    "abbr",  "acronym", "b",    "bdi",    "bdo",    "big",  "br",
                        "cite", "code",  "data",    "del",  "dfn",    "em",     "font", "i",
                        "img",  "input", "ins",     "kbd",  "mark",   "math",   "nobr", "q",
                        "s",    "samp",  "small",   "span", "strike", "strong", "sub",  "sup",
                        "svg",  "time",  "tt",      "u",    "var",    "wbr"});
}

void EscapeHtml(Text line, size_t place, std::string& out) {
  line[place] == U'\u00a0' ? void(out += "&#160;") : EscapeMarkupText(line, place, out);
}

template <char32_t kQuote>
void EscapeAttribute(Text line, size_t place, std::string& out) {
  // With no quotes, a space would end the value.
  const char32_t character = line[place];
  const bool ends_value = kQuote != 0 ? character == kQuote : IsAmong(character, U" \t\n\f\"'=`");
  if (!ends_value) return EscapeHtml(line, place, out);
  out += character == '"' ? "&quot;" : "&#" + std::to_string(character) + ";";
}

constexpr int64_t kDeepest = 1000;
constexpr const char* kTooDeep = "this page nests elements deeper than the limit of 1,000";

// Gumbo takes time in proportion to the square of the depth, so that is estimated first.
void RequireShallow(std::string_view page) {
  std::map<std::string, int64_t> open;
  int64_t depth = 0;
  bool in_script = false;
  for (size_t at = 0; (at = page.find('<', at)) != std::string_view::npos; ++at) {
    const std::string name = NameOfHtmlTag(page.substr(at, 32));
    if (name == "script") in_script = !page.substr(at).starts_with("</");
    // In a script, "i<n;" is a comparison.
    if (in_script && name != "script" && page.substr(at + 1 + name.size(), 1) != ">" &&
        !page.substr(at).starts_with("</"))
      continue;
    const bool may_stay_open =
        IsOneOf(name, {"",      "area", "base", "br",    "col",    "embed", "hr",  "img",
                       "input", "link", "meta", "param", "source", "track", "wbr", "a",
                       "p",     "li",   "dt",   "dd",    "td",     "th",    "tr",  "option"});
    const std::string_view tag = page.substr(at, page.find_first_of("<>", at + 1) - at);
    if (may_stay_open || (tag.ends_with('/') && gumbo_tag_enum(name.c_str()) == GUMBO_TAG_UNKNOWN))
      continue;
    const int64_t change = !tag.starts_with("</") ? 1 : open[name] > 0 ? -1 : 0;
    open[name] += change;
    if ((depth += change) > kDeepest) throw std::length_error(kTooDeep);
  }
}

class PageReader {
 public:
  PageReader(std::string_view source, size_t& reached) : source_(source), reached_(reached) {}

  std::vector<Segment> Read(Range range) {
    const std::string_view page = range.In(source_);
    reached_ = range.begin;
    RequireShallow(page);
    GumboOptions options = kGumboDefaultOptions;
    options.max_errors = 0;
    // Freeing the tree node by node would recurse as deep as it is.
    std::pmr::monotonic_buffer_resource memory;
    options.userdata = &memory;
    options.allocator = [](void* own, size_t size) {
      return static_cast<decltype(&memory)>(own)->allocate(size);
    };
    options.deallocator = [](void*, void*) {};
    Visit(*gumbo_parse_with_options(&options, page.data(), page.size())->root, true, 0);
    EndSegment();
    // A parser moves misplaced text about, and may join texts that lie apart.
    std::ranges::stable_sort(segments_, {},
                             [](const Segment& segment) { return segment.range.begin; });
    size_t ends[2] = {};
    std::erase_if(segments_, [&](const Segment& segment) {
      size_t& end = ends[segment.is_inner];
      if (segment.range.begin < end) return true;
      end = segment.range.end;
      return false;
    });
    return std::move(segments_);
  }

 private:
  Range RangeOf(const GumboStringPiece& piece) const {
    if (piece.length == 0) return {};
    const auto begin = static_cast<size_t>(piece.data - source_.data());
    return {begin, begin + piece.length};
  }

  void Visit(const GumboNode& node, bool translates, int64_t depth) {
    if (depth > 2 * kDeepest) throw std::length_error(kTooDeep);
    if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE) {
      if (translates)
        AddText(RangeOf(node.v.text.original_text), node.parent->v.element.tag == GUMBO_TAG_TITLE);
      return;
    }
    // A comment falls into the gap between two texts.
    if (node.type != GUMBO_NODE_ELEMENT && node.type != GUMBO_NODE_TEMPLATE) return;
    const GumboElement& element = node.v.element;
    const Range opening = RangeOf(element.original_tag),
                closing = RangeOf(element.original_end_tag);
    const std::string name = opening.end > 0 ? NameOfHtmlTag(opening.In(source_))
                                             : gumbo_normalized_tagname(element.tag);
    const std::string says = AttributeOf(element, "translate");
    const bool is_locked = IsCodeElement(name) || ForbidsTranslation(element);
    const bool own = !is_locked && (translates || says == "yes");
    // The parser makes copies of an element that is closed out of turn.
    const bool is_written = opening.end > 0 && (node.parse_flags & GUMBO_INSERTION_BY_PARSER) == 0;
    if (is_written && (own || (name == "textarea" && translates && says != "no")))
      AddAttributes(element, name);
    const bool is_closed =
        is_written && closing.begin >= opening.end && NameOfHtmlTag(closing.In(source_)) == name;
    if (translates && !own && IsInline(name) && is_closed)
      return Enter({opening.begin, closing.end}).Add(Span::kWord, {{opening.begin, closing.end}});
    const bool flows = own && translates && IsInline(name);
    if (!flows) EndSegment();
    if (flows && is_written) AddHtmlTag(source_, opening, Enter(opening));
    for (void* const child : IsCodeElement(name)
                                 ? std::span<void*>()
                                 : std::span(element.children.data, element.children.length))
      Visit(*static_cast<const GumboNode*>(child), own, depth + 1);
    if (flows && is_closed) AddHtmlTag(source_, closing, Enter(closing));
    if (!flows) EndSegment();
  }

  void AddAttributes(const GumboElement& element, const std::string& tag) {
    const bool describes =
        tag == "meta" && IsOneOf(AttributeOf(element, "name") + AttributeOf(element, "property"),
                                 {"description", "og:title", "og:description", "twitter:title",
                                  "twitter:description"});
    const bool is_button =
        tag == "input" && IsOneOf(AttributeOf(element, "type"), {"button", "submit", "reset"});
    for (void* const entry : std::span(element.attributes.data, element.attributes.length)) {
      const auto& attribute = *static_cast<const GumboAttribute*>(entry);
      const std::string_view name = attribute.name;
      const bool shows = IsOneOf(name, {"alt", "placeholder", "aria-label"}) ||
                         (name == "title" && tag != "link") || (name == "content" && describes) ||
                         (name == "value" && is_button && AttributeOf(element, "name").empty());
      Range range = RangeOf(attribute.original_value);
      if (!shows || range.end == 0 || text::IsBlank(attribute.value) ||
          range.begin == RangeOf(attribute.original_name).begin)
        continue;
      const char quote = source_[range.begin];
      if (quote == '"' || quote == '\'') range = {range.begin + 1, range.end - 1};
      SegmentBuilder builder(quote == '"'    ? EscapeAttribute<'"'>
                             : quote == '\'' ? EscapeAttribute<'\''>
                                             : EscapeAttribute<0>);
      builder.AddLines(attribute.value);
      segments_.emplace_back(std::move(builder).Finish(range)).is_inner = true;
    }
  }

  // Brings the segment up to the start of the range, and moves past that.
  SegmentBuilder& Enter(Range range) {
    if (builder_ && range.begin < written_.end) EndSegment();
    reached_ = range.begin;
    if (!builder_) {
      written_ = {range.begin, range.begin};
      builder_.emplace(EscapeHtml);
    }
    const Range between{written_.end, range.begin};
    const std::string_view bytes = between.In(source_);
    if (bytes.find_first_not_of(kSpaces) != std::string_view::npos) {
      // What the parser passed over keeps a space beside it.
      const Range inner = Trimmed(source_, between);
      AddSpace({between.begin, inner.begin});
      builder_.value().Add(Span::kSilent, {inner});
      AddSpace({inner.end, between.end});
    } else {
      AddSpace(between);
    }
    written_.end = range.end;
    return builder_.value();
  }

  void AddSpace(Range range) {
    const std::string_view space = range.In(source_);
    SegmentBuilder& builder = builder_.value();
    if (space.find_first_of("\r\n") == std::string_view::npos)
      return builder.AddText(space.empty() ? "" : " ");
    // A line break beside a tag that shows nothing is part of the layout, and stays there.
    const char32_t last = At(builder.text(), builder.text().size() - 1);
    const bool follows_words =
        !IsMark(last) || IsMarkOf(Span::kWord, last) || IsMarkOf(Span::kClosing, last);
    const std::string name = source_.substr(range.end).starts_with('<')
                                 ? NameOfHtmlTag(source_.substr(range.end, 32))
                                 : "a";
    if (follows_words && !source_.substr(range.end).starts_with("</") &&
        !IsOneOf(name, {"", "br", "img", "input"}))
      return builder.AddWrap(std::string(space));
    builder.Add(Span::kBreak, {range});
  }

  // Word by word, so that the spaces around a text stay out of its segment.
  void AddText(Range range, bool has_no_tags) {
    const std::string_view upto = source_.substr(0, range.end);
    for (size_t at = range.begin;
         (at = upto.find_first_not_of(kSpaces, at)) != std::string_view::npos;) {
      // The parser leaves a tag that it ignores within the text's range.
      const auto starts_tag = [&](size_t place) {
        return !has_no_tags && upto[place] == '<' && place + 1 < upto.size() &&
               (std::isalpha(static_cast<unsigned char>(upto[place + 1])) != 0 ||
                std::string_view("/!?").find(upto[place + 1]) != std::string_view::npos);
      };
      if (starts_tag(at)) {
        at = std::min(upto.find('>', at), upto.size() - 1) + 1;
        continue;
      }
      if (const size_t length = TemplateTagLength(upto.substr(at))) {
        Enter({at, at + length})
            .Add(upto[at + 1] == '{' ? Span::kWord : Span::kBreak, {{at, at + length}});
        at += length;
        continue;
      }
      size_t end = at;
      while (end < upto.size() && kSpaces.find(upto[end]) == std::string_view::npos &&
             !starts_tag(end) && TemplateTagLength(upto.substr(end)) == 0)
        ++end;
      Enter({at, end}).AddText(WithoutEntities(Range{at, end}.In(source_)));
      at = end;
    }
  }

  void EndSegment() {
    if (builder_ && std::ranges::any_of(builder_->text(), IsLetter))
      segments_.push_back(std::move(*builder_).Finish(written_));
    builder_.reset();
  }

  std::string_view source_;
  size_t& reached_;
  std::optional<SegmentBuilder> builder_;
  Range written_;
  std::vector<Segment> segments_;
};

class HtmlDocument : public Document {
 public:
  explicit HtmlDocument(Source source) : Document(std::move(source)) {}

 private:
  void Parse() override { segments_ = SegmentsOfHtml(source(), {0, source().size()}, reached_); }
};

}  // namespace

std::vector<Segment> SegmentsOfHtml(std::string_view source, Range range, size_t& reached) {
  return PageReader(source, reached).Read(range);
}

std::unique_ptr<Document> ParseHtml(Source source) {
  return Parsed(std::make_unique<HtmlDocument>(std::move(source)));
}

}  // namespace pentad::documents
