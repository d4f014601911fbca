#include <algorithm>

#include "app/config/t5x_configurables.h"
#include "app/config/values.h"
#include "app/devices.h"
#include "app/json_line.h"
#include "app/t5x/evaluations.h"
#include "app/t5x/jobs.h"
#include "app/t5x/restore.h"
#include "base/files.h"
#include "base/log.h"
#include "comm/world.h"

namespace pentad::app::t5x {
namespace {

namespace fs = std::filesystem;

enum class InferMode { kPredict, kPredictWithAux, kScore };

// Turns chunks of examples into T5X's lines of output.
class ChunkRunner {
 public:
  ChunkRunner(InferMode mode, const Prediction& prediction,
              const decode::GeneratorOptions& decoding, const BuiltModel& model, Backend& backend)
      : mode_(mode),
        all_outputs_(prediction.all_outputs),
        decoding_(decoding),
        scorer_(*model.model, backend),
        translator_(*model.model, *model.vocabulary, backend, decoding) {}

  std::string Lines(const std::vector<tasks::TaskExample>& chunk) {
    std::vector<data::Example> examples;
    std::vector<decode::Request> requests;
    std::vector<JsonLine> lines;
    for (const tasks::TaskExample& example : chunk) {
      examples.push_back(example.tokens);
      requests.push_back({example.tokens.inputs, decoding_.limits.target, example.tokens.id});
      JsonLine inputs;
      inputs.Text("inputs_pretokenized", example.text.inputs);
      if (!example.text.target.empty()) inputs.Text("targets_pretokenized", example.text.target);
      lines.push_back(JsonLine().Object("inputs", inputs));
    }
    auto line = lines.begin();
    if (mode_ == InferMode::kScore) {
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
    if (all_outputs_) {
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
    if (mode_ == InferMode::kPredictWithAux) line.Object("aux", aux);
  }

  InferMode mode_;
  bool all_outputs_;
  decode::GeneratorOptions decoding_;
  eval::Scorer scorer_;
  decode::Translator translator_;
};

// Keeps the whole lines that a stopped run left, and returns their number.
int64_t KeepFinishedLines(const fs::path& partial) {
  const std::string text = fs::exists(partial) ? ReadFile(partial) : "";
  WriteFileAtomically(partial, std::string_view(text).substr(0, text.rfind('\n') + 1));
  return std::ranges::count(text, '\n');
}

}  // namespace

void Infer(const JobOptions& options) {
  const gin::Config config = LoadConfig(options);
  const gin::Arguments settings = config.ArgumentsOf(kInfer);
  const auto model_settings = settings.Get<gin::Arguments>("model");
  const auto mode =
      settings["mode"].Choose<InferMode>({{"predict", InferMode::kPredict},
                                          {"predict_with_aux", InferMode::kPredictWithAux},
                                          {"score", InferMode::kScore}});
  const fs::path folder = settings.Get<std::string>("output_dir");
  const int64_t shards = settings["num_shards"].AsInt(1, 99999),
                shard = settings["shard_id"].AsInt(0, shards - 1);
  const std::vector<std::string> locations =
      CheckpointsToRestore(settings["restore_checkpoint_cfg"]);
  if (locations.size() != 1)
    settings["restore_checkpoint_cfg"].Fail("inference needs exactly one checkpoint.");
  const auto backend = MakeBackend(options, config);
  const BuiltModel model(model_settings, config);
  const Dataset dataset(settings["dataset_cfg"], config, options);
  if (!dataset.lengths) dataset.settings["task_feature_lengths"].Fail("inference needs them.");
  const int64_t chunk_size =
      dataset.batch_size * settings["checkpoint_period"].AsInt(1, kLargestSize);
  const Prediction prediction =
      mode == InferMode::kScore ? Prediction{} : ReadPrediction(model_settings);
  WarnOfUnusedSettings(config, {});
  LoadWeights(model, locations[0], *backend);
  ChunkRunner runner(mode, prediction,
                     DecodingFor(prediction, dataset.batch_size, *dataset.lengths), model,
                     *backend);
  DescribeJobIn(folder, config, model);

  for (const tasks::WeightedTask& weighted : dataset.tasks) {
    const tasks::Task& task = weighted.task;
    const fs::path path = folder / fmt::format("{}-{}.jsonl-{:05}-of-{:05}", task.name,
                                               settings.Get<std::string>("mode"), shard, shards);
    const fs::path partial = fs::path(path) += ".unfinished",
                   completed = fs::path(path) += ".COMPLETED";
    // The leader alone keeps the files, and says how far they have got.
    comm::Group& world = comm::World();
    const int64_t own_view = !world.is_leader()      ? 0
                             : fs::exists(completed) ? -1
                                                     : KeepFinishedLines(partial);
    auto to_skip =
        static_cast<int64_t>(comm::GatherNumbers(world, {static_cast<double>(own_view)})[0][0]);
    if (to_skip < 0) {
      LogInfo("{} is complete already. Delete {} to make it again.", path.string(),
              completed.filename().string());
      continue;
    }
    int64_t cut = 0;
    File file = File::Append(world.is_leader() ? partial : "/dev/null");
    std::vector<tasks::TaskExample> chunk;
    const auto take = [&](const tasks::TaskExample& example) {
      if (example.tokens.id % shards != shard || to_skip-- > 0) return true;
      cut += example.cut.source_tokens > 0 ||
                     (mode == InferMode::kScore && example.cut.target_tokens > 0)
                 ? 1
                 : 0;
      chunk.push_back(example);
      if (std::ssize(chunk) == chunk_size) file.Write(runner.Lines(std::exchange(chunk, {})));
      return true;
    };
    tasks::ForEachEvalExample(task, dataset.split, *model.vocabulary, dataset.lengths, take,
                              eval::LayoutFor(*model.model));
    file.Write(runner.Lines(chunk));
    if (!world.is_leader()) continue;
    file.Sync();
    RenameDurably(partial, path);
    WriteFileAtomically(completed, "");
    if (cut > 0) LogWarning("{} example(s) of {} were cut to the feature lengths", cut, task.name);
    LogInfo("Wrote {}", path.string());
  }
}

}  // namespace pentad::app::t5x
