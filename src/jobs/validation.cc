#include "jobs/validation.h"

#include <fmt/ranges.h>

#include <numeric>

#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "comm/world.h"

namespace pentad::jobs {
namespace {

// BLEU counts runs of up to four words, so it says little of Chinese or of short labels.
bool HasFewWords(const eval::EvalSet& set) {
  int64_t spaces = 0;
  for (const data::TaskExample& example : set.examples)
    spaces += std::ranges::count(example.text.target, ' ');
  return spaces < 2 * std::ssize(set.examples);
}

double MeanOverTasks(const eval::Scores& scores, const std::string& name) {
  std::vector<double> found;
  for (const auto& [key, score] : scores) {
    if (key.ends_with('/' + name)) found.push_back(score);
  }
  return std::accumulate(found.begin(), found.end(), 0.0) / static_cast<double>(found.size());
}

}  // namespace

Validation::Validation(const PreparedRun& run) : run_(run), settings_(run.settings) {
  const bool has_files = !settings_.data.train_files.empty() || !settings_.data.valid_files.empty();
  settings_.t5x && !has_files ? ReadT5xSets(*settings_.t5x) : ReadOwnSets();
  const plan::Run& own = settings_.run;
  if (empty()) {
    constexpr const char* kNeedsData = "that needs validation data. Give --valid FILE.";
    if (own.patience) settings_.Refuse(&own.patience, kNeedsData);
    if (own.eval_every && settings_.IsGiven(&own.eval_every))
      settings_.Refuse(&own.eval_every, kNeedsData);
    if (!own.best_by.empty()) settings_.Refuse(&own.best_by, kNeedsData);
    if (!settings_.t5x)
      LogWarning("there is no validation data, so the last checkpoint counts as the best");
  } else if (t5x_ == nullptr || own.patience || !own.best_by.empty()) {
    best_by_ = ChooseBestBy();
  }
}

void Validation::ReadOwnSets() {
  const data::ExampleOptions options{.split = "validation",
                                     .limits = run_.stream.limits,
                                     .layout = run_.stream.layout,
                                     .most = settings_.run.eval_examples};
  std::vector<data::ExampleSet> found;
  if (settings_.data.declared_task && !settings_.data.valid_files.empty()) {
    data::DataFiles files = settings_.data.Files();
    files.train.paths = files.validation;
    const data::Task first = settings_.Tasks()[0].task;
    found.push_back(data::ReadExamples(settings_.has_objective()
                                           ? data::TextTask(files, first.objective)
                                           : data::PairTask(files, settings_.Prompt()),
                                       *run_.vocabulary, options));
  } else {
    found = run_.corpus->Validation(*run_.vocabulary, options);
  }
  // It is greedy, to be quick.
  decode::GeneratorOptions decoding = settings_.Generation();
  decoding.search = {.steering = decoding.search.steering};
  for (data::ExampleSet& set : found) {
    if (!set.examples.empty())
      sets_.push_back({{std::move(set)}, {.decoding = decoding, .limit_by_reference = true}});
  }
  for (const ScoredSet& set : sets_) {
    set.RequireDistinctKeys();
    RefuseCuts(set, settings_);
  }
}

plan::Count Validation::ShrinkTo(double seconds, const models::Model& model, Backend& backend) {
  if (t5x_ != nullptr) return {};
  ScoredSet trial = sets_[0];
  eval::Evaluator evaluator(model, *run_.vocabulary, backend, trial.options);
  // A few examples take longer each than many do, so more are tried while there is time.
  double affordable = 0;
  for (size_t count = 4; static_cast<double>(count) <= std::max(affordable / 2, 4.0); count *= 4) {
    const std::vector<data::TaskExample>& all = sets_[0].examples;
    if (count >= all.size()) return {};
    trial.examples.assign(all.begin(), all.begin() + static_cast<int64_t>(count));
    const double start = MonotonicSeconds();
    evaluator.Evaluate(trial);
    const double taken = comm::GatherNumbers(comm::World(), {MonotonicSeconds() - start})[0][0];
    affordable = static_cast<double>(count) * seconds / taken / static_cast<double>(sets_.size());
    if (affordable >= static_cast<double>(all.size())) return {};
  }
  const size_t kept = std::max<size_t>(4, std::llround(affordable));
  for (ScoredSet& set : sets_) set.examples.resize(std::min(kept, set.examples.size()));
  LogInfo("To fit in the time, validation takes only {} examples.", WithCommas(examples()));
  return kept;
}

void Validation::ReadT5xSets(const plan::T5xJob& job) {
  t5x_ = &job;
  if (job.of_metrics) {
    plan::Decoding search = job.validation_search;
    search.batch_size = job.of_metrics->batch_size;
    sets_ =
        SetsToEvaluate(settings_, *job.of_metrics, search, *run_.vocabulary, run_.stream.layout);
  }
  if (!job.of_loss) return;
  const plan::T5xJob::Evaluation& loss = *job.of_loss;
  const data::StreamOptions rows{.limits = loss.lengths.value_or(run_.stream.limits),
                                 .batch_size = loss.batch_size,
                                 .batch_counts_rows = true,
                                 .pack = loss.pack,
                                 .layout = run_.stream.layout};
  for (const data::Task& task : TasksToEvaluate(settings_, loss)) {
    auto steps = data::FirstBatches(task, loss.split, run_.vocabulary, rows, loss.most.value_or(0));
    if (!steps.empty() && steps[0].target_tokens > 0) batches_[task.name] = std::move(steps);
  }
}

int64_t Validation::examples() const {
  int64_t in_sets = 0, in_batches = 0;
  for (const ScoredSet& set : sets_) in_sets += std::ssize(set.examples);
  for (const auto& [task, steps] : batches_) {
    for (const data::GlobalBatch& step : steps) in_batches += step.examples;
  }
  return std::max(in_sets, in_batches);
}

std::string Validation::Fingerprint() const {
  std::string text;
  for (const ScoredSet& set : sets_) text += set.Fingerprint();
  for (const auto& [task, steps] : batches_) {
    uint64_t hash = HashText(task);
    for (const data::GlobalBatch& step : steps) {
      for (const auto& [name, array] : step.micro_batches[0].features)
        hash = HashText({reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()},
                        hash);
    }
    text += fmt::format("{:016x}", hash);
  }
  return text;
}

std::string Validation::NameOf(const std::string& task, const std::string& score) const {
  return t5x_ != nullptr || sets_.size() > 1 ? fmt::format("{}/{}", task, score) : score;
}

std::string Validation::ChooseBestBy() const {
  const std::string& wanted = settings_.run.best_by;
  std::vector<std::string> names;
  const auto add = [&](const std::string& task, const std::string& score) {
    for (const std::string& name : {score, NameOf(task, score)}) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  };
  for (const auto& [task, steps] : batches_) add(task, "loss");
  for (const ScoredSet& set : sets_) {
    if (t5x_ == nullptr) add(set.task.name, "loss");
    for (const std::string& metric : set.task.metrics) {
      const std::vector<std::string> keys = set.KeysOf(metric);
      if (wanted.empty() && metric == "bleu" && settings_.data.metrics.empty() &&
          std::ranges::count(set.task.metrics, "chrf") > 0 && HasFewWords(set))
        return "chrf";
      if (wanted.empty() || wanted == metric) return keys.back();
      for (const std::string& key : keys) add(set.task.name, key);
    }
  }
  if (wanted.empty()) return "loss";
  if (std::ranges::count(names, wanted) > 0) return wanted;
  settings_.Refuse(&wanted, fmt::format("it should be one of '{}'.{}", fmt::join(names, "', '"),
                                        DidYouMean(wanted, names)));
}

eval::Scores Validation::Run(const models::Model& model, Backend& backend, int64_t step) {
  const std::filesystem::path folder = settings_.run.model_dir;
  eval::Scores all;
  for (const auto& [task, steps] : batches_) {
    double tokens = 0;
    std::vector<data::Batch> parts;
    for (const data::GlobalBatch& batch : steps) {
      parts.push_back(batch.micro_batches[0]);
      tokens += static_cast<double>(batch.target_tokens);
    }
    if (!scorer_) scorer_.emplace(model, run_.vocabulary->special(), backend);
    const std::vector<double> scores = scorer_->Score(parts);
    const double loss = all[NameOf(task, "loss")] =
        -std::accumulate(scores.begin(), scores.end(), 0.0) / tokens;
    LogInfo("{} at step {}: {}", task, step, ScoresText({{"loss", loss}}));
    WriteEvents(folder / "training_eval" / task, step, "", {{"loss", loss}});
  }
  for (const ScoredSet& set : sets_) {
    // Keeping one for each of several sets would keep all their caches.
    if (!evaluator_ || sets_.size() > 1)
      evaluator_.emplace(model, *run_.vocabulary, backend, set.options);
    eval::Evaluation result = evaluator_->Evaluate(set);
    if (t5x_ != nullptr) {
      LogAsSeqio(t5x_->loggers, set, result, step, folder);
    } else {
      result.scores["loss"] = result.loss;
      Show(set, result, step);
    }
    for (const auto& [name, score] : result.scores) all[NameOf(set.task.name, name)] = score;
  }
  if (!best_by_.empty() && !all.contains(best_by_))
    all.emplace(best_by_, MeanOverTasks(all, best_by_));
  return all;
}

void Validation::Show(const ScoredSet& set, const eval::Evaluation& result, int64_t step) const {
  const std::string task = sets_.size() > 1 ? set.task.name : "";
  LogInfo("Validation{}{} at step {}: {}", task.empty() ? "" : " of ", task, WithCommas(step),
          ScoresText(result.scores));
  // The same few each time, so that one can watch them improve.
  const size_t samples = std::min<size_t>(!LogMayQuoteData() ? 0
                                          : task.empty()     ? 3
                                                             : 1,
                                          result.translations.size());
  for (size_t sample = 0; sample < samples; ++sample) {
    const size_t index = (2 * sample + 1) * set.examples.size() / (2 * samples);
    LogInfo("    {}\n      -> {}", set.examples[index].text.inputs,
            result.translations[index].best().text);
  }
  if (!comm::World().is_leader() || (!settings_.fine_tunes() && settings_.data.metrics.empty()))
    return;
  const std::filesystem::path folder =
      std::filesystem::path(settings_.run.model_dir) / "predictions";
  MakeDirectories(folder);
  WriteFileAtomically(
      folder / fmt::format("{}{}step_{}.jsonl", task, task.empty() ? "" : "_", step),
      PredictionsText(set, result));
}

}  // namespace pentad::jobs
