#include "jobs/served_languages.h"

#include <list>
#include <mutex>

#include "jobs/translate/t5_prompt.h"
#include "text/languages.h"

namespace pentad::jobs {
namespace {

// A vocabulary is made for one pair of languages, which takes too long to do for each request.
class RecentVocabularies {
 public:
  explicit RecentVocabularies(const text::VocabularySpec& spec) : spec_(spec) {}

  std::shared_ptr<const text::Vocabulary> For(const text::Languages& languages) {
    constexpr size_t kKept = 8;
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(kept_, languages, &Entry::first);
        found != kept_.end()) {
      kept_.splice(kept_.begin(), kept_, found);
    } else {
      spec_.languages = languages;
      kept_.emplace_front(languages, text::MakeVocabulary(spec_, "the model"));
      if (kept_.size() > kKept) kept_.pop_back();
    }
    return kept_.front().second;
  }

 private:
  using Entry = std::pair<text::Languages, std::shared_ptr<const text::Vocabulary>>;

  text::VocabularySpec spec_;
  std::mutex mutex_;
  std::list<Entry> kept_;  // The last to be used comes first.
};

}  // namespace

serve::ServedLanguages LanguagesOf(const LoadedModel& loaded, const text::Languages& declared) {
  serve::ServedLanguages languages{loaded.vocabulary->language_range()};
  const text::Languages asked = LanguagesAskedBy(loaded.settings.data.input_template);
  if (!asked.source.empty() && !asked.target.empty())
    languages = {{{asked.source}, {asked.target}}};
  if (!declared.source.empty()) {
    if (!languages.sources.empty() && !languages.targets.empty())
      throw InputError("this model knows its languages. Leave out --translates.");
    languages.sources = {text::AnyLanguage(declared.source, "--translates")};
    languages.targets = {text::AnyLanguage(declared.target, "--translates")};
  }
  if (!loaded.vocabulary->language_ids().empty()) {
    languages.direction = [recent = std::make_shared<RecentVocabularies>(loaded.vocabulary_spec)](
                              const text::Languages& pair) {
      return serve::Direction{recent->For(pair)};
    };
  } else if (LacksTranslationPrompt(loaded.settings) &&
             loaded.settings.Generation().text.labels.empty()) {
    if (declared.source.empty()) languages = {{kT5Sources, kT5Targets}};
    languages.direction = [](const text::Languages& pair) {
      return serve::Direction{.prompt = TranslationPromptFor(pair)};
    };
  }
  if (languages.targets.empty()) languages.sources.clear();
  return languages;
}

}  // namespace pentad::jobs
