#include "base/signals.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/common_flags.h"
#include "cli/output.h"
#include "jobs/distill/distill.h"

namespace pentad::cli {
namespace {

struct DistillFlags {
  settings::Request teacher, student;
  io::Paths inputs, test;
  std::vector<std::string> test_columns;
  std::string kind;
  bool json = false;
};

void DeclareDistill(const Command& command, DistillFlags& flags) {
  AddFlag(command, flags.teacher, kInferring, "--model", "--teacher").Required();
  command
      .Add("--data", flags.inputs, "FILE...",
           "The inputs, one to a line or in a column. They need no references.")
      .Files(kMostFiles)
      .Required();
  command
      .Add("--test", flags.test, "FILE [FILE2]",
           "Pairs with references, to score the teacher and the student on.")
      .Files(kMostFiles);
  command
      .Add("--test-columns", flags.test_columns, "S,T",
           "The source and target columns of --test, by name or by number from 1.")
      .SplitAtCommas();
  command
      .Add("--student", flags.kind, "KIND",
           "'new', or 'cut' from the teacher. By default it suits the data and the time.")
      .Among({"new", "cut"});
  command.AddSwitch("--json", flags.json, "Print the comparison as one JSON object.");
  for (const char* flag :
       {"--step", "--adapter", "--template", "--labels", "--source-language", "--target-language",
        "--source-column", "--format", "--header", "--quotes", "--encoding", "--beam",
        "--max-length", "--truncate", "--raw", "--sentences"})
    AddFlag(command, flags.teacher, kInferring, flag).Under("The teacher and its inputs");
  for (const char* flag : {"--model-dir", "--steps", "--epochs", "--stop-after", "--batch-size",
                           "--learning-rate", "--vocab-size", "--seed", "--precision"})
    AddFlag(command, flags.student, kTraining, flag)
        .Under("The student (with --preset and the gin flags)");
  AddFlags(command, flags.student, kTraining, {"--minutes", "--threads", "--backend", "--plugin"});
  AddPreset(command, flags.student);
  AddGinFlags(command, flags.student);
}

jobs::JsonLine WithDistillScores(jobs::JsonLine json, const eval::Scores& scores) {
  for (const auto& [name, score] : scores) json.Number(name, score);
  return json;
}

jobs::JsonLine FiguresAsJson(const jobs::ModelFigures& figures) {
  return WithDistillScores(jobs::JsonLine()
                               .Integer("parameters", figures.parameters)
                               .Integer("bytes", figures.bytes)
                               .Integer("int8_bytes", figures.int8_bytes)
                               .Integer("beam", figures.beam)
                               .Number("inputs_per_second", figures.inputs_per_second),
                           figures.scores);
}

void PrintComparison(const jobs::DistillResult& result) {
  const auto print_row = [](std::string_view name, std::string_view teacher,
                            std::string_view student) {
    PrintLine(fmt::format("{:<28}{:>14}{:>14}", name, teacher, student));
  };
  const auto print_numbers = [&](std::string_view name, double teacher, double student) {
    print_row(name, fmt::format("{:.1f}", teacher), fmt::format("{:.1f}", student));
  };
  const auto megabytes = [](int64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  const jobs::ModelFigures &teacher = result.teacher, &student = result.student;
  print_row("", "Teacher", "Student");
  print_row("Parameters", WithCommas(teacher.parameters), WithCommas(student.parameters));
  print_numbers("MB of weights", megabytes(teacher.bytes), megabytes(student.bytes));
  print_numbers("MB of weights in int8", megabytes(teacher.int8_bytes),
                megabytes(student.int8_bytes));
  if (teacher.beam != student.beam)
    print_row("Beam", WithCommas(teacher.beam), WithCommas(student.beam));
  print_numbers("Inputs a second", teacher.inputs_per_second, student.inputs_per_second);
  for (const auto& [name, score] : student.scores) {
    if (teacher.scores.contains(name))
      print_numbers(name + " on --test", teacher.scores.at(name), score);
  }
  for (const auto& [name, score] : result.agreement)
    print_row(name + " against the teacher", "", fmt::format("{:.1f}", score));
}

int RunDistill(const DistillFlags& flags) {
  settings::Request teacher = flags.teacher;
  teacher.has_own_input = true;
  // Both models run on the same devices.
  std::ranges::copy_if(flags.student.flags, std::back_inserter(teacher.flags),
                       [](const settings::Request::Flag& flag) {
                         return settings::AllFields().Named(flag.setting).group.empty() &&
                                flag.setting != "precision";
                       });
  const jobs::DistillResult result =
      jobs::Distill({.teacher = settings::ReadPlan(teacher, kInferring),
                     .student = settings::ReadPlan(flags.student, kTraining),
                     .inputs = flags.inputs,
                     .test = flags.test,
                     .test_columns = flags.test_columns,
                     .kind = flags.kind});
  if (result.outcome.reason == train::Outcome::kSignalled)
    return ExitStatusAfter(result.outcome.signal);
  if (result.outcome.reason == train::Outcome::kStoppedAsPlanned) return 0;
  if (!flags.json) {
    PrintComparison(result);
    return 0;
  }
  PrintLine(jobs::JsonLine()
                .Object("teacher", FiguresAsJson(result.teacher))
                .Object("student", FiguresAsJson(result.student))
                .Object("agreement", WithDistillScores({}, result.agreement)));
  return 0;
}

}  // namespace

void AddDistill(const Command& root) {
  AddCommand(root, "distill", "Make a small, fast model from a large one and a file of inputs",
             "distill --teacher big-model --data english.txt --model-dir student --minutes 60",
             DeclareDistill, RunDistill);
}

}  // namespace pentad::cli
