#pragma once

#include <gumbo.h>

#include "documents/segment.h"

// What HTML shares with the formats that borrow its tags and entities.
namespace pentad::documents {

// The segments of a page or of a part of one. `reached` follows the parse, for errors.
std::vector<Segment> SegmentsOfHtml(std::string_view source, Range range, size_t& reached);

// The text with its character references replaced.
std::string WithoutEntities(std::string_view text);

// In lower case, for an opening or a closing tag. Empty for a comment or the like.
std::string NameOfHtmlTag(std::string_view tag);

// Whether the words of such an element are never translated.
bool IsCodeElement(std::string_view name);

// Adds a tag that no parser has paired.
void AddHtmlTag(std::string_view source, Range tag, SegmentBuilder& builder);

// An Escape for the content of an element, in HTML or XML.
void EscapeMarkupText(Text line, size_t place, std::string& out);

// In lower case. Empty if it has none of that name.
std::string AttributeOf(const GumboElement& element, const char* name);

// Whether an element, or its start tag, has translate="no" or the class notranslate.
bool ForbidsTranslation(const GumboElement& element);
bool ForbidsTranslation(std::string_view tag);
// Of "{{ … }}" or "{% … %}" at the start; 0 if there is none.
size_t TemplateTagLength(std::string_view rest);

}  // namespace pentad::documents
