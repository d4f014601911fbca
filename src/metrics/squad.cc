#include "metrics/squad.h"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "metrics/ngrams.h"
#include "metrics/words.h"
#include "text/unicode.h"

namespace pentad::metrics {
namespace {

bool IsLetterOrNumber(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
         (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO);
}

std::vector<std::u32string> AnswerWords(std::string_view answer) {
  std::u32string lower = Lowercase(answer);
  std::erase_if(lower, [](char32_t c) { return c < 0x80 && std::ispunct(static_cast<int>(c)); });
  // An article need not stand between spaces: it goes from "“the" too.
  for (auto end = lower.begin(); end != lower.end();) {
    const auto start = std::find_if(end, lower.end(), IsLetterOrNumber);
    end = std::find_if_not(start, lower.end(), IsLetterOrNumber);
    const std::u32string_view word(start, end);
    if (word == U"a" || word == U"an" || word == U"the") std::fill(start, end, U' ');
  }
  return SplitWords(lower, text::IsSpace);
}

}  // namespace

AnswerScore ScoreAnswer(std::string_view prediction, std::span<const std::string> answers) {
  WordNumberer number;
  const std::u32string predicted = number(AnswerWords(prediction));
  AnswerScore best;
  for (const std::string& answer : answers) {
    const std::u32string wanted = number(AnswerWords(answer));
    best.exact |= predicted == wanted;
    best.f1 = std::max(best.f1, NgramFMeasure(predicted, wanted, 1));
  }
  return best;
}

}  // namespace pentad::metrics
