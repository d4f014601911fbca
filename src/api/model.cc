#include "pentad/model.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "api/boundary.h"
#include "api/setting_reader.h"
#include "base/log.h"
#include "decode/encoder.h"
#include "decode/translator.h"
#include "eval/scorer.h"
#include "jobs/loaded_model.h"
#include "jobs/translate/translate.h"

namespace pentad {
namespace {

std::vector<std::string> Prompted(const data::Prompt& prompt,
                                  const std::vector<std::string>& inputs) {
  std::vector<std::string> prompted;
  for (const std::string& input : inputs)
    prompted.push_back(prompt.InputFor(input, {"input", std::ssize(prompted) + 1}));
  return prompted;
}

// Each replica decodes on a thread of its own. Only the caller's may ask, and the others follow it.
Interruption OnThisThread(const Interruption& interruption) {
  return [interruption, caller = std::this_thread::get_id(),
          interrupted = std::make_shared<std::atomic<bool>>(false)] {
    if (*interrupted) throw Error("interrupted");
    if (!interruption || std::this_thread::get_id() != caller) return;
    try {
      interruption();
    } catch (...) {
      *interrupted = true;
      throw;
    }
  };
}

jobs::LoadedModel LoadWith(const std::string& location, Settings settings) {
  settings.push_back({"model", location});
  jobs::LoadedModel loaded(api::PlanOf(settings, api::Accepted::kModel),
                           {.leaves_search_open = true});
  // Reading them checks them.
  loaded.settings.Generation();
  loaded.settings.Prompt();
  return loaded;
}

}  // namespace

struct Model::State {
  // What Generate needs for one choice of settings.
  struct Decoding {
    Decoding(const jobs::LoadedModel& loaded, const plan::Settings& settings,
             Interruption interruption)
        : options(settings.Generation()),
          n_best(settings.decoding.n_best),
          prompt(settings.Prompt()) {
      options.before_each_step = std::move(interruption);
      text::VocabularySpec spec = loaded.vocabulary_spec;
      if (std::exchange(spec.languages, settings.vocabulary.languages) !=
          settings.vocabulary.languages)
        for_languages = text::MakeVocabulary(spec, "the vocabulary");
      const text::Vocabulary& vocabulary = for_languages ? *for_languages : *loaded.vocabulary;
      vocabulary.RequireLanguages();
      translator.emplace(*loaded.model, vocabulary, *loaded.backend, options);
    }

    decode::GeneratorOptions options;
    int64_t n_best;
    data::Prompt prompt;
    std::unique_ptr<text::Vocabulary> for_languages;  // If they are not those of the model.
    std::optional<decode::Translator> translator;
  };

  explicit State(jobs::LoadedModel model) : loaded(std::move(model)) {}

  plan::Settings SettingsWith(const Settings& search) const {
    plan::Settings settings = api::PlanOf(search, api::Accepted::kSearch).over(loaded.settings);
    settings.RequireEffects(kInferring);
    settings.RefuseChangesToModel(loaded.settings);
    return settings;
  }

  // Compiled programs are kept for as long as the settings stay the same.
  Decoding& DecodingFor(const Settings& search) {
    std::vector<std::vector<std::string>> key;
    for (const Setting& setting : search) key.emplace_back(setting.words).push_back(setting.name);
    if (decoding && key == decoding_key) return *decoding;
    decoding.emplace(loaded, SettingsWith(search), [this] { interruption(); });
    decoding_key = key;
    return *decoding;
  }

  // Calls visit(examples) for each batch of the pairs, within the model's limits.
  void ForEachBatch(const std::vector<std::string>& inputs, const std::vector<std::string>& targets,
                    const Interruption& between_batches,
                    const std::function<void(const std::vector<data::Example>&)>& visit) const {
    loaded.vocabulary->RequireLanguages();
    const decode::GeneratorOptions options = loaded.settings.Generation();
    const std::vector<std::string> sources = Prompted(loaded.settings.Prompt(), inputs);
    const data::LengthLimits limits = loaded.settings.ScoringLimits();
    data::CutCounts cuts;
    std::vector<data::Example> batch;
    for (int64_t i = 0; i < std::ssize(sources); ++i) {
      batch.push_back(
          data::MakeExample(i, {sources[i], targets[i]}, *loaded.vocabulary, limits, cuts));
      if (cuts.examples > 0 && !options.text.truncates &&
          !loaded.settings.IsGiven(&loaded.settings.decoding.max_length))
        throw InputError(
            "text {} has more than {} tokens. The setting truncate shortens such texts.", i + 1,
            loaded.settings.LongestText());
      if (std::ssize(batch) < options.batch_size && i + 1 < std::ssize(sources)) continue;
      if (between_batches) between_batches();
      visit(std::exchange(batch, {}));
    }
    if (cuts.examples == 0) return;
    LogWarning(
        "truncated {} text(s), losing {} input and {} target token(s). max_source_length and max_length "
        "raise the limits.",
        cuts.examples, cuts.source_tokens, cuts.target_tokens);
  }

  std::mutex mutex;
  jobs::LoadedModel loaded;
  Interruption interruption;
  std::vector<std::vector<std::string>> decoding_key;
  std::optional<Decoding> decoding;
  std::optional<eval::Scorer> scorer;
  std::optional<decode::Encoder> encoder;
};

Model::Model(const std::string& location, const Settings& settings)
    : state_(
          std::make_unique<State>(api::AtBoundary([&] { return LoadWith(location, settings); }))) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

std::vector<Generation> Model::Generate(const std::vector<std::string>& inputs,
                                        const Settings& search, const Interruption& interruption) {
  const std::lock_guard lock(state_->mutex);
  return api::AtBoundary([&] {
    State::Decoding& decoding = state_->DecodingFor(search);
    state_->interruption = OnThisThread(interruption);
    std::vector<Generation> results;
    decode::LimitReport limits;
    for (const decode::Translation& translation :
         decoding.translator->Translate(Prompted(decoding.prompt, inputs))) {
      if (!translation.refusal.empty())
        throw InputError("input {}: {}", results.size() + 1, translation.refusal);
      Generation& result = results.emplace_back(Generation{
          .texts = {},
          .scores = {},
          .input_tokens_cut = translation.source_tokens_cut,
          .hit_length_limit = translation.best().hit_length_limit,
          .flags = translation.flags,
          .probabilities = {translation.probabilities.begin(), translation.probabilities.end()}});
      for (const decode::Translation::Output& output : translation.Best(decoding.n_best)) {
        result.texts.push_back(output.text);
        result.scores.push_back(output.score);
      }
      limits.Add(translation, std::ssize(results));
    }
    limits.Log(decoding.options.limits);
    return results;
  });
}

TranslationReport Model::Translate(const std::string& input, const std::string& output,
                                   const Settings& settings, const Interruption& interruption) {
  const std::lock_guard lock(state_->mutex);
  return api::AtBoundary([&] {
    if (output.empty() || output == "-") throw InputError("the output must be a file or a folder");
    jobs::TranslateOptions options{.input = input, .output = output};
    const plan::Settings chosen =
        state_->SettingsWith(api::WithoutTranslateOptions(settings, options));
    // Its caches would be overwritten.
    state_->decoding.reset();
    jobs::DocumentTranslator translator(state_->loaded, chosen, options,
                                        OnThisThread(interruption));
    jobs::TranslateReport report = jobs::TranslateFiles(translator, options, {});
    TranslationReport result{
        report.files, report.files_done_before,  report.translated, report.reused,
        {},           std::move(report.failures)};
    for (const auto& doubt : report.doubts)
      result.review.push_back(
          {doubt.file, doubt.line, doubt.source, doubt.translation, doubt.flags});
    return result;
  });
}

std::vector<double> Model::Score(const std::vector<std::string>& inputs,
                                 const std::vector<std::string>& targets,
                                 const Interruption& interruption) {
  const std::lock_guard lock(state_->mutex);
  return api::AtBoundary([&] {
    if (inputs.size() != targets.size())
      throw InputError("there are {} inputs but {} targets", inputs.size(), targets.size());
    std::optional<eval::Scorer>& kept = state_->scorer;
    eval::Scorer& scorer =
        kept ? *kept
             : kept.emplace(*state_->loaded.model, state_->loaded.vocabulary->special(),
                            *state_->loaded.backend);
    std::vector<double> scores;
    state_->ForEachBatch(inputs, targets, interruption,
                         [&](const std::vector<data::Example>& batch) {
                           for (const double score : scorer.Score(batch, std::ssize(batch)))
                             scores.push_back(score);
                         });
    return scores;
  });
}

std::vector<Encoding> Model::Encode(const std::vector<std::string>& inputs,
                                    const Interruption& interruption) {
  const std::lock_guard lock(state_->mutex);
  return api::AtBoundary([&] {
    std::optional<decode::Encoder>& kept = state_->encoder;
    decode::Encoder& encoder =
        kept ? *kept : kept.emplace(*state_->loaded.model, *state_->loaded.backend->Replicas()[0]);
    std::vector<Encoding> encodings;
    const std::vector<std::string> no_targets(inputs.size());
    state_->ForEachBatch(
        inputs, no_targets, interruption, [&](const std::vector<data::Example>& batch) {
          std::vector<std::vector<int32_t>> sources;
          for (const data::Example& example : batch) sources.push_back(example.inputs);
          for (const Tensor& states : encoder.Encode(sources)) {
            const std::span<float> values = states.elements<float>();
            encodings.push_back(
                {states.shape()[0], states.shape()[1], {values.begin(), values.end()}});
          }
        });
    return encodings;
  });
}

std::vector<int32_t> Model::Tokenize(const std::string& text) const {
  return api::AtBoundary([&] { return state_->loaded.vocabulary->Encode(text); });
}

std::string Model::Detokenize(const std::vector<int32_t>& ids) const {
  return api::AtBoundary([&] { return state_->loaded.vocabulary->Decode(ids); });
}

}  // namespace pentad
