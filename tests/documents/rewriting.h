#pragma once

#include "documents/document_file.h"

namespace pentad::documents {

using Rewriter = std::function<std::u32string(Text)>;

// The document with each segment rewritten, as a translation would be put in.
inline std::string Rewritten(const Document& document, const Rewriter& rewrite) {
  Replacements replacements;
  for (size_t index = 0; index < document.segments().size(); ++index) {
    if (const auto fitted = document.Fitted(index, rewrite(document.segments()[index].text)))
      replacements[index] = {*fitted};
  }
  return document.With(replacements);
}

// Its words in the opposite order, which turns every pair of tags inside out.
inline std::u32string Backwards(Text text) {
  std::u32string turned;
  for (size_t space = 0; (space = text.rfind(' ')) != Text::npos; text = text.substr(0, space))
    turned.append(text.substr(space + 1)) += ' ';
  return turned.append(text);
}

}  // namespace pentad::documents
