#include "metrics/words.h"

#include <utf8proc.h>

#include <algorithm>

#include "text/unicode.h"

namespace pentad::metrics {
namespace {

bool IsCased(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

bool EndsWord(std::u32string_view characters, size_t i) {
  return i > 0 && IsCased(characters[i - 1]) &&
         (i + 1 == characters.size() || !IsCased(characters[i + 1]));
}

}  // namespace

std::u32string WordNumberer::operator()(const std::vector<std::u32string>& words) {
  std::u32string symbols;
  for (const std::u32string& word : words) {
    symbols += numbers_.try_emplace(word, static_cast<char32_t>(numbers_.size())).first->second;
  }
  return symbols;
}

std::u32string Lowercase(std::string_view sentence) {
  const std::u32string characters = text::DecodeUtf8(sentence);
  std::u32string lower;
  for (size_t i = 0; i < characters.size(); ++i) {
    if (characters[i] == U'İ') {
      lower += U"i\u0307";
    } else if (characters[i] == U'Σ' && EndsWord(characters, i)) {
      lower += U'ς';
    } else {
      lower += static_cast<char32_t>(utf8proc_tolower(static_cast<int32_t>(characters[i])));
    }
  }
  return lower;
}

std::vector<std::u32string> SplitWords(std::u32string_view sentence,
                                       bool (*is_separator)(char32_t)) {
  std::vector<std::u32string> words;
  for (auto end = sentence.begin(); end != sentence.end();) {
    const auto start = std::find_if_not(end, sentence.end(), is_separator);
    end = std::find_if(start, sentence.end(), is_separator);
    if (start != end) words.emplace_back(start, end);
  }
  return words;
}

}  // namespace pentad::metrics
