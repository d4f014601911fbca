#include "jobs/prepared_run.h"

#include "eval/scorer.h"
#include "jobs/habits.h"
#include "jobs/recipe.h"

namespace pentad::jobs {
namespace {

// So that infer, eval and serve treat their input as training did.
void StoreSharedPrompt(const std::vector<data::WeightedTask>& tasks, plan::Data& data) {
  const data::Task& first = tasks.at(0).task;
  const auto all_share = [&](auto data::Task::*member) {
    return std::ranges::all_of(
        tasks, [&](const data::WeightedTask& one) { return one.task.*member == first.*member; });
  };
  data.input_template =
      all_share(&data::Task::input_template) ? first.input_template.value_or("") : "";
  data.label_names = all_share(&data::Task::label_names) ? first.label_names : plan::Texts();
  const size_t kind = first.objective.index();
  const auto has_that_kind = [&](const data::WeightedTask& one) {
    return one.task.objective.index() == kind;
  };
  data.objective =
      kind > 0 && std::ranges::all_of(tasks, has_that_kind) ? data::ObjectiveNames()[kind - 1] : "";
}

models::BatchShape ShapeOfStep(const data::StreamOptions& stream,
                               const data::CorpusSummary& corpus) {
  if (!stream.batch_counts_rows) {
    return TypicalShape(stream.batch_size, corpus.source_tokens, corpus.target_tokens,
                        {.pack = stream.pack, .layout = stream.layout});
  }
  models::BatchShape shape = models::BatchShape::Of(
      data::RowPacker(1, stream.limits, stream.pack, stream.layout).Finish().features);
  shape.rows = stream.batch_size;
  return shape;
}

bool Validates(const plan::Settings& settings) {
  return !settings.data.valid_files.empty() ||
         (!settings.has_objective() && settings.data.validation_size > 0) ||
         (settings.t5x && (settings.t5x->of_loss || settings.t5x->of_metrics));
}

}  // namespace

PreparedRun::PreparedRun(StartingPoint start, const plan::Format& format,
                         const std::function<double()>& gflops,
                         const std::optional<data::CorpusSummary>& without_data)
    : StartingPoint(std::move(start)), workload(Prepare(format, gflops, without_data)) {
  const plan::Run& run = settings.run;
  freedom = {.micro_batches =
                 !settings.IsGiven(&run.micro_batches) && (!settings.t5x || run.micro_batches == 1),
             .rematerialize = !settings.IsGiven(&run.rematerialize)};
  if (stored || state.step == 0) return;
  if (const plan::Count steps = Limits().steps; steps && *steps <= state.step) {
    settings.Refuse(
        run.steps ? static_cast<const void*>(&run.steps) : &run.epochs,
        fmt::format(
            "the checkpoint is already at step {0}, which counts towards it. For N more steps, give {0} + N, or give the checkpoint as --init.",
            state.step));
  }
  if (settings.schedule.factors.empty())
    settings.Refuse(&settings.schedule.factors,
                    "a warm-up counts from step 0. Give the checkpoint as --init.");
}

void PreparedRun::OpenData(const plan::Format& format) {
  const std::vector<data::WeightedTask> tasks = settings.Tasks();
  corpus = std::make_unique<data::Corpus>(
      tasks, settings.data.split.empty() ? "train" : settings.data.split);
  std::string& fingerprint = state.progress.data_fingerprint;
  if (stored && !corpus->Continues(fingerprint)) RefuseChangedData(*this, format);
  if (fingerprint.empty()) fingerprint = corpus->Fingerprint();
  if (settings.data.declared_task) StoreSharedPrompt(tasks, settings.data);
  data::TextSample sample;
  if (!stored) {
    sample = corpus->Sample();
    settings.SettleLimits();
    SettleVocabulary(*this, *corpus, sample, format);
  }
  vocabulary = text::MakeVocabulary(settings.vocabulary.Spec(state.vocabulary), "the vocabulary");
  vocabulary->RequireLanguages();
  if (!stored && !settings.has_objective())
    LearnHabits(sample, tasks.size() == 1, *vocabulary, settings);
  summary = corpus->Summarize(*vocabulary, settings.data.limits);
}

Workload PreparedRun::Prepare(const plan::Format& format, const std::function<double()>& gflops,
                              const std::optional<data::CorpusSummary>& without_data) {
  if (settings.data.is_named()) {
    OpenData(format);
  } else if (without_data) {
    summary = *without_data;
  } else {
    throw InputError(
        "there is nothing to train on, and no run to resume. Give --data FILE, or --data SOURCES TARGETS.");
  }
  if (settings.t5x && settings.t5x->relative_steps)
    settings.run.steps = state.step + *settings.t5x->relative_steps;
  chose_size = ChooseRecipe(settings, summary, settings.run.minutes ? gflops() : 0);
  // Reading them checks them.
  settings.LearningRate();
  settings.Generation();

  const models::ModelSpec model = settings.Model(summary.vocab_size);
  optimizer = settings.optimizer().Make();
  stream = settings.Stream();
  const std::unique_ptr<models::Model> made = model.Make();
  stream.layout = eval::LayoutFor(*made);
  train::TrainerOptions trainer = settings.Training();
  // A vocabulary that was learnt from the data has no rows to spare.
  if (corpus && settings.fine_tunes() && optimizer->updates_rows_apart() &&
      train::UsedRows::CouldServe(*made))
    trainer.used_ids = corpus->UsedIds(*vocabulary);
  return {.model = model,
          .optimizer = optimizer.get(),
          .trainer = trainer,
          .shape = ShapeOfStep(stream, summary),
          .micro_batches = stream.micro_batches,
          .validates = Validates(settings)};
}

train::RunLimits PreparedRun::LimitsUnder(const plan::Settings& other) const {
  const plan::Run& run = other.run;
  return {.steps = run.StepLimit(summary.examples,
                                 ExamplesInAStep(other, summary, run.batch_size.value_or(1))),
          .seconds = run.minutes ? std::optional(*run.minutes * 60) : std::nullopt};
}

}  // namespace pentad::jobs
