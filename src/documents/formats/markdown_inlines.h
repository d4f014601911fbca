#pragma once

#include <span>

#include "documents/segment.h"

namespace pentad::documents {

// What the parser reports within a paragraph, a heading or a cell. It gives the places of texts
// alone.
struct InlineEvent {
  enum Kind { kText, kEntity, kHtml, kSoftBreak, kHardBreak, kEnter, kLeave };
  enum Element { kNone, kEmphasis, kStrong, kStruck, kLink, kImage, kCode };

  Kind kind;
  Element element = kNone;
  std::optional<Range> range = {};
};

// Finds the markup between the texts. Empty if there are no words.
std::optional<Segment> SegmentOfInlines(std::string_view source,
                                        std::span<const InlineEvent> events);

}  // namespace pentad::documents
