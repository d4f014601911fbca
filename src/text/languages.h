#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/vocabulary.h"

// From the language that a user names to the code that a model knows it by. Errors call the model's
// vocabulary `name`, and blame `flag`.
namespace pentad::text {

inline constexpr std::string_view kSourceLanguageFlag = "--source-language";
inline constexpr std::string_view kTargetLanguageFlag = "--target-language";

struct LanguageCode {
  std::string text;
  int32_t id;
};
using LanguageCodes = std::vector<LanguageCode>;

std::vector<int32_t> IdsOf(const LanguageCodes& codes);

// What a model writes around a code.
struct TagStyle {
  std::string_view open, close;
};
inline constexpr TagStyle kMarianTag = {">>", "<<"}, kMadladTag = {"<2", ">"},
                          kM2m100Tag = {"__", "__"};

// `typed` is a code of any model, one such as "pt-BR" or "deu", or an English name, in any letter
// case. Throws InputError if it fits none of `codes`, or several equally.
const LanguageCode& FindLanguage(std::string_view typed, const LanguageCodes& codes,
                                 std::string_view flag, std::string_view name);

// For a model that need not be told: `typed`, or the code of a name. Throws InputError if it can be
// no language.
std::string AnyLanguage(std::string_view typed, std::string_view flag);

// The shortest code of the same language, without script or region: "zh" for "zho_Hant".
std::string PlainLanguageCode(std::string_view code);

// Whether it is the code of one language that Pentad knows, unlike "mul" or "ROMANCE".
bool NamesOneLanguage(std::string_view code);

// The plain codes of those that name one language, sorted and each once.
std::vector<std::string> PlainCodesOf(const LanguageCodes& codes);

// Throws InputError if a language is given.
void RefuseLanguages(const Languages& given, std::string_view name);

// `typed` in the model's style. Throws InputError if there are no `codes`, or it is among them.
std::string NewLanguageCode(std::string_view typed, TagStyle style, const LanguageCodes& codes);

// Empty if the text starts with none.
std::string_view LeadingTag(std::string_view text, TagStyle style);

// If there are `tags`, throws InputError unless exactly one of a source's leading `tag` and
// `languages` gives the target.
void RequireOneTag(std::string_view tag, const LanguageCodes& tags, const Languages& languages);

}  // namespace pentad::text
