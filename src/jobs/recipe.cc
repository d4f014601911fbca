#include "jobs/recipe.h"

#include <algorithm>
#include <cmath>

#include "base/parsing.h"
#include "models/transformer/transformer.h"

namespace pentad::jobs {
namespace {

struct ModelSize {
  int64_t width, layers;

  double layer_parameters() const { return 28.0 * static_cast<double>(width * width * layers); }
};

constexpr ModelSize kSizes[] = {{64, 2},  {96, 2},  {128, 2}, {128, 3}, {128, 4},
                                {192, 4}, {256, 4}, {384, 6}, {512, 6}};

// A model is worth its cost only if it sees this many target tokens for each parameter, and only
// if the corpus has a token for every so many of them.
constexpr double kLeastTokensSeenPerParameter = 4, kLeastTokensSeenUnderMuon = 2.2;
constexpr double kMostParametersPerCorpusToken = 4;

// What a run without a limit sees.
constexpr double kDefaultEpochs = 12;
constexpr double kLeastDefaultSteps = 1000;
// A model that is already trained needs this share of that.
constexpr double kFineTuningShare = 0.25;

void SetOpenSizes(models::StackShape& shape, const ModelSize& size) {
  if (shape.embed_size == 0) shape.embed_size = size.width;
  if (shape.num_encoder_layers == models::Architecture::kUnchosen)
    shape.num_encoder_layers = size.layers;
  if (shape.num_decoder_layers == 0) shape.num_decoder_layers = size.layers;
  if (shape.num_heads > 0) return;
  // Heads fill whole vectors, and a narrow model still gets several.
  const int64_t width = shape.embed_size;
  shape.num_heads = std::max<int64_t>(1, width / (width < 128 ? 16 : width < 384 ? 32 : 64));
  while (width % shape.num_heads != 0) --shape.num_heads;
}

bool UsesMuon(const plan::Settings& settings) { return settings.run.optimizer == "muon"; }

// For each step. Muon takes about so many for each parameter of the layers, times the width.
double OptimizerFlops(const plan::Settings& settings, const models::StackShape& shape) {
  constexpr double kMuonFlops = 11;
  const auto width = static_cast<double>(shape.embed_size);
  const auto squares =
      static_cast<double>(12 * shape.num_encoder_layers + 16 * shape.num_decoder_layers);
  return UsesMuon(settings) ? kMuonFlops * squares * width * width * width : 0;
}

// Its cost grows with the width and not with the batch, until it outweighs the steps that it saves.
bool MuonCostsTooMuch(const plan::Settings& settings, const CorpusSummary& corpus,
                      double examples_in_a_step) {
  constexpr double kMostShareOfStep = 0.6;
  const models::ModelSpec model = settings.Model(corpus.vocab_size);
  return OptimizerFlops(settings, model.shape()) >
         kMostShareOfStep * examples_in_a_step *
             model.TrainingFlops(corpus.source_tokens, corpus.target_tokens);
}

// Whoever gives a width is describing a model of their own, and gets the classic one.
void ModernizeTransformer(plan::Settings& settings) {
  auto* const transformer =
      dynamic_cast<models::TransformerArchitecture*>(&settings.architecture());
  if (transformer == nullptr) return;
  models::TransformerConfig& config = transformer->config;
  const models::StackShape& shape = config.shape;
  const int64_t head_size =
      shape.head_size > 0 ? shape.head_size : shape.embed_size / shape.num_heads;
  if (settings.OriginOf(&config.qk_norm) == nullptr) config.qk_norm = true;
  if (settings.OriginOf(&config.rotary) == nullptr) config.rotary = head_size % 2 == 0;
}

// How many examples the run will see, counting repeats.
double ExamplesSeen(const plan::Settings& settings, const CorpusSummary& corpus, double gflops,
                    int64_t batch_size) {
  const double in_a_step = ExamplesInAStep(settings, corpus, batch_size);
  const plan::Count steps = settings.run.StepLimit(corpus.examples, in_a_step);
  const std::optional<double> minutes = settings.run.minutes;
  if (!steps && !minutes) {
    return (settings.fine_tunes() ? kFineTuningShare : 1) *
           std::max(kDefaultEpochs * static_cast<double>(corpus.examples),
                    kLeastDefaultSteps * in_a_step);
  }
  const double by_steps = steps ? static_cast<double>(*steps) * in_a_step : INFINITY;
  if (!minutes) return by_steps;
  const models::ModelSpec model = settings.Model(corpus.vocab_size);
  const double flops = model.TrainingFlops(corpus.source_tokens, corpus.target_tokens) +
                       OptimizerFlops(settings, model.shape()) / in_a_step;
  return std::min(by_steps, *minutes * 60 * gflops * 1e9 / flops);
}

// The batch that the corpus alone calls for: about 2,500 tokens, and less for a small corpus.
int64_t LargestBatch(const CorpusSummary& corpus) {
  int64_t batch = 128;
  const double tokens = corpus.source_tokens + corpus.target_tokens;
  while (batch > 16 && (static_cast<double>(batch) * tokens > 4000 || batch * 50 > corpus.examples))
    batch /= 2;
  return batch;
}

ModelSize ChooseSize(const plan::Settings& settings, const CorpusSummary& corpus, double gflops,
                     int64_t batch_size) {
  const double corpus_tokens = static_cast<double>(corpus.examples) * corpus.target_tokens;
  ModelSize chosen = kSizes[0];
  for (const ModelSize& size : kSizes) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): its architecture is changed.
    const plan::Settings trial = settings;
    SetOpenSizes(trial.architecture().shape(), size);
    const double tokens_seen =
        ExamplesSeen(trial, corpus, gflops, batch_size) * corpus.target_tokens;
    if (tokens_seen >=
            (UsesMuon(settings) ? kLeastTokensSeenUnderMuon : kLeastTokensSeenPerParameter) *
                size.layer_parameters() &&
        size.layer_parameters() <= kMostParametersPerCorpusToken * corpus_tokens) {
      chosen = size;
    }
  }
  return chosen;
}

// Dropout only pays once a model has seen its data often enough to learn it by heart.
double DropoutFor(double epochs) {
  return epochs < 5 ? 0 : epochs < 15 ? 0.05 : epochs < 40 ? 0.1 : 0.2;
}

double PeakRate(const plan::Settings& settings, const models::ModelSpec& model,
                double batch_tokens) {
  const auto width = static_cast<double>(model.shape().embed_size);
  // Wider models, smaller batches and norms after the residual all need a gentler rate.
  const double afresh = 0.004 * std::pow(128 / width, 0.75) *
                        std::pow(std::min(batch_tokens / 1200, 2.0), 0.3) *
                        (model.architecture->pre_norm() ? 1 : 0.3);
  // An adapter starts at zero and has few parameters, so it bears a higher rate.
  const double tuning = (model.lora ? 2e-3 : 3e-4) * std::pow(512 / width, 0.75);
  const double rate = settings.optimizer().UsualRate(settings.fine_tunes() ? tuning : afresh,
                                                     settings.fine_tunes());
  return ParseDecimal(fmt::format("{:.2g}", rate)).value_or(rate);
}

}  // namespace

int32_t ChooseVocabularySize(int64_t text_bytes) {
  const double thousands = std::round(3 * std::sqrt(static_cast<double>(text_bytes)) / 1000);
  return 1000 * static_cast<int32_t>(std::clamp(thousands, 1.0, 32.0));
}

double ExamplesInAStep(const plan::Settings& settings, const CorpusSummary& corpus,
                       int64_t batch_size) {
  const data::LengthLimits& limits = settings.data.limits;
  const double share_of_row =
      std::max(corpus.source_tokens / static_cast<double>(std::max<int64_t>(limits.source, 1)),
               corpus.target_tokens / static_cast<double>(limits.target));
  const bool is_packed = settings.run.batch_counts_rows && settings.data.pack && share_of_row > 0;
  return static_cast<double>(batch_size) *
         (is_packed ? std::max(1.0, std::floor(1 / share_of_row)) : 1);
}

bool ChooseRecipe(plan::Settings& settings, const CorpusSummary& corpus, double gflops) {
  const plan::Settings as_given = settings;
  plan::Run& run = settings.run;
  models::Architecture& architecture = settings.architecture();
  int64_t batch = run.batch_size.value_or(
      std::min<int64_t>(LargestBatch(corpus), settings.fine_tunes() ? 32 : 128));
  const bool chooses_size = architecture.shape().embed_size == 0;
  SetOpenSizes(architecture.shape(), ChooseSize(settings, corpus, gflops, batch));
  if (chooses_size) ModernizeTransformer(settings);

  // A short run gains more from many steps than from steady ones.
  const double wanted_steps = UsesMuon(settings) ? 1500 : 3000;
  while (!run.batch_size && !run.steps && batch > 32 &&
         ExamplesSeen(settings, corpus, gflops, batch) <
             wanted_steps * static_cast<double>(batch)) {
    batch /= 2;
  }
  run.batch_size = batch;
  if (UsesMuon(settings) && settings.OriginOf(&run.optimizer) == nullptr &&
      !settings.HasSettingsOf("MuonOptimizer") &&
      MuonCostsTooMuch(settings, corpus, ExamplesInAStep(settings, corpus, batch))) {
    settings = as_given;
    settings.run.optimizer = "adam";
    return ChooseRecipe(settings, corpus, gflops);
  }
  const double examples = ExamplesSeen(settings, corpus, gflops, batch),
               in_a_step = ExamplesInAStep(settings, corpus, batch);
  const double steps = std::ceil(examples / in_a_step);
  if (!run.steps && !run.epochs && !run.minutes) run.steps = std::llround(steps);
  if (architecture.dropout_rate() == models::Architecture::kUnchosen)
    architecture.dropout_rate() =
        settings.fine_tunes() ? 0.1 : DropoutFor(examples / static_cast<double>(corpus.examples));

  plan::Schedule& schedule = settings.schedule;
  if (!schedule.factors.empty()) return chooses_size;
  if (!schedule.peak)
    schedule.peak =
        PeakRate(settings, settings.Model(corpus.vocab_size), in_a_step * corpus.target_tokens);
  if (!schedule.warmup_steps)
    schedule.warmup_steps =
        std::llround(std::clamp(steps * (architecture.pre_norm() ? 0.08 : 0.2), 1.0, 4000.0));
  return chooses_size;
}

}  // namespace pentad::jobs
