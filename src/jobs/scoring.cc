#include "jobs/scoring.h"

#include <sstream>

#include "base/files.h"
#include "base/log.h"
#include "base/system.h"
#include "base/wording.h"
#include "comm/world.h"
#include "jobs/json_line.h"
#include "train/metrics_log.h"

namespace pentad::jobs {
namespace {

// A step's line replaces an earlier one.
void WriteMetricsLine(const std::filesystem::path& path, int64_t step, const eval::Scores& scores) {
  JsonLine line;
  const std::string start = line.Integer("step", step).ToString();
  for (const auto& [name, score] : scores) line.Number(name, score);
  std::istringstream earlier(exists(path) ? ReadFile(path) : "");
  std::string text;
  for (std::string old; std::getline(earlier, old);) {
    if (!old.starts_with(start.substr(0, start.size() - 1) + ',')) text += old + '\n';
  }
  WriteFileAtomically(path, text + line.ToString() + '\n');
}

std::string SeqioResultsText(const eval::EvalSet& set, const eval::Evaluation& result,
                             int64_t most) {
  std::string text;
  for (int64_t i = 0; i < std::min<int64_t>(std::ssize(set.examples), most); ++i) {
    const data::TaskExample& example = set.examples[i];
    JsonLine line;
    line.Object("input", JsonLine()
                             .Text("inputs_pretokenized", example.text.inputs)
                             .Ids("inputs", example.tokens.inputs)
                             .Text("targets_pretokenized", example.text.target)
                             .Ids("targets", example.tokens.targets))
        .Text("target", example.text.target);
    if (!result.translations.empty()) {
      const std::string& output = result.translations[i].best().text;
      line.Text("output", output)
          .Text("prediction", set.task.ToScored(example.text, output).prediction);
    }
    text += line.Number("score", result.log_likelihoods[i]).ToString() + '\n';
  }
  return text;
}

}  // namespace

std::vector<data::Task> TasksToEvaluate(const plan::Settings& settings,
                                        const plan::T5xJob::Evaluation& evaluation) {
  std::vector<data::Task> found;
  for (const auto& [task, rate] :
       evaluation.task ? data::Flatten(*evaluation.task) : settings.Tasks()) {
    if (task.HasSplit(evaluation.split)) {
      found.push_back(task);
    } else {
      LogInfo("{} has no split '{}', so it is not evaluated.", task.name, evaluation.split);
    }
  }
  return found;
}

std::vector<ScoredSet> SetsToEvaluate(const plan::Settings& settings,
                                      const plan::T5xJob::Evaluation& evaluation,
                                      const plan::Decoding& search,
                                      const text::Vocabulary& vocabulary, data::Layout layout) {
  std::vector<ScoredSet> sets;
  for (const data::Task& task : TasksToEvaluate(settings, evaluation)) {
    if (task.metrics.empty()) {
      LogInfo("{} has no metrics, so it is not evaluated by inference.", task.name);
      continue;
    }
    ScoredSet& set = sets.emplace_back(ScoredSet{{data::ReadExamples(task, vocabulary,
                                                                     {.split = evaluation.split,
                                                                      .limits = evaluation.lengths,
                                                                      .layout = layout,
                                                                      .most = evaluation.most})},
                                                 {settings.Generation(search)}});
    if (set.examples.empty())
      throw InputError("the split '{}' of {} is empty", evaluation.split, task.name);
    data::LengthLimits& lengths = set.options.decoding.limits =
        evaluation.lengths.value_or(data::LengthLimits{.source = 1, .target = 1});
    for (const data::TaskExample& example : set.examples) {
      lengths.source = std::max<int64_t>({lengths.source, std::ssize(example.tokens.inputs), 1});
      lengths.target = std::max<int64_t>(lengths.target, std::ssize(example.tokens.targets));
    }
    lengths.target = search.max_length.value_or(lengths.target);
  }
  return sets;
}

void RefuseCuts(const data::ExampleSet& set, const plan::Settings& settings) {
  for (const auto& [tokens, text, cut] : set.examples) {
    const bool is_over = cut.source_tokens > 0 ||
                         std::ssize(tokens.targets) + cut.target_tokens > settings.LongestText();
    if (is_over && cut.examples > 0 && !settings.AllowsCuts())
      throw InputError(
          "example {} to be scored has more than {} tokens. --truncate shortens such texts, and --max-source-length and --max-target-length set other limits.",
          tokens.id + 1, WithCommas(settings.LongestText()));
  }
}

void LogAsSeqio(const plan::T5xJob::Loggers& loggers, const eval::EvalSet& set,
                const eval::Evaluation& result, int64_t step, const std::filesystem::path& folder) {
  const std::string& name = set.task.name;
  const std::filesystem::path own = folder / "inference_eval";
  if (loggers.to_log) LogInfo("{} at step {}: {}", name, step, ScoresText(result.scores));
  if (loggers.to_tensorboard) WriteEvents(own / name, step, "eval/", result.scores);
  if (!loggers.to_json || !comm::World().is_leader()) return;
  MakeDirectories(own);
  WriteMetricsLine(own / (name + "-metrics.jsonl"), step, result.scores);
  const std::string text = SeqioResultsText(set, result, loggers.most_results.value_or(kMostSteps));
  if (!text.empty()) WriteFileAtomically(own / fmt::format("{}-{:06}.jsonl", name, step), text);
}

void WriteEvents(const std::filesystem::path& folder, int64_t step, const std::string& prefix,
                 const eval::Scores& scores) {
  if (!comm::World().is_leader()) return;
  train::Scalars scalars;
  for (const auto& [name, score] : scores) scalars[prefix + name] = score;
  MakeDirectories(folder);
  train::EventFile(folder / fmt::format("events.out.tfevents.{:012}.pentad", step))
      .Write(step, UnixSeconds(), scalars);
}

void AddFindings(const decode::Translation& translation, JsonLine& line) {
  line.Texts("flags", translation.flags);
  JsonLine probabilities;
  for (const auto& [label, probability] : translation.probabilities)
    probabilities.Number(label, probability);
  if (!translation.probabilities.empty()) line.Object("probabilities", probabilities);
}

std::string PredictionsText(const eval::EvalSet& set, const eval::Evaluation& result) {
  std::string text;
  for (size_t i = 0; i < set.examples.size(); ++i) {
    JsonLine line;
    line.Text("inputs", set.examples[i].text.inputs).Text("targets", set.examples[i].text.target);
    if (!result.translations.empty())
      AddFindings(result.translations[i],
                  line.Text("prediction", result.translations[i].best().text));
    text += line.Number("target_score", result.log_likelihoods[i]).ToString() + '\n';
  }
  return text;
}

std::string ScoresText(const eval::Scores& scores) {
  std::string text;
  for (const auto& [name, score] : scores)
    text +=
        fmt::format("{}{} {:.{}f}", text.empty() ? "" : ", ", name, score, name == "loss" ? 3 : 2);
  return text;
}

}  // namespace pentad::jobs
