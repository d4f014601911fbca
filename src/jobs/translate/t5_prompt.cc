#include "jobs/translate/t5_prompt.h"

#include "base/parsing.h"
#include "decode/passage.h"
#include "text/language_names.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace pentad::jobs {
namespace {

std::string NameForPrompt(const std::string& code, std::string_view flag) {
  std::string name = text::EnglishNameOf(text::PlainLanguageCode(code));
  if (name.empty())
    throw InputError("{} is '{}', whose name is not known. Give the model's prompt as --template.",
                     flag, code);
  return name;
}

std::string CodeOf(std::string_view name) {
  const text::KnownLanguage* const known = text::LookUpLanguage(text::TrimSpace(name));
  return known != nullptr ? known->codes[0] : "";
}

}  // namespace

bool LacksTranslationPrompt(const plan::Settings& settings) {
  return settings.data.input_template.empty() && settings.run.architecture == "t5" &&
         !settings.decoding.by_sentence.has_value();
}

std::string TranslationPromptFor(const text::Languages& languages) {
  return fmt::format(
      "translate {} to {}: ", NameForPrompt(languages.source, text::kSourceLanguageFlag),
      NameForPrompt(languages.target, text::kTargetLanguageFlag));
}

text::Languages LanguagesAskedBy(std::string_view text) {
  const std::string words = AsciiLower(text.substr(0, decode::TranslationPromptLength(text)));
  const size_t to = words.rfind("to ");
  if (to == std::string::npos) return {};
  const size_t after_source = words.rfind(' ', to), source = words.rfind(' ', after_source - 1) + 1;
  return {CodeOf(words.substr(source, after_source - source)),
          CodeOf(words.substr(to + 3, words.find(':') - to - 3))};
}

}  // namespace pentad::jobs
