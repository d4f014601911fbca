#include "app/native/corpus.h"

#include "app/config/configurables.h"
#include "app/native/prompt.h"
#include "data/records/file_sources.h"
#include "data/validation_split.h"
#include "tasks/sources.h"
#include "tasks/task_stream.h"

namespace pentad::app {
namespace {

constexpr int64_t kSummarySample = 2000;

std::string ColumnName(const gin::Value& value) {
  if (value.IsNone()) return "";
  return value.kind() == gin::Expression::Kind::kInt ? value.ToString() : value.As<std::string>();
}

std::vector<std::filesystem::path> PathsIn(const gin::Value& value) {
  const auto paths = value.As<std::vector<std::string>>();
  return {paths.begin(), paths.end()};
}

data::PairFiles PairFilesOf(const gin::Arguments& settings, std::string_view parameter,
                            std::string_view other) {
  data::PairFiles files{PathsIn(settings[parameter])};
  if (files.paths.size() > 2)
    settings[parameter].Fail("it takes one file of pairs, or two aligned files.");
  // Aligned files have no columns, so there the flags are meant for the other set, if it has some.
  if (files.paths.size() != 2 || settings[other].Items().size() != 1) {
    files.source_column = ColumnName(settings["source_column"]);
    files.target_column = ColumnName(settings["target_column"]);
  }
  return files;
}

CorpusSummary SummaryOf(int64_t examples, const text::Vocabulary& vocabulary,
                        std::span<const tasks::TaskExample> sample) {
  CorpusSummary summary{examples, vocabulary.size(), 0, 0};
  for (const tasks::TaskExample& example : sample) {
    summary.source_tokens +=
        static_cast<double>(example.tokens.inputs.size()) / static_cast<double>(sample.size());
    summary.target_tokens +=
        static_cast<double>(example.tokens.targets.size()) / static_cast<double>(sample.size());
  }
  return summary;
}

class PairCorpus : public Corpus {
 public:
  explicit PairCorpus(const gin::Config& config) : prompt_(config) {
    const gin::Arguments settings = config.ArgumentsOf(kData);
    train_ = prompt_.ReadPairs(PairFilesOf(settings, "train_files", "valid_files"));
    if (!settings["valid_files"].Items().empty()) {
      valid_ = prompt_.ReadPairs(PairFilesOf(settings, "valid_files", "train_files"));
    } else if (const int64_t wanted = settings["validation_size"].AsInt(0); wanted > 0) {
      // Not the run's seed, so that runs on one file can be compared.
      data::ValidationSplit split = data::SplitForValidation(std::move(train_), wanted, 0);
      train_ = std::move(split.train);
      valid_ = std::move(split.valid);
    }
  }

  std::string Fingerprint() const override { return data::Fingerprint(train_); }
  std::vector<std::string_view> Targets() const override { return Side(&data::TextPair::target); }
  std::vector<std::string_view> Sources() const override { return Side(&data::TextPair::source); }

  CorpusSummary Summarize(const text::Vocabulary& vocabulary,
                          const data::LengthLimits& limits) const override {
    const int64_t count = std::min(kSummarySample, std::ssize(train_));
    std::vector<data::TextPair> sample;
    for (int64_t i = 0; i < count; ++i) sample.push_back(train_[i * std::ssize(train_) / count]);
    return SummaryOf(std::ssize(train_), vocabulary, eval::ExamplesOf(sample, vocabulary, limits));
  }

  eval::EvalSet Validation(const text::Vocabulary& vocabulary,
                           const data::StreamOptions& options) const override {
    return {prompt_.Scoring(), eval::ExamplesOf(valid_, vocabulary, options.limits)};
  }

  std::unique_ptr<data::BatchStream> TakeStream(VocabularyPtr vocabulary,
                                                const data::StreamOptions& options,
                                                const checkpoint::Progress& progress) override {
    return std::make_unique<data::TrainingStream>(std::move(train_), std::move(vocabulary), options,
                                                  progress.examples_seen);
  }

 private:
  std::vector<std::string_view> Side(std::string data::TextPair::*side) const {
    std::vector<std::string_view> texts;
    for (const data::TextPair& pair : train_) texts.emplace_back(pair.*side);
    return texts;
  }

  Prompt prompt_;
  std::vector<data::TextPair> train_, valid_;
};

class TextCorpus : public Corpus {
 public:
  explicit TextCorpus(const gin::Arguments& settings)
      : objective_(settings.Get<std::string>("objective")) {
    const tasks::Objective objective = tasks::ObjectiveNamed(objective_);
    task_ = tasks::TextTask(PathsIn(settings["train_files"]), objective);
    task_.metrics = {std::string(tasks::kPerplexity)};
    if (const auto named = settings.Get<std::vector<std::string>>("metrics");
        !named.empty() && named != task_.metrics) {
      settings["metrics"].Fail("an objective is scored only by perplexity.");
    }
    if (const auto valid_files = PathsIn(settings["valid_files"]); !valid_files.empty()) {
      const std::shared_ptr<const data::RecordSource> train =
          data::OpenText(PathsIn(settings["train_files"]));
      const std::shared_ptr<const data::RecordSource> valid = data::OpenText(valid_files);
      task_.source = {{"train", "validation"},
                      [=](const std::string& split) { return split == "train" ? train : valid; }};
    }
    for (const data::Record& record : data::ReadAllRecords(*task_.Open("train"))) {
      paragraphs_.push_back({"", data::FieldText(record, "text")});
    }
  }

  std::string Fingerprint() const override {
    return data::Fingerprint(paragraphs_) + '-' + objective_;
  }
  std::vector<std::string_view> Sources() const override { return {}; }
  std::vector<std::string_view> Targets() const override {
    std::vector<std::string_view> texts;
    for (const data::TextPair& paragraph : paragraphs_) texts.emplace_back(paragraph.target);
    return texts;
  }

  CorpusSummary Summarize(const text::Vocabulary& vocabulary,
                          const data::LengthLimits& limits) const override {
    return SummaryOf(std::max<int64_t>(1, tasks::CountExamples(task_, "train", vocabulary, limits)),
                     vocabulary,
                     eval::FirstExamples(task_, "train", vocabulary, limits,
                                         data::Layout::kEncoderDecoder, 100));
  }

  eval::EvalSet Validation(const text::Vocabulary& vocabulary,
                           const data::StreamOptions& options) const override {
    if (!task_.HasSplit("validation")) return {task_, {}};
    return {task_, eval::FirstExamples(task_, "validation", vocabulary, options.limits,
                                       options.packing.layout, kSummarySample)};
  }

  std::unique_ptr<data::BatchStream> TakeStream(VocabularyPtr vocabulary,
                                                const data::StreamOptions& options,
                                                const checkpoint::Progress& progress) override {
    paragraphs_ = {};
    return tasks::MakeTaskStream({{task_}}, std::move(vocabulary),
                                 {.limits = options.limits,
                                  .batch_size = options.batch_size,
                                  .pack = options.packing.pack,
                                  .seed = options.seed,
                                  .micro_batches = options.micro_batches,
                                  .layout = options.packing.layout},
                                 progress.data_state);
  }

 private:
  std::string objective_;
  tasks::Task task_;
  std::vector<data::TextPair> paragraphs_;
};

}  // namespace

std::unique_ptr<Corpus> LoadCorpus(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kData);
  if (settings["train_files"].Items().empty()) {
    throw InputError("there is nothing to train on. Give --data FILE, or --data SOURCES TARGETS.");
  }
  if (settings["objective"].IsNone()) return std::make_unique<PairCorpus>(config);
  return std::make_unique<TextCorpus>(settings);
}

}  // namespace pentad::app
