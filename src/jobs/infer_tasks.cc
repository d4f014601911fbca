#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/random.h"
#include "comm/world.h"
#include "jobs/infer.h"
#include "jobs/json_line.h"
#include "jobs/resumable_output.h"
#include "jobs/t5x_restore.h"

namespace pentad::jobs {
namespace {

namespace fs = std::filesystem;

// Turns chunks of examples into T5X's lines of output.
class ChunkRunner {
 public:
  ChunkRunner(const LoadedModel& loaded, const plan::T5xJob& job)
      : job_(job),
        decoding_(loaded.settings.Generation()),
        scorer_(*loaded.model, loaded.vocabulary->special(), *loaded.backend),
        translator_(*loaded.model, *loaded.vocabulary, *loaded.backend, decoding_) {}

  std::string Lines(const std::vector<data::TaskExample>& chunk) {
    std::vector<data::Example> examples;
    std::vector<decode::Request> requests;
    std::vector<JsonLine> lines;
    for (const data::TaskExample& example : chunk) {
      examples.push_back(example.tokens);
      requests.push_back({example.tokens.inputs, decoding_.limits.target, example.tokens.id});
      JsonLine inputs;
      inputs.Text("inputs_pretokenized", example.text.inputs);
      if (!example.text.target.empty()) inputs.Text("targets_pretokenized", example.text.target);
      lines.push_back(JsonLine().Object("inputs", inputs));
    }
    auto line = lines.begin();
    if (job_.mode == "score") {
      for (const double score : scorer_.Score(examples, decoding_.batch_size))
        line++->Number("score", score);
    } else {
      for (const decode::Translation& translation : translator_.Generate(requests))
        AddPrediction(translation, *line++);
    }
    std::string text;
    for (const JsonLine& finished : lines) text += finished.ToString() + '\n';
    return text;
  }

 private:
  void AddPrediction(const decode::Translation& translation, JsonLine& line) const {
    JsonLine aux;
    if (job_.gives_all_outputs) {
      // T5X lists them from worst to best.
      std::vector<std::string> texts;
      std::vector<double> scores;
      for (auto output = translation.outputs.rbegin(); output != translation.outputs.rend();
           ++output) {
        texts.push_back(output->text);
        scores.push_back(output->score);
      }
      line.Texts("prediction", texts);
      aux.Numbers("scores", scores);
    } else {
      line.Text("prediction", translation.best().text);
      aux.Number("scores", translation.best().score);
    }
    if (job_.mode == "predict_with_aux") line.Object("aux", aux);
  }

  const plan::T5xJob& job_;
  decode::GeneratorOptions decoding_;
  eval::Scorer scorer_;
  decode::Translator translator_;
};

// Calls its argument with each example of this shard of a task.
using ForEachExample = std::function<void(const std::function<void(const data::TaskExample&)>&)>;

void Count(const data::TaskExample& example, ResumableOutput::Progress& progress) {
  ++progress.rows;
  for (const std::string_view text :
       {std::string_view(example.text.inputs), {"\xff"}, {example.text.target}, {"\xff"}})
    progress.input_hash = HashText(text, progress.input_hash);
}

ResumableOutput::Progress ProgressOver(const ForEachExample& examples, int64_t most_rows) {
  ResumableOutput::Progress progress;
  if (most_rows == 0) return progress;
  examples([&](const data::TaskExample& example) {
    if (progress.rows < most_rows) Count(example, progress);
  });
  return progress;
}

// One task's file, which the leader alone keeps. Beside T5X's mark of a finished one, a hidden
// record says what made it.
class TaskOutput {
 public:
  TaskOutput(const fs::path& path, const ResumableOutput::Settings& settings,
             const ForEachExample& examples)
      : mark_(fs::path(path) += ".COMPLETED"),
        record_(path.parent_path() / fmt::format(".{}.made-by", path.filename().string())),
        settings_(settings) {
    if (!exists(mark_)) {
      ResumableOutput& file = file_.emplace(path, settings);
      file.Start(ProgressOver(examples, file.progress().rows));
    } else if (!exists(record_) ||
               ReadFile(record_) != RecordOf(ProgressOver(examples, kMostSteps))) {
      throw InputError(
          "{} was finished by another job, with other weights, settings or inputs. Give another "
          "output_dir, or delete {} to make it again.",
          path.string(), mark_.filename().string());
    } else {
      LogInfo("{} is complete already. Delete {} to make it again.", path.string(),
              mark_.filename().string());
    }
  }

  // -1 if it is complete.
  int64_t rows_done() const { return file_ ? file_->progress().rows : -1; }
  ResumableOutput& file() { return file_.value(); }

  void Finish() {
    file().Finish();
    WriteFileAtomically(record_, RecordOf(file().progress()));
    WriteFileAtomically(mark_, "");
  }

 private:
  std::string RecordOf(const ResumableOutput::Progress& progress) const {
    std::string text =
        fmt::format("pentad-completed-1\n{} {}\n", progress.rows, progress.input_hash);
    for (const auto& [name, value] : settings_) {
      if (name != ResumableOutput::kFirstFormatsModel) text += fmt::format("{} {}\n", name, value);
    }
    return text;
  }

  fs::path mark_, record_;
  ResumableOutput::Settings settings_;
  std::optional<ResumableOutput> file_;
};

}  // namespace

void InferTasks(const LoadedModel& loaded, const plan::T5xJob& job) {
  const plan::Settings& settings = loaded.settings;
  if (job.output_dir.empty()) throw InputError("the T5X job needs an output_dir");
  if (settings.IsGiven(&settings.decoding.n_best) && !job.gives_all_outputs)
    settings.Refuse(&settings.decoding.n_best,
                    "a T5X job writes several outputs only with return_all_decodes.");
  const int64_t chunk_size = settings.decoding.batch_size * job.batches_in_a_chunk;
  ResumableOutput::Settings made_by = SettingsOfResults(loaded);
  made_by["return_all_decodes"] = Spelled(job.gives_all_outputs);
  made_by["quantize"] = Spelled(settings.machine.quantize);
  made_by["max_target_length"] = Spelled(settings.data.limits.target);
  ChunkRunner runner(loaded, job);
  DescribeJobIn(job.output_dir, job, *loaded.model, "infer");

  for (const data::WeightedTask& weighted : settings.Tasks()) {
    const data::Task& task = weighted.task;
    const fs::path path =
        fs::path(job.output_dir) /
        fmt::format("{}-{}.jsonl-{:05}-of-{:05}", task.name, job.mode, job.shard, job.shards);
    const ForEachExample examples = [&](const auto& visit) {
      const auto take = [&](const data::TaskExample& example) {
        if (example.tokens.id % job.shards == job.shard) visit(example);
      };
      data::ForEachExample(task, *loaded.vocabulary,
                           {.split = settings.data.split,
                            .limits = settings.data.limits,
                            .layout = eval::LayoutFor(*loaded.model)},
                           take);
    };
    std::optional<TaskOutput> output;
    if (comm::World().is_leader()) output.emplace(path, made_by, examples);
    const auto done = static_cast<int64_t>(comm::GatherNumbers(
        comm::World(), {output ? static_cast<double>(output->rows_done()) : 0})[0][0]);
    if (done < 0) continue;

    int64_t cut = 0;
    ResumableOutput::Progress progress;
    std::vector<data::TaskExample> chunk;
    const auto run_chunk = [&] {
      const std::string lines = runner.Lines(std::exchange(chunk, {}));
      if (output) output->file().Append(lines, progress);
    };
    examples([&](const data::TaskExample& example) {
      Count(example, progress);
      if (progress.rows <= done) return;
      if (example.cut.source_tokens > 0 || (job.mode == "score" && example.cut.target_tokens > 0))
        ++cut;
      chunk.push_back(example);
      if (std::ssize(chunk) == chunk_size) run_chunk();
    });
    run_chunk();
    if (!output) continue;
    output->Finish();
    if (cut > 0)
      LogWarning("{} example(s) of {} were truncated to the feature lengths", cut, task.name);
    LogInfo("Wrote {}", path.string());
  }
}

}  // namespace pentad::jobs
