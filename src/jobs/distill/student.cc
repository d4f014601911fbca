#include "jobs/distill/student.h"

#include "base/log.h"
#include "data/corpus.h"
#include "interchange/convert.h"
#include "interchange/cutting.h"
#include "jobs/devices.h"

namespace pentad::jobs {
namespace {

// A new student has to learn the language from the labels alone.
constexpr double kLeastTargetTokensForNew = 100'000;
constexpr double kLeastEpochsForCut = 3;

// The teacher's pairs, as the teacher would read them.
data::Corpus CorpusOfLabels(const LoadedModel& teacher, const DistillRecord& record) {
  return data::Corpus({{data::PairTask(
      {.train = {.paths = {record.labels()}}, .validation_size = 0}, teacher.settings.Prompt())}});
}

interchange::OpenedModel OpenTeacher(const DistillPlan& plan, const LoadedModel& teacher) {
  interchange::OpenedModel opened =
      interchange::OpenModel(plan.teacher.asked.model, {.format = plan.teacher.format});
  opened.settings.Take(teacher.settings,
                       [](const Field& field) { return field.role == About::kInherited; });
  return opened;
}

interchange::OpenedModel CutTeacher(const DistillPlan& plan, const LoadedModel& teacher,
                                    const data::Corpus& corpus) {
  const text::Vocabulary& vocabulary = *teacher.vocabulary;
  const std::vector<int32_t> used = corpus.UsedIds(vocabulary);
  // A corpus too large to list its ids has little to spare.
  std::vector<bool> is_used(vocabulary.size(), used.empty());
  for (const int32_t id : used) {
    if (id < vocabulary.size()) is_used[id] = true;
  }
  return interchange::CutDown(OpenTeacher(plan, teacher), is_used).value();
}

bool SuitsCutStudent(const DistillPlan& plan, const LoadedModel& teacher,
                     const data::Corpus& corpus, std::optional<double> minutes) {
  const plan::Settings& asked = plan.student.asked;
  const data::CorpusSummary summary =
      corpus.Summarize(*teacher.vocabulary, teacher.settings.data.limits);
  const auto examples = static_cast<double>(summary.examples);
  if (DescribesModel(asked) || examples * summary.target_tokens >= kLeastTargetTokensForNew ||
      !CanBeCut(plan, teacher))
    return false;
  if (!minutes) return true;
  const double flops = CutTeacher(plan, teacher, corpus)
                           .Spec()
                           .TrainingFlops(summary.source_tokens, summary.target_tokens);
  return kLeastEpochsForCut * examples * flops <=
         *minutes * 60 * 1e9 * ExpectedGflops(asked.machine, OpenBackend(asked));
}

}  // namespace

plan::Plan Amended(const plan::Plan& plan, const std::function<void(plan::Settings&)>& change) {
  plan::Plan amended = plan;
  change(amended.asked);
  amended.over = [over = plan.over, change](plan::Settings under) {
    plan::Settings settings = over(std::move(under));
    change(settings);
    return settings;
  };
  return amended;
}

bool DescribesModel(const plan::Settings& asked) {
  return std::ranges::any_of(asked.ListFields(), [&](const Field& field) {
    return (field.is_of_weights() || field.role == About::kOfMaking) &&
           asked.origins.contains(field.full_name());
  });
}

bool CanBeCut(const DistillPlan& plan, const LoadedModel& teacher) {
  return interchange::CutDown(OpenTeacher(plan, teacher),
                              std::vector(teacher.vocabulary->size(), true))
      .has_value();
}

TrainPlan PlanStudent(const DistillPlan& plan, const LoadedModel& teacher,
                      std::optional<double> minutes, DistillRecord& record) {
  const bool is_new_run = !record.has_student();
  if (is_new_run) {
    const data::Corpus corpus = CorpusOfLabels(teacher, record);
    record.kind = !plan.kind.empty()                                ? plan.kind
                  : SuitsCutStudent(plan, teacher, corpus, minutes) ? "cut"
                                                                    : "new";
    record.Save();
    LogInfo("The student is {}.", record.kind == "cut" ? "cut from the teacher" : "a new model");
    if (record.kind == "cut" && !IsPresent(record.cut_teacher()))
      interchange::Export(CutTeacher(plan, teacher, corpus),
                          {.out = record.cut_teacher(), .to = "pentad"}, plan.teacher.format);
  } else if (!plan.kind.empty() && plan.kind != record.kind) {
    throw InputError("--student is '{}', but the student in {} is '{}'. Use a new --model-dir.",
                     plan.kind, record.directory().string(), record.kind);
  }

  const bool is_cut = record.kind == "cut";
  const plan::Settings& taught = teacher.settings;
  // A new model would only spend time on a prompt that is the same for every input.
  const bool has_fields = taught.Prompt().FieldColumns().size() > 1;
  return {Amended(plan.student, [=, labels = record.labels(), held_out = record.held_out(),
                                 init = record.cut_teacher()](plan::Settings& settings) {
    settings.data.train_files = {labels};
    settings.data.valid_files = {held_out};
    if (minutes) settings.run.minutes = minutes;
    if (!is_new_run) return;
    if (is_cut) settings.run.init = init;
    if (has_fields) settings.data.input_template = taught.data.input_template;
    settings.data.label_names = taught.TextHandling(taught.decoding).labels;
    settings.data.truncate |= taught.AllowsCuts();
  })};
}

}  // namespace pentad::jobs
