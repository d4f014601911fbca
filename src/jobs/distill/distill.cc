#include "jobs/distill/distill.h"

#include <cmath>

#include "backends/cpu/packed_weights.h"
#include "base/log.h"
#include "base/system.h"
#include "decode/translator.h"
#include "interchange/decoding_shapes.h"
#include "jobs/devices.h"
#include "jobs/distill/labelling.h"
#include "jobs/distill/student.h"
#include "jobs/infer.h"
#include "jobs/run_directory.h"

namespace pentad::jobs {
namespace {

constexpr double kLabellingShare = 0.4;
// The teacher is timed on as many of the held-out inputs as take it this long.
constexpr double kTimingSeconds = 5;

void RunInInt8(plan::Settings& settings) {
  if (settings.machine.backend == "cpu") settings.machine.quantize = "int8";
}

ResumableOutput::Settings SettingsOfLabels(const LoadedModel& teacher, const InputSurvey& inputs) {
  ResumableOutput::Settings settings = SettingsOfResults(teacher);
  settings.erase(ResumableOutput::kFirstFormatsModel);
  settings["label_names"] = Spelled(teacher.settings.data.label_names);
  settings["inputs"] = fmt::format("{:016x}", inputs.hash);
  return settings;
}

// The flags for reading are those of the inputs, and not of these pairs.
plan::Plan OnPairs(const plan::Plan& model, const io::Paths& files, const plan::Texts& columns) {
  return Amended(model, [files, columns](plan::Settings& settings) {
    settings.Take({}, [](const Field& field) {
      return field.role == About::kOfData && field.name != "encoding" && field.name != "truncate";
    });
    settings.data.train_files = {files.begin(), files.end()};
    if (columns.empty()) return;
    settings.data.source_column = columns[0];
    settings.data.target_column = columns[1];
  });
}

eval::Scores ScoresOf(const plan::Plan& model, const io::Paths& pairs,
                      const plan::Texts& columns = {}) {
  eval::Scores scores;
  if (!pairs.empty())
    Evaluate({OnPairs(model, pairs, columns)},
             [&](const EvalResult& result) { scores = result.scores; });
  // Losses in two vocabularies do not compare.
  scores.erase("loss");
  return scores;
}

ModelFigures SizeAndSpeedOf(const LoadedModel& loaded, std::span<const InferRow> rows) {
  const nn::Parameters parameters = models::ParametersOf(*loaded.model);
  LazyTensors weights;
  for (const auto& [name, parameter] : parameters)
    weights.specs[name] = {DType::kF32, ShapeOf(parameter.type.dims)};
  const auto bytes_of = [](const LazyTensors& tensors) {
    int64_t bytes = 0;
    for (const auto& [name, spec] : tensors.specs) bytes += static_cast<int64_t>(spec.bytes());
    return bytes;
  };
  std::vector<std::string> inputs;
  for (const InferRow& row : rows)
    inputs.push_back(loaded.settings.data.input_template.empty() ? row.bare() : row.input);
  decode::Translator translator(*loaded.model, *loaded.vocabulary, *loaded.backend,
                                loaded.settings.Generation());
  translator.Translate(std::span(inputs).first(1));
  const double start = MonotonicSeconds();
  translator.Translate(inputs);
  const double seconds = MonotonicSeconds() - start;
  return {.parameters = models::CountElements(parameters),
          .bytes = bytes_of(weights),
          .int8_bytes =
              bytes_of(cpu::Quantized(weights, interchange::DecodingShapesOf(*loaded.model, true))),
          .beam = loaded.settings.Generation().search.beam,
          .inputs_per_second = static_cast<double>(inputs.size()) / seconds,
          .scores = {}};
}

// As `pentad infer --model DIR` would run it, on the teacher's devices.
plan::Plan PlanToRun(const std::filesystem::path& student, const plan::Plan& teacher) {
  return Amended({.asked = {}, .over = std::identity(), .format = teacher.format},
                 [student, asked = teacher.asked](plan::Settings& settings) {
                   settings.model.location = student;
                   settings.machine = asked.machine;
                   settings.data.truncate = asked.data.truncate;
                   settings.data.reading.encoding = asked.data.reading.encoding;
                 });
}

// Before a large model is loaded, and spends its time on labels.
void RefuseContradictions(const DistillPlan& plan) {
  const plan::Settings& asked = plan.student.asked;
  if (asked.data.is_named() || !asked.data.valid_files.empty() || asked.fine_tunes() || asked.t5x)
    throw InputError(
        "distill makes the student's data and its initial model, so the gin settings must name neither.");
  if (plan.kind == "cut" && DescribesModel(asked))
    throw InputError(
        "a cut student has the teacher's shape and vocabulary. Leave out --preset, --vocab-size and the model's gin settings, or give --student new.");
  if (!plan.test_columns.empty() && (plan.test_columns.size() != 2 || plan.test.empty()))
    throw InputError("--test-columns takes two columns of the file given as --test, as in 2,1.");
  if (plan.test.size() == 1 && plan.test_columns.empty() &&
      !plan.teacher.asked.data.source_column.empty())
    throw InputError(
        "--source-column is for --data alone. Name the columns of --test too, as in --test-columns 2,1.");
  io::ExpandInputs(plan.inputs);
  if (!plan.test.empty()) io::ExpandInputs(plan.test);
  OpenBackend(asked);
}

// All that comes before training. It needs the teacher, and has the directory to itself.
struct Preparation {
  TrainPlan training;
  // The held-out inputs on which to time the two models.
  std::vector<InferRow> timed;
};

Preparation LabelAndPlan(const DistillPlan& plan, const plan::Plan& teacher_plan) {
  const double start = MonotonicSeconds();
  DistillRecord record(ModelDirectoryOf(plan.student.asked));
  const LoadedModel teacher(teacher_plan, {.with_fingerprint = true});
  const std::vector<io::Column> fields = teacher.settings.Prompt().FieldColumns();
  if (fields.size() > 1 &&
      std::ranges::any_of(fields, [](const io::Column& one) { return one.field == "target"; }))
    throw InputError(
        "the template has a field 'target', which is the name that distill gives the teacher's outputs. Rename that column, and give --template with the new name.");
  InputSurvey inputs(plan.inputs, teacher.settings);
  record.Require(SettingsOfLabels(teacher, inputs));
  // Reading them checks them, before the work is done.
  if (!plan.test.empty())
    data::Corpus(OnPairs(teacher_plan, plan.test, plan.test_columns).over(teacher.settings).Tasks())
        .Fingerprint();
  if (plan.kind == "cut" && !CanBeCut(plan, teacher))
    throw InputError(
        "the teacher's layers differ from one another, so none can be left out. Give --student new.");

  std::optional<double> minutes = plan.student.asked.run.minutes;
  if (!record.is_labelled())
    Label(teacher, inputs, kLabellingShare * 60 * minutes.value_or(INFINITY), start, record);
  // However long the teacher took to load, the student gets a good share.
  if (minutes) minutes = std::max(*minutes - record.seconds / 60, *minutes / 2);
  inputs.held_out.resize(std::llround(std::clamp(kTimingSeconds / record.seconds_per_input, 1.0,
                                                 static_cast<double>(inputs.held_out.size()))));
  return {PlanStudent(plan, teacher, minutes, record), inputs.held_out};
}

}  // namespace

DistillResult Distill(const DistillPlan& plan) {
  const plan::Settings& asked = plan.student.asked;
  RefuseContradictions(plan);
  const plan::Plan teacher_plan = Amended(plan.teacher, RunInInt8);
  const auto [training, timed] = LabelAndPlan(plan, teacher_plan);
  DistillResult result{.outcome = Train(training)};
  if (result.outcome.reason == train::Outcome::kSignalled ||
      result.outcome.reason == train::Outcome::kStoppedAsPlanned)
    return result;

  LogInfo("Comparing the student with the teacher...");
  const plan::Plan student_plan = PlanToRun(asked.run.model_dir, teacher_plan);
  for (const auto& [figures, model] :
       {std::pair{&result.teacher, &teacher_plan}, {&result.student, &student_plan}}) {
    *figures = SizeAndSpeedOf(LoadedModel(*model, {}), timed);
    figures->scores = ScoresOf(*model, plan.test, plan.test_columns);
  }
  result.agreement =
      ScoresOf(Amended(student_plan, [](plan::Settings& settings) { settings.data.reading = {}; }),
               {training.asked.data.valid_files.at(0)});
  return result;
}

}  // namespace pentad::jobs
