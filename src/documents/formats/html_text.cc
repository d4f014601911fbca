#include "documents/formats/html_text.h"

#include <algorithm>
#include <cctype>

#include "base/parsing.h"
#include "io/column_names.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

// Only Gumbo has the table of names.
std::string DecodedEntity(std::string_view entity) {
  for (const auto& [name, text] :
       {std::pair{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}}) {
    if (entity == name) return text;
  }
  const std::string page = "<title>" + std::string(entity);
  GumboOutput* const output =
      gumbo_parse_with_options(&kGumboDefaultOptions, page.data(), page.size());
  const GumboNode* node = output->root;
  while (node->type == GUMBO_NODE_ELEMENT && node->v.element.children.length > 0)
    node = static_cast<const GumboNode*>(node->v.element.children.data[0]);
  std::string text = node->type == GUMBO_NODE_ELEMENT ? "" : node->v.text.text;
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return text;
}

}  // namespace

std::string WithoutEntities(std::string_view text) {
  constexpr size_t kLongestName = 40;
  std::string decoded;
  for (size_t start = 0; (start = text.find('&')) != std::string_view::npos;) {
    size_t end = start + 1;
    while (end < text.size() && end - start < kLongestName &&
           (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '#'))
      ++end;
    if (text.substr(end).starts_with(';')) ++end;
    decoded.append(text.substr(0, start))
        .append(end == start + 1 ? "&" : DecodedEntity(text.substr(start, end - start)));
    text.remove_prefix(end);
  }
  return decoded.append(text);
}

std::string NameOfHtmlTag(std::string_view tag) {
  tag.remove_prefix(std::min<size_t>(tag.starts_with("</") ? 2 : 1, tag.size()));
  if (tag.empty() || std::isalnum(static_cast<unsigned char>(tag[0])) == 0) return "";
  return AsciiLower(tag.substr(0, tag.find_first_of(" \t\r\n\f/>.")));
}

bool IsCodeElement(std::string_view name) {
  return io::IsOneOf(
      name, {"code", "pre", "kbd", "samp", "tt", "var", "script", "style", "textarea", "math",
             "svg", "xmp", "listing", "plaintext", "iframe", "noembed", "noframes"});
}

void AddHtmlTag(std::string_view source, Range tag, SegmentBuilder& builder) {
  const std::string_view text = tag.In(source);
  const std::string name = NameOfHtmlTag(text);
  if (name == "br") return builder.Add(Span::kBreak, {tag});
  if (name.empty() || text.ends_with("/>")) return builder.Add(Span::kSilent, {tag});
  text.starts_with("</") ? builder.Close(name, {tag}) : builder.Open(name, {tag});
}

void EscapeMarkupText(Text line, size_t place, std::string& out) {
  const char32_t character = line[place];
  if (!IsAmong(character, U"&<>\r")) return text::AppendUtf8(character, out);
  out += character == '&'   ? "&amp;"
         : character == '<' ? "&lt;"
         : character == '>' ? "&gt;"
                            : "&#13;";
}

std::string AttributeOf(const GumboElement& element, const char* name) {
  const GumboAttribute* const found = gumbo_get_attribute(&element.attributes, name);
  return found != nullptr ? AsciiLower(found->value) : "";
}

bool ForbidsTranslation(const GumboElement& element) {
  std::string classes = " " + AttributeOf(element, "class") + " ";
  std::ranges::replace_if(
      classes, [](unsigned char c) { return std::isspace(c) != 0; }, ' ');
  return AttributeOf(element, "translate") == "no" ||
         classes.find(" notranslate ") != std::string::npos;
}

bool ForbidsTranslation(std::string_view tag) {
  const size_t attributes = tag.find_first_of(" \t\r\n\f");
  if (attributes == std::string_view::npos) return false;
  // The root takes any attributes, where the parser would drop some elements out of their place.
  const std::string page = "<html" + std::string(tag.substr(attributes)) + ">";
  GumboOutput* const parsed =
      gumbo_parse_with_options(&kGumboDefaultOptions, page.data(), page.size());
  const bool forbids = ForbidsTranslation(parsed->root->v.element);
  gumbo_destroy_output(&kGumboDefaultOptions, parsed);
  return forbids;
}

size_t TemplateTagLength(std::string_view rest) {
  constexpr size_t kLongest = 256;
  if (!rest.starts_with("{{") && !rest.starts_with("{%")) return 0;
  const size_t end = rest.substr(0, kLongest).find(rest[1] == '{' ? "}}" : "%}", 2);
  return end != std::string_view::npos ? end + 2 : 0;
}

}  // namespace pentad::documents
