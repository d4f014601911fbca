#include "app/train_benchmark.h"

#include <algorithm>

#include "app/configurables.h"
#include "app/corpus.h"
#include "app/settings.h"
#include "base/error.h"
#include "base/random.h"
#include "base/system.h"
#include "data/prefetcher.h"
#include "kernels/machine.h"

namespace pentad::app {
namespace {

constexpr int64_t kWarmupSteps = 3;

class RandomTokenStream : public data::BatchStream {
 public:
  RandomTokenStream(const models::BatchShape& shape, int64_t vocab_size)
      : shape_(shape), vocab_size_(vocab_size) {}

  data::GlobalBatch Next() override {
    std::vector<data::Example> examples;
    for (int64_t row = 0; row < shape_.rows; ++row) {
      examples.push_back(
          {position_++, Sentence(shape_.source_length), Sentence(shape_.target_length)});
    }
    data::Batch batch = data::MakeBatch(examples, {.pack = false});
    return {{batch}, batch.examples, batch.source_tokens, batch.target_tokens, position_, {}};
  }

 private:
  std::vector<int32_t> Sentence(int64_t length) {
    constexpr int32_t kFirstWord = text::kUnknownId + 1;
    std::vector<int32_t> ids(length, text::kEosId);
    std::generate(ids.begin(), ids.end() - 1, [&] {
      return kFirstWord + static_cast<int32_t>(random_.Below(vocab_size_ - kFirstWord));
    });
    return ids;
  }

  models::BatchShape shape_;
  int64_t vocab_size_;
  int64_t position_ = 0;
  Random random_{0};
};

struct Workload {
  std::unique_ptr<data::BatchStream> stream;
  int64_t vocab_size;
};

Workload RandomWorkload(gin::Config& config, const models::BatchShape& shape) {
  const gin::Value size = config.ArgumentsOf(kVocabulary)["size"];
  const int64_t vocab_size = size.IsNone() ? 8000 : size.AsInt(4, 1 << 20);
  if (const gin::Value batch = config.ArgumentsOf(kRun)["batch_size"]; !batch.IsNone()) {
    batch.Fail("on random tokens it is --shape that gives the batch.");
  }
  ChooseRecipe(config,
               {1 << 20, vocab_size, static_cast<double>(shape.source_length),
                static_cast<double>(shape.target_length)},
               0);
  return {std::make_unique<RandomTokenStream>(shape, vocab_size), vocab_size};
}

Workload RealWorkload(gin::Config& config, const data::PairFiles& files) {
  std::vector<data::TextPair> pairs = data::ReadPairs(files);
  const std::shared_ptr<const text::Vocabulary> vocabulary =
      text::LoadSentencePiece(ObtainVocabulary(config, pairs), "the vocabulary");
  ChooseRecipe(config, Summarize(pairs, *vocabulary, config), 0);
  return {std::make_unique<data::TrainingStream>(std::move(pairs), vocabulary,
                                                 ReadStreamOptions(config)),
          vocabulary->size()};
}

}  // namespace

BenchmarkResult BenchmarkTraining(const JobOptions& job, const BenchmarkOptions& options) {
  gin::Config config = LoadConfig(job);
  const data::PairFiles files = ReadPairFiles(config, "train_files");
  if (options.shape && !files.paths.empty()) throw InputError("give --shape or --data, not both");
  Workload workload =
      files.paths.empty()
          ? RandomWorkload(config, options.shape.value_or(models::BatchShape{128, 16, 16}))
          : RealWorkload(config, files);
  data::Prefetcher batches(std::move(workload.stream));
  const models::TransformerConfig model_config = ReadModelConfig(config, workload.vocab_size);
  const auto model = models::MakeTransformer(model_config);
  const auto optimizer = optim::MakeAdam(ReadAdamOptions(config));
  const auto backend = MakeBackend(job);
  train::Trainer trainer(*model, *optimizer, *backend, ReadTrainerOptions(config));
  trainer.Initialize();

  std::vector<double> times;
  double seconds = 0, tokens = 0, flops = 0;
  for (int64_t step = 1; step <= kWarmupSteps + options.steps; ++step) {
    const double start = MonotonicSeconds();
    const data::GlobalBatch batch = batches.Next();
    if (!trainer.Step(step, batch, 1e-4).applied)
      throw Error("the loss of step {} is not finite", step);
    if (step <= kWarmupSteps) continue;
    seconds += times.emplace_back(MonotonicSeconds() - start);
    tokens += static_cast<double>(batch.source_tokens + batch.target_tokens);
    const auto examples = static_cast<double>(batch.examples);
    flops +=
        examples * model_config.TrainingFlops(static_cast<double>(batch.source_tokens) / examples,
                                              static_cast<double>(batch.target_tokens) / examples);
  }
  std::sort(times.begin(), times.end());
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double peak_mib = static_cast<double>(PeakMemoryBytes()) / (1 << 20);
  ThreadPool pool(job.threads);
  return {median,
          tokens / seconds,
          flops / seconds / 1e9,
          peak_mib,
          kernels::MeasurePeakGflops(pool, 0.3),
          kernels::InstructionSetName()};
}

}  // namespace pentad::app
