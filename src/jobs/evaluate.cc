#include <sstream>

#include "base/files.h"
#include "base/log.h"
#include "base/output.h"
#include "base/wording.h"
#include "comm/world.h"
#include "io/file_patterns.h"
#include "io/input_file.h"
#include "jobs/loaded_model.h"
#include "jobs/plans.h"
#include "jobs/scoring.h"
#include "jobs/t5x_restore.h"
#include "jobs/translate/t5_prompt.h"
#include "remote/url.h"

namespace pentad::jobs {
namespace {

// If not, they are scored by the objective that the model was trained with, if it has one.
bool HoldsPairs(const plan::Data& data) {
  if (data.train_files.size() != 1 || !data.target_column.empty()) return true;
  const std::filesystem::path first = io::ExpandInputs({data.train_files[0]})[0];
  return data.source_column.empty() &&
         (io::HasStructuredName(first) ||
          io::ClearlyHasColumns(first, data.reading.encoding,
                                /*expected=*/!io::IsRereadable(first)));
}

std::vector<ScoredSet> SetsOf(const LoadedModel& loaded, metrics::Tokenizer tokenizer) {
  plan::Settings settings = loaded.settings;
  settings.data.validation_size = 0;
  const data::Layout layout = eval::LayoutFor(*loaded.model);
  const decode::GeneratorOptions decoding = settings.Generation();
  const std::string split = settings.data.split.empty() ? "test" : settings.data.split;
  std::vector<ScoredSet> sets;
  if (!settings.data.declared_task) {
    sets.push_back({{data::ReadExamples(settings.Tasks()[0].task, *loaded.vocabulary,
                                        {.limits = settings.ScoringLimits(), .layout = layout})},
                    {decoding}});
    const auto has_prompt = [](const data::TaskExample& one) {
      return one.text.inputs.find(": ") != std::string::npos;
    };
    if (LacksTranslationPrompt(settings) && settings.data.objective.empty() &&
        !std::ranges::all_of(sets[0].examples, has_prompt))
      LogInfo(
          "The inputs have no prompt. If this T5 needs one, give it as in --template 'translate English to German: {{text}}'.");
  } else {
    plan::T5xJob::Evaluation evaluation{
        .task = {}, .split = split, .lengths = settings.ScoringLimits(), .most = {}};
    if (settings.t5x) evaluation = settings.t5x->of_metrics.value_or(evaluation);
    sets = SetsToEvaluate(settings, evaluation, settings.decoding, *loaded.vocabulary, layout);
    if (sets.empty()) throw InputError("no task has both metrics and the split '{}'", split);
  }
  for (const ScoredSet& set : sets) RefuseCuts(set, settings);
  for (ScoredSet& set : sets)
    std::ranges::replace(set.task.metrics, std::string("bleu"), metrics::BleuMetricName(tokenizer));
  return sets;
}

metrics::Tokenizer BleuTokenizerOf(const ScoredSet& set) {
  std::vector<metrics::Scored> blank;
  for (const data::TaskExample& example : set.examples)
    blank.push_back(set.task.ToScored(example.text, ""));
  return metrics::BleuTokenizerOf(set.task.metrics, blank);
}

void ReportCuts(const ScoredSet& set, const eval::Evaluation& result) {
  decode::LimitReport report;
  int64_t targets_cut = 0;
  for (int64_t i = 0; i < std::ssize(set.examples); ++i) {
    report.Add(result.translations.empty()
                   ? decode::Translation{.source_tokens_cut = set.examples[i].cut.source_tokens}
                   : result.translations[i],
               i + 1);
    targets_cut += set.examples[i].cut.target_tokens;
  }
  const data::LengthLimits& limits = set.options.decoding.limits;
  report.Log(limits);
  if (targets_cut > 0)
    LogWarning(
        "the loss leaves out {} target token(s) beyond the limit of {}. --max-length raises it.",
        WithCommas(targets_cut), limits.target);
}

// T5X's list of the checkpoints that it has evaluated. Beside it, a hidden one has their weights'
// fingerprints, since a checkpoint may have been made again.
class EvaluatedList {
 public:
  EvaluatedList(const std::filesystem::path& folder, const std::string& task)
      : list_(folder / fmt::format("eval.{}.ckpt", task)),
        record_(folder / fmt::format(".eval.{}.made-by", task)),
        locations_(exists(list_) ? '\n' + ReadFile(list_) : ""),
        weights_(exists(record_) ? ReadFile(record_) : "") {
    // All must have read them before the leader adds to them.
    comm::Barrier(comm::World());
  }

  bool Has(const std::string& location, const std::string& weights) const {
    const size_t last = weights_.rfind(fmt::format(" {}\n", location));
    return Lists(location) &&
           (last == std::string::npos || weights_.substr(0, last).ends_with(weights));
  }

  void Add(const std::string& location, const std::string& weights) const {
    if (!comm::World().is_leader()) return;
    File::Append(record_).Write(fmt::format("pentad-evaluated-1 {} {}\n", weights, location));
    if (!Lists(location)) File::Append(list_).Write(location + '\n');
  }

 private:
  bool Lists(const std::string& location) const {
    return locations_.find(fmt::format("\n{}\n", location)) != std::string::npos;
  }

  std::filesystem::path list_, record_;
  std::string locations_, weights_;
};

// Its results would take the place of that run's own.
void RefuseAnotherRunsFolder(const std::filesystem::path& folder, const std::string& location) {
  if (!exists(folder / ".lock")) return;
  const std::filesystem::path own = canonical(folder),
                              model = std::filesystem::weakly_canonical(location);
  if (std::ranges::mismatch(own, model).in1 != own.end())
    throw InputError("{} is the folder of another run than that of {}. Give another output_dir.",
                     folder.string(), location);
}

}  // namespace

void Evaluate(const EvalPlan& plan, const std::function<void(const EvalResult&)>& report) {
  const std::vector<std::string> locations = ModelsNamedBy(plan.asked);
  if (!plan.asked.data.is_named())
    throw InputError("--data is required. See 'pentad eval --help'.");
  LoadedModel loaded(plan,
                     {.job = kScoring,
                      .with_fingerprint = plan.asked.t5x.has_value(),
                      .adjust = [&](plan::Settings& stored) {
                        if (!stored.data.objective.empty() && HoldsPairs(plan.asked.data))
                          stored.data.objective.clear();
                        if (!plan.asked.data.task.empty() || !plan.asked.data.objective.empty())
                          stored.data.metrics.clear();
                      }});
  const plan::Settings& settings = loaded.settings;
  const std::vector<ScoredSet> sets = SetsOf(loaded, plan.tokenizer);
  std::optional<OutputFile> predictions_file;
  if (!plan.predictions.empty() && comm::World().is_leader())
    predictions_file.emplace(plan.predictions);
  const plan::T5xJob* const t5x =
      settings.t5x && !settings.t5x->output_dir.empty() ? &*settings.t5x : nullptr;
  std::optional<EvaluatedList> evaluated;
  if (t5x != nullptr) {
    for (const std::string& location : locations)
      RefuseAnotherRunsFolder(t5x->output_dir, location);
    DescribeJobIn(t5x->output_dir, *t5x, *loaded.model, "eval");
    evaluated.emplace(t5x->output_dir,
                      settings.data.task.empty() ? sets[0].task.name : settings.data.task);
  }

  std::string predictions;
  for (const std::string& location : locations) {
    if (&location != locations.data()) loaded.Reload(location);
    const std::string shown = remote::WithoutSecrets(location);
    if (evaluated && t5x->restore.mode == plan::T5xJob::Restore::kAll &&
        evaluated->Has(shown, loaded.fingerprint)) {
      LogInfo("{} has been evaluated already.", shown);
      continue;
    }
    for (const ScoredSet& set : sets) {
      eval::Evaluation result =
          eval::Evaluator(*loaded.model, *loaded.vocabulary, *loaded.backend, set.options)
              .Evaluate(set);
      t5x != nullptr ? LogAsSeqio(t5x->loggers, set, result, loaded.step, t5x->output_dir)
                     : ReportCuts(set, result);
      if (predictions_file) predictions += PredictionsText(set, result);
      result.scores["loss"] = result.loss;
      report({.task = settings.data.declared_task ? set.task.name : "",
              .examples = std::ssize(set.examples),
              .step = loaded.step,
              .beam = set.options.decoding.search.beam,
              .scores = result.scores,
              .tokenizer = BleuTokenizerOf(set)});
    }
    if (evaluated) evaluated->Add(shown, loaded.fingerprint);
  }
  if (predictions_file) predictions_file->Write(predictions);
}

}  // namespace pentad::jobs
