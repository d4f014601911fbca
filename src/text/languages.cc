#include "text/languages.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/parsing.h"
#include "base/wording.h"
#include "text/language_names.h"

namespace pentad::text {
namespace {

std::string_view WithoutTagMarks(std::string_view code) {
  for (const auto& [open, close] : {kMarianTag, kMadladTag, kM2m100Tag}) {
    if (code.size() > open.size() + close.size() && code.starts_with(open) && code.ends_with(close))
      return code.substr(open.size(), code.size() - open.size() - close.size());
  }
  return code;
}

// The same for every spelling of one code.
std::string KeyOfCode(std::string_view code) {
  std::string key = AsciiLower(WithoutTagMarks(code));
  std::ranges::replace_if(
      key, [](char sign) { return sign == '-' || sign == ' '; }, '_');
  return key;
}

bool IsAllWithin(std::string_view text, char first, char last) {
  return std::ranges::all_of(text, [&](char sign) { return sign >= first && sign <= last; });
}

struct CodeParts {
  std::string language, script = {}, region = {};
  // Whether it has a part that is none of those.
  bool has_more = false;
};

CodeParts PartsOfCode(std::string_view code) {
  const std::string key = KeyOfCode(code);
  if (LookUpLanguage(key) != nullptr) return {key};
  const std::vector<std::string_view> words = SplitAt('_', key);
  CodeParts parts{std::string(words[0])};
  for (const std::string_view word : std::span(words).subspan(1)) {
    const bool is_letters = IsAllWithin(word, 'a', 'z');
    if (word.size() == 4 && is_letters) {
      parts.script = word;
    } else if (word.size() == 2 ? is_letters : word.size() == 3 && IsAllWithin(word, '0', '9')) {
      parts.region = word;
    } else {
      parts.has_more = true;
    }
  }
  return parts;
}

// Chinese is simplified, unless its region writes otherwise.
std::string ScriptMeant(const CodeParts& parts) {
  const KnownLanguage* known = LookUpLanguage(parts.language);
  if (!parts.script.empty() || known == nullptr || known->codes[0] != "zh") return parts.script;
  return parts.region == "tw" || parts.region == "hk" || parts.region == "mo" ? "hant" : "hans";
}

std::vector<std::string> SynonymsOf(const std::string& language) {
  std::vector<std::string> codes = {language};
  if (const KnownLanguage* known = LookUpLanguage(language))
    codes.insert(codes.end(), known->codes.begin(), known->codes.end());
  return codes;
}

// The least fits best.
using LanguageMisfit = std::tuple<bool, bool, ptrdiff_t, bool>;

std::optional<LanguageMisfit> MisfitOf(const CodeParts& offered, const CodeParts& wanted,
                                       const std::vector<std::string>& synonyms) {
  const auto synonym = std::ranges::find(synonyms, offered.language);
  if (synonym == synonyms.end() || offered.has_more || wanted.has_more) return std::nullopt;
  const bool is_bare = offered.script.empty() && offered.region.empty();
  const std::string script = is_bare ? "" : ScriptMeant(offered);
  if (is_bare && ScriptMeant(offered) == "hans" && ScriptMeant(wanted) == "hant")
    return std::nullopt;
  const std::string wanted_script = ScriptMeant(wanted);
  if (!script.empty() && !wanted_script.empty() && script != wanted_script) return std::nullopt;
  return LanguageMisfit(wanted.region.empty() || offered.region != wanted.region,
                        script.empty() || script != wanted_script, synonym - synonyms.begin(),
                        !is_bare);
}

std::vector<const LanguageCode*> BestFits(std::string_view typed, const LanguageCodes& codes) {
  const std::string key = KeyOfCode(typed);
  const CodeParts wanted = PartsOfCode(typed);
  const std::vector<std::string> synonyms = SynonymsOf(wanted.language);
  std::map<LanguageMisfit, std::vector<const LanguageCode*>> fits;
  for (const LanguageCode& code : codes) {
    if (KeyOfCode(code.text) == key) return {&code};
    if (const auto misfit = MisfitOf(PartsOfCode(code.text), wanted, synonyms))
      fits[*misfit].push_back(&code);
  }
  return fits.empty() ? std::vector<const LanguageCode*>() : fits.begin()->second;
}

// It compares `typed` with every spelling that would be taken, and gives the model's own.
std::string SuggestedCode(std::string_view typed, const LanguageCodes& codes) {
  constexpr size_t kMostListed = 12, kLongestCompared = 64;
  std::vector<std::string> spellings, listed;
  std::vector<const LanguageCode*> meanings;
  for (const LanguageCode& code : codes) {
    listed.push_back(code.text);
    const std::string language = PartsOfCode(code.text).language;
    std::vector<std::string> own = SynonymsOf(language);
    own.push_back(KeyOfCode(code.text));
    if (const KnownLanguage* known = LookUpLanguage(language)) own.push_back(known->name);
    spellings.insert(spellings.end(), own.begin(), own.end());
    meanings.resize(spellings.size(), &code);
  }
  // A language that is spelt right is not another one misspelt, but may have another script here.
  const std::string language = PartsOfCode(typed).language;
  const std::string nearest =
      LookUpLanguage(language) != nullptr
          ? language
          : NearestName(KeyOfCode(typed.substr(0, kLongestCompared)), spellings);
  if (const auto found = std::ranges::find(spellings, nearest); found != spellings.end())
    return fmt::format("Did you mean '{}'?", meanings[found - spellings.begin()]->text);
  if (listed.size() <= kMostListed) return fmt::format("It has {}.", fmt::join(listed, ", "));
  return fmt::format("It has {} codes, from {} to {}.", listed.size(), listed[0], listed.back());
}

}  // namespace

std::vector<int32_t> IdsOf(const LanguageCodes& codes) {
  std::vector<int32_t> ids;
  for (const LanguageCode& code : codes) ids.push_back(code.id);
  return ids;
}

const LanguageCode& FindLanguage(std::string_view typed, const LanguageCodes& codes,
                                 std::string_view flag, std::string_view name) {
  const std::vector<const LanguageCode*> fits = BestFits(typed, codes);
  if (fits.size() == 1) return *fits[0];
  if (fits.empty()) {
    throw InputError("{} is '{}', but {} has no such language. {}", flag, typed, name,
                     SuggestedCode(typed, codes));
  }
  std::vector<std::string_view> choices;
  for (const LanguageCode* code : fits) choices.emplace_back(code->text);
  throw InputError("{} is '{}', for which {} has several codes. Give one of {}.", flag, typed, name,
                   fmt::join(choices, ", "));
}

std::string AnyLanguage(std::string_view typed, std::string_view flag) {
  const CodeParts parts = PartsOfCode(typed);
  const KnownLanguage* known = LookUpLanguage(parts.language);
  if (known != nullptr && known->name == parts.language) return known->codes[0];
  // Nearly any three letters are a code of ISO 639-3.
  const bool is_code =
      known != nullptr || (parts.language.size() == 3 && IsAllWithin(parts.language, 'a', 'z'));
  if (is_code && !parts.has_more) return std::string(WithoutTagMarks(typed));
  std::vector<std::string> names;
  for (const KnownLanguage& language : KnownLanguages()) names.push_back(language.name);
  throw InputError("{} is '{}', which is not a language's code, such as de or pt-BR.{}", flag,
                   typed, DidYouMean(parts.language, names));
}

std::string PlainLanguageCode(std::string_view code) {
  const std::string language = PartsOfCode(code).language;
  const KnownLanguage* known = LookUpLanguage(language);
  return known != nullptr ? known->codes[0] : language;
}

bool NamesOneLanguage(std::string_view code) {
  const CodeParts parts = PartsOfCode(code);
  return !parts.has_more && LookUpLanguage(parts.language) != nullptr;
}

std::vector<std::string> PlainCodesOf(const LanguageCodes& codes) {
  std::set<std::string> plain;
  for (const LanguageCode& code : codes) {
    if (NamesOneLanguage(code.text)) plain.insert(PlainLanguageCode(code.text));
  }
  return {plain.begin(), plain.end()};
}

void RefuseLanguages(const Languages& given, std::string_view name) {
  if (given == Languages()) return;
  throw InputError("{} has no language codes, so {} would have no effect. Leave it out.", name,
                   given.source.empty() ? kTargetLanguageFlag : kSourceLanguageFlag);
}

std::string NewLanguageCode(std::string_view typed, TagStyle style, const LanguageCodes& codes) {
  if (codes.empty())
    throw InputError("the model has no language codes, so it cannot gain '{}'.", typed);
  const std::string key = KeyOfCode(typed), language = PartsOfCode(typed).language;
  const auto is_plain = [](char sign) {
    return (sign >= 'a' && sign <= 'z') || (sign >= '0' && sign <= '9') || sign == '_';
  };
  if (language.size() < 2 || language.size() > 3 || !IsAllWithin(language, 'a', 'z') ||
      !std::ranges::all_of(key, is_plain)) {
    throw InputError("'{}' cannot be a language's code. Write it like {}.", typed, codes[0].text);
  }
  for (const LanguageCode& code : codes) {
    if (KeyOfCode(code.text) == key)
      throw InputError("the model already has the language {}, so do not add it.", code.text);
  }
  return fmt::format("{}{}{}{}", style.open, language,
                     WithoutTagMarks(typed).substr(language.size()), style.close);
}

std::string_view LeadingTag(std::string_view text, TagStyle style) {
  if (!text.starts_with(style.open)) return {};
  const size_t end = text.find(style.close);
  return text.substr(0, end == std::string_view::npos ? 0 : end + style.close.size());
}

void RequireOneTag(std::string_view tag, const LanguageCodes& tags, const Languages& languages) {
  constexpr size_t kLongestTag = 32;
  const bool is_tagged = std::ranges::count(tags, tag, &LanguageCode::text) > 0;
  if (tags.empty() || is_tagged == languages.target.empty()) return;
  if (is_tagged) {
    throw InputError(
        "the text starts with {}, and {} gives {} too, now or in fine-tuning. Leave one of them out; --gin.PieceVocabulary.target_language=None drops a stored one.",
        tag, kTargetLanguageFlag, languages.target);
  }
  if (tag.empty() || tag.size() > kLongestTag) {
    throw InputError(
        "the model translates into several languages. Give {}, or start the text with a tag such "
        "as {}.",
        kTargetLanguageFlag, tags[0].text);
  }
  throw InputError("the text starts with {}, but the model has no such tag. {} Or give {}.", tag,
                   SuggestedCode(tag, tags), kTargetLanguageFlag);
}

}  // namespace pentad::text
