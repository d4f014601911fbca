#include <fmt/ranges.h>

#include "base/log.h"
#include "base/wording.h"
#include "comm/world.h"
#include "interchange/model_source.h"
#include "jobs/recipe.h"
#include "jobs/starting_point.h"
#include "models/token_rows.h"
#include "text/coverage.h"

namespace pentad::jobs {
namespace {

std::string LearnVocabulary(plan::Settings& settings, const data::TextSample& sample,
                            int64_t text_bytes) {
  plan::Count& size = settings.vocabulary.size;
  if (!size) size = ChooseVocabularySize(text_bytes);
  if (*size < 8) settings.Refuse(&size, "it must be at least 8.");
  std::vector<std::string_view> sentences(sample.sources.begin(), sample.sources.end());
  sentences.insert(sentences.end(), sample.targets.begin(), sample.targets.end());
  const text::VocabularyOptions options{static_cast<int32_t>(*size), settings.vocabulary.algorithm};
  LogInfo("Learning a vocabulary of up to {} subwords...", WithCommas(options.size));
  comm::Group& world = comm::World();
  return comm::GatherTexts(
      world, world.is_leader() ? text::TrainSentencePiece(sentences, options) : "")[0];
}

void AddTokenRows(StartingPoint& start, const nn::NewTokens& tokens,
                  const std::vector<int32_t>& known_languages) {
  plan::Settings& settings = start.settings;
  TensorMap& weights = start.state.weights;
  int64_t& table_size = settings.architecture().shape().vocab_size;
  if (weights.empty()) {
    if (table_size < tokens.end()) table_size = 0;
    return;
  }
  TensorMap rows =
      models::DrawTokenRows(weights, tokens, settings.run.seed,
                            std::ssize(settings.vocabulary.new_languages), known_languages);
  if (settings.lora.rank) {
    settings.lora.new_tokens = tokens.count;
    return weights.merge(rows);
  }
  if (table_size == 0) table_size = settings.Model(tokens.first).shape().vocab_size;
  weights = models::WithTokenRows(Lazy(weights), tokens, rows).FetchAll();
  if (table_size < tokens.end()) start.state.optimizer.clear();
  table_size = std::max(table_size, tokens.end());
}

std::string SomeOf(const plan::Texts& tokens) {
  constexpr size_t kMostShown = 10;
  plan::Texts shown;
  for (const std::string& token : std::span(tokens).first(std::min(kMostShown, tokens.size()))) {
    const bool is_spaces = token.size() > 1 && token.find_first_not_of(' ') == std::string::npos;
    shown.push_back(is_spaces ? fmt::format("a run of {} spaces", token.size())
                              : fmt::format("{:?}", token));
  }
  return fmt::format("{}{}", fmt::join(shown, ", "), tokens.size() > kMostShown ? " and more" : "");
}

// The sample has every character of the corpus, other than of shards, whose start alone is read.
void AddMissingTokens(StartingPoint& start, const data::TextSample& sample) {
  plan::Vocabulary& vocabulary = start.settings.vocabulary;
  const std::string name = vocabulary.file.empty() ? "the vocabulary" : vocabulary.file;
  text::VocabularySpec before = vocabulary.Spec(start.state.vocabulary);
  const text::Languages languages = std::exchange(before.languages, {});
  text::VocabularySpec after = before;
  for (const std::string& code : vocabulary.new_languages) after = text::WithLanguage(after, code);
  const auto [covering, missing] = text::Cover(after, sample.sources, sample.targets, name);
  if (vocabulary.add_missing != false) {
    if (!missing.empty() && covering.added_tokens == after.added_tokens &&
        covering.rules == after.rules) {
      throw InputError(
          "the data has {}, which this vocabulary lacks and cannot gain. Take them out, or give --gin.PieceVocabulary.add_missing=False to train with the unknown token in their place.",
          SomeOf(missing));
    }
    if (!missing.empty()) LogInfo("The vocabulary gains {}.", SomeOf(missing));
    after = covering;
  } else if (start.settings.t5x && !missing.empty()) {
    LogInfo("As in T5X, the model loses {}, which its vocabulary lacks. --add-tokens adds them.",
            SomeOf(missing));
  }
  after.languages = languages;
  vocabulary.Describe(after);
  const int64_t count = std::ssize(after.added_tokens) - std::ssize(before.added_tokens);
  if (count == 0) return;
  const std::unique_ptr<text::Vocabulary> known = text::MakeVocabulary(before, name);
  AddTokenRows(start, {known->size(), count}, known->language_ids());
}

}  // namespace

void SettleVocabulary(StartingPoint& start, const data::Corpus& corpus,
                      const data::TextSample& sample, const plan::Format& format) {
  plan::Vocabulary& vocabulary = start.settings.vocabulary;
  const bool is_named = !start.has_model() && !vocabulary.file.empty();
  if (is_named) {
    const text::VocabularySpec named = interchange::OpenVocabulary(vocabulary.file, format);
    start.state.vocabulary = named.model;
    if (named.kind != text::VocabularySpec::Kind::kPieces) vocabulary.kind = named.kind;
    if (named.special != text::SpecialIds()) vocabulary.special = named.special;
    if (named.extra_ids > 0 && !vocabulary.extra_ids) vocabulary.extra_ids = named.extra_ids;
    if (!named.added_tokens.empty()) vocabulary.added_tokens = named.added_tokens;
    if (vocabulary.rules.empty()) vocabulary.rules = named.rules;
  }
  // A T5X job is meant to give T5X's results, from seqio's tokens.
  if (start.settings.t5x && vocabulary.added_tokens.empty() &&
      !start.settings.IsGiven(&vocabulary.rules))
    vocabulary.rules.clear();
  if (!vocabulary.add_missing) vocabulary.add_missing = !start.settings.t5x;
  if (!vocabulary.extra_ids)
    vocabulary.extra_ids = !start.has_model() && start.settings.has_objective() ? 100 : 0;
  if (vocabulary.kind == text::VocabularySpec::Kind::kBytes) {
    start.state.vocabulary.clear();
  } else if (!is_named && !start.has_model()) {
    start.state.vocabulary = LearnVocabulary(start.settings, sample, corpus.TextBytes());
  }
  AddMissingTokens(start, sample);
}

}  // namespace pentad::jobs
