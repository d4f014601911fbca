#include "app/settings.h"

#include <algorithm>
#include <cmath>

#include "app/configurables.h"

namespace pentad::app {
namespace {

// Far above any real model, and low enough that sizes cannot overflow.
constexpr int64_t kLargestSize = 1 << 20;
constexpr int64_t kMostSteps = int64_t{1} << 40;

double Positive(const gin::Value& value) {
  const auto number = value.As<double>();
  if (!(number > 0)) value.Fail("it must be above 0.");
  return number;
}

std::optional<double> OptionalPositive(const gin::Value& value, double unit = 1) {
  return value.IsNone() ? std::nullopt : std::optional(Positive(value) * unit);
}

double Fraction(const gin::Value& value) {
  const auto number = value.As<double>();
  if (!(number >= 0 && number < 1)) value.Fail("it must be at least 0 and below 1.");
  return number;
}

std::string ColumnName(const gin::Value& value) {
  if (value.IsNone()) return "";
  return value.kind() == gin::Expression::Kind::kInt ? value.ToString() : value.As<std::string>();
}

}  // namespace

std::optional<int64_t> OptionalInt(const gin::Value& value, int64_t least) {
  return value.IsNone() ? std::nullopt : std::optional(value.AsInt(least, kMostSteps));
}

models::TransformerConfig ReadModelConfig(const gin::Config& config, int64_t vocab_size) {
  const gin::Arguments settings = config.ArgumentsOf(kModel);
  const auto size = [&](std::string_view name) { return settings[name].AsInt(1, kLargestSize); };
  models::TransformerConfig model;
  model.vocab_size = vocab_size;
  model.num_encoder_layers = settings["num_encoder_layers"].AsInt(1, 1000);
  model.num_decoder_layers = settings["num_decoder_layers"].AsInt(1, 1000);
  model.embed_size = size("embed_size");
  model.num_heads = size("num_heads");
  if (settings["head_size"].IsNone() && model.embed_size % model.num_heads != 0) {
    settings["num_heads"].Fail(
        fmt::format("that does not divide the width of {}. Change either, or set head_size.",
                    model.embed_size));
  }
  model.head_size =
      settings["head_size"].IsNone() ? model.embed_size / model.num_heads : size("head_size");
  model.mlp_size = settings["mlp_size"].IsNone() ? 4 * model.embed_size : size("mlp_size");
  model.activation = settings["activation"].Choose<Activation>(
      {{"relu", Activation::kRelu}, {"gelu", Activation::kGeluTanh}});
  model.pre_norm = settings["norm_position"].Choose<bool>({{"pre", true}, {"post", false}});
  model.tie_embeddings = settings.Get<bool>("tie_embeddings");
  model.relative_buckets = settings["relative_buckets"].AsInt(0, 128);
  if (model.relative_buckets % 4 != 0) settings["relative_buckets"].Fail("4 must divide it.");
  model.dropout_rate = Fraction(settings["dropout_rate"]);
  model.label_smoothing = Fraction(settings["label_smoothing"]);
  return model;
}

data::PairFiles ReadPairFiles(const gin::Config& config, std::string_view parameter) {
  const gin::Arguments settings = config.ArgumentsOf(kData);
  const auto paths = settings.Get<std::vector<std::string>>(parameter);
  if (paths.size() > 2)
    settings[parameter].Fail("it takes one file of pairs, or two aligned files.");
  data::PairFiles files{{paths.begin(), paths.end()}};
  // Aligned files have no columns, so there the flags are meant for the other set, if it has some.
  const auto others = settings[parameter == "train_files" ? "valid_files" : "train_files"].Items();
  if (paths.size() != 2 || others.size() != 1) {
    files.source_column = ColumnName(settings["source_column"]);
    files.target_column = ColumnName(settings["target_column"]);
  }
  return files;
}

data::LengthLimits ReadLengthLimits(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kData);
  return {settings["max_source_length"].AsInt(2, kLargestSize),
          settings["max_target_length"].AsInt(2, kLargestSize)};
}

data::StreamOptions ReadStreamOptions(const gin::Config& config) {
  const gin::Arguments run = config.ArgumentsOf(kRun);
  const int64_t batch_size = run["batch_size"].AsInt(1, kLargestSize);
  return {.batch_size = batch_size,
          .micro_batches = run["micro_batches"].AsInt(1, batch_size),
          .seed = run.Get<uint64_t>("seed"),
          .limits = ReadLengthLimits(config),
          .packing = {.pack = config.ArgumentsOf(kData).Get<bool>("pack")}};
}

optim::AdamOptions ReadAdamOptions(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kOptimizer);
  return {{Fraction(settings["beta1"]), Fraction(settings["beta2"]), Positive(settings["epsilon"])},
          settings["weight_decay"].AsDouble(0)};
}

optim::Schedule ReadSchedule(const gin::Config& config) {
  using Decay = optim::Schedule::Decay;
  const gin::Arguments settings = config.ArgumentsOf(kSchedule);
  optim::Schedule schedule{settings["peak_learning_rate"].AsDouble(0),
                           settings["warmup_steps"].AsInt(0),
                           settings["decay"].Choose<Decay>({{"linear", Decay::kLinear},
                                                            {"cosine", Decay::kCosine},
                                                            {"rsqrt", Decay::kInverseRoot},
                                                            {"none", Decay::kNone}})};
  if (schedule.decay == Decay::kLinear || schedule.decay == Decay::kCosine) {
    schedule.decay_share = settings["decay_share"].AsDouble(1e-6, 1);
  }
  return schedule;
}

train::TrainerOptions ReadTrainerOptions(const gin::Config& config) {
  const gin::Arguments run = config.ArgumentsOf(kRun);
  return {run.Get<uint64_t>("seed"),
          OptionalPositive(config.ArgumentsOf(kOptimizer)["clip_norm"]).value_or(0),
          run.Get<std::vector<std::string>>("frozen")};
}

std::optional<double> ReadTimeLimit(const gin::Config& config) {
  return OptionalPositive(config.ArgumentsOf(kRun)["minutes"], 60);
}

std::optional<int64_t> ReadStepLimit(const gin::Config& config, int64_t examples,
                                     int64_t batch_size) {
  const gin::Arguments run = config.ArgumentsOf(kRun);
  const std::optional<int64_t> steps = OptionalInt(run["steps"], 1);
  const std::optional<double> epochs = OptionalPositive(run["epochs"]);
  if (!epochs) return steps;
  const double for_epochs =
      std::ceil(*epochs * static_cast<double>(examples) / static_cast<double>(batch_size));
  return static_cast<int64_t>(
      std::min(for_epochs, static_cast<double>(steps.value_or(kMostSteps))));
}

train::LoopOptions ReadLoopOptions(const gin::Config& config, int64_t examples) {
  const gin::Arguments run = config.ArgumentsOf(kRun);
  const std::vector<std::string> metrics = {"bleu", "chrf", "loss"};
  return {.limits = {ReadStepLimit(config, examples, run["batch_size"].AsInt(1)),
                     ReadTimeLimit(config)},
          .stop_after = OptionalInt(run["stop_after"], 1),
          .log_every = run["log_every"].AsInt(1),
          .eval_every = OptionalInt(run["eval_every"], 1),
          .save_every = OptionalInt(run["save_every"], 1),
          .save_seconds = OptionalPositive(run["save_minutes"], 60),
          .keep_checkpoints = OptionalInt(run["keep_checkpoints"], 1),
          .patience = OptionalInt(run["patience"], 1),
          .best_by = metrics[run["best_by"].IndexAmong(metrics)]};
}

decode::GeneratorOptions ReadGeneratorOptions(const gin::Config& config) {
  const gin::Arguments settings = config.ArgumentsOf(kDecoding);
  decode::GeneratorOptions options{
      {settings["beam"].AsInt(1, 1024), settings["length_penalty"].AsDouble(-10, 10)},
      settings["batch_size"].AsInt(1, kLargestSize),
      ReadLengthLimits(config)};
  if (!settings["max_length"].IsNone()) {
    options.limits.target = settings["max_length"].AsInt(1, kLargestSize);
  }
  return options;
}

}  // namespace pentad::app
