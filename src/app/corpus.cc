#include "app/corpus.h"

#include "app/configurables.h"
#include "app/settings.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "checkpoint/checkpoint_store.h"
#include "data/validation_split.h"
#include "text/vocabulary_trainer.h"

namespace pentad::app {

Corpus LoadCorpus(const gin::Config& config) {
  const data::PairFiles train_files = ReadPairFiles(config, "train_files");
  const data::PairFiles valid_files = ReadPairFiles(config, "valid_files");
  if (train_files.paths.empty()) {
    throw InputError("there is nothing to train on. Give --data FILE, or --data SOURCES TARGETS.");
  }
  Corpus corpus{data::ReadPairs(train_files), {}};
  if (!valid_files.paths.empty()) {
    corpus.valid = data::ReadPairs(valid_files);
  } else if (const int64_t wanted = config.ArgumentsOf(kData)["validation_size"].AsInt(0);
             wanted > 0) {
    // Not the run's seed, so that runs on one file can be compared.
    data::ValidationSplit split = data::SplitForValidation(std::move(corpus.train), wanted, 0);
    corpus = {std::move(split.train), std::move(split.valid)};
  }
  return corpus;
}

std::string ObtainVocabulary(gin::Config& config, std::span<const data::TextPair> pairs) {
  const gin::Arguments settings = config.ArgumentsOf(kVocabulary);
  if (const auto file = settings.Get<std::optional<std::string>>("file")) {
    return ReadVocabularyBytes(*file);
  }
  std::vector<std::string_view> sentences;
  int64_t bytes = 0;
  for (const auto& [source, target] : pairs) {
    sentences.insert(sentences.end(), {source, target});
    bytes += std::ssize(source) + std::ssize(target);
  }
  if (settings["size"].IsNone()) {
    config.ParseBinding(fmt::format("{}.size = {}", kVocabulary, ChooseVocabularySize(bytes)),
                        "the recipe");
  }
  const text::VocabularyOptions options{
      static_cast<int32_t>(settings["size"].AsInt(8, 1 << 20)),
      settings["algorithm"].Choose<text::PieceModel>(
          {{"bpe", text::PieceModel::kBpe}, {"unigram", text::PieceModel::kUnigram}})};
  LogInfo("Learning a vocabulary of up to {} pieces...", WithCommas(options.size));
  return text::TrainSentencePiece(sentences, options);
}

std::string ReadVocabularyBytes(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) return ReadFile(path);
  return checkpoint::ReadCheckpoint(checkpoint::ResolveModel(path),
                                    checkpoint::Contents::kNoTensors)
      .vocabulary;
}

CorpusSummary Summarize(std::span<const data::TextPair> pairs, const text::Vocabulary& vocabulary,
                        const gin::Config& config) {
  constexpr int64_t kSampleSize = 2000;
  const data::LengthLimits limits = ReadLengthLimits(config);
  CorpusSummary summary{std::ssize(pairs), vocabulary.size(), 0, 0};
  const int64_t count = std::min(kSampleSize, summary.pairs);
  data::CutCounts cuts;
  for (int64_t i = 0; i < count; ++i) {
    const data::Example example =
        data::MakeExample(i, pairs[i * summary.pairs / count], vocabulary, limits, cuts);
    summary.source_tokens +=
        static_cast<double>(example.inputs.size()) / static_cast<double>(count);
    summary.target_tokens +=
        static_cast<double>(example.targets.size()) / static_cast<double>(count);
  }
  return summary;
}

}  // namespace pentad::app
