#pragma once

#include "plan/settings.h"
#include "text/vocabulary.h"

// T5 is told its languages in words: "translate English to German: ".
namespace pentad::jobs {

// What T5 was trained to translate.
inline const std::vector<std::string> kT5Sources = {"en"}, kT5Targets = {"de", "fr", "ro"};

// Whether the model is one that can be given such a prompt, and has no other.
bool LacksTranslationPrompt(const plan::Settings& settings);
// Throws InputError for a code whose language has no known name.
std::string TranslationPromptFor(const text::Languages& languages);
// Each code is empty if the text starts with no such prompt, or its language is not known.
text::Languages LanguagesAskedBy(std::string_view text);

}  // namespace pentad::jobs
