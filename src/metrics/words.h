#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace pentad::metrics {

// Rewrites sentences as one symbol for each word, so that n-grams of words are substrings.
class WordNumberer {
 public:
  std::u32string operator()(const std::vector<std::u32string>& words);

 private:
  std::unordered_map<std::u32string, char32_t> numbers_;
};

// As Python's str.lower(), which the published scorers call.
std::u32string Lowercase(std::string_view sentence);

// The longest runs of characters that `is_separator` rejects.
std::vector<std::u32string> SplitWords(std::u32string_view sentence,
                                       bool (*is_separator)(char32_t));

}  // namespace pentad::metrics
