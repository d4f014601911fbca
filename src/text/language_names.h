#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pentad::text {

struct KnownLanguage {
  // In English, in lower case.
  std::string name;
  // The shortest code first, then the others under which a model may list it, the likeliest first.
  std::vector<std::string> codes;
};

// The languages with a code in ISO 639-1, and a few more.
const std::vector<KnownLanguage>& KnownLanguages();

// By a code or the name, in lower case; null if there is none.
const KnownLanguage* LookUpLanguage(std::string_view word);

// "German" for "de"; empty if it is not known.
std::string EnglishNameOf(std::string_view code);

}  // namespace pentad::text
