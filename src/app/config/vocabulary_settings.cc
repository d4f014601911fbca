#include "app/config/vocabulary_settings.h"

#include "app/config/configurables.h"
#include "app/config/values.h"
#include "base/files.h"
#include "remote/hub.h"
#include "remote/url_cache.h"

namespace pentad::app {

using Kind = text::VocabularySpec::Kind;

text::VocabularySpec ReadVocabularySpec(const gin::Config& config, std::string model) {
  const gin::Arguments settings = config.ArgumentsOf(kVocabulary);
  const gin::Value extra_ids = settings["extra_ids"];
  return {settings["kind"].Choose<Kind>({{"pieces", Kind::kPieces}, {"bytes", Kind::kBytes}}),
          std::move(model),
          extra_ids.IsNone() ? 0 : static_cast<int32_t>(extra_ids.AsInt(0, 1 << 16)),
          settings.Get<std::vector<std::string>>("added_tokens")};
}

std::string VocabularySettingsText(const text::VocabularySpec& spec) {
  return fmt::format("{}:\n  kind = '{}'\n  extra_ids = {}\n", kVocabulary,
                     spec.kind == Kind::kBytes ? "bytes" : "pieces", spec.extra_ids) +
         (spec.added_tokens.empty()
              ? ""
              : fmt::format("  added_tokens = {}\n", GinList(spec.added_tokens)));
}

text::VocabularySpec FetchSentencePiece(const std::string& location) {
  const bool with_sentinels = location == kT5VocabularyUrl;
  if (!with_sentinels && location != "gs://t5-data/vocabs/cc_all.32000/sentencepiece.model") {
    return {Kind::kPieces, ReadFile(remote::LocalPath(location)), 0, {}};
  }
  const auto file = remote::FetchHubFile("google-t5/t5-small", "spiece.model");
  if (!file)
    throw Error("google-t5/t5-small has no spiece.model, which stands in for {}", location);
  return {Kind::kPieces, ReadFile(*file), with_sentinels ? 100 : 0, {}};
}

}  // namespace pentad::app
