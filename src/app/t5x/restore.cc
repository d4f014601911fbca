#include "app/t5x/restore.h"

#include <fmt/ranges.h>

#include "app/config/model_settings.h"
#include "app/config/vocabulary_settings.h"
#include "app/interchange/model_source.h"
#include "base/files.h"
#include "base/log.h"
#include "comm/world.h"
#include "graph/axes.h"
#include "runtime/weights.h"

namespace pentad::app::t5x {

std::vector<std::string> CheckpointsToRestore(const gin::Value& reference) {
  if (reference.IsNone()) return {};
  const gin::Arguments settings = Expect(reference, "RestoreCheckpointConfig");
  for (const auto& [name, usual] : {std::pair{"strict", "True"},
                                    {"assignment_map", "None"},
                                    {"fallback_to_scratch", "False"}}) {
    if (settings[name].ToString() != usual)
      settings[name].Fail("Pentad restores only checkpoints that match the model exactly.");
  }
  const gin::Value path = settings["path"];
  const bool single = path.kind() == gin::Expression::Kind::kString;
  auto paths = single ? std::vector{path.As<std::string>()} : path.As<std::vector<std::string>>();
  enum Mode { kSpecific, kLatest, kAll };
  const auto mode =
      settings["mode"].Choose<Mode>({{"specific", kSpecific}, {"latest", kLatest}, {"all", kAll}});
  if (mode == kSpecific) return paths;
  std::vector<std::string> found;
  for (const std::string& directory : paths) {
    const auto all = CheckpointsIn(directory);
    if (all.empty())
      path.Fail(fmt::format("{} holds no checkpoints. For one checkpoint, set mode to 'specific'.",
                            directory));
    for (size_t i = mode == kAll ? 0 : all.size() - 1; i < all.size(); ++i)
      found.push_back(all[i].second.string());
  }
  return found;
}

checkpoint::Checkpoint ReadWeightsFor(const BuiltModel& model, const std::string& location,
                                      bool with_optimizer) {
  LogInfo("Reading {}", location);
  OpenedModel opened =
      OpenModel(location, {.with_optimizer = with_optimizer, .known = &model.network});
  // T5X's own checkpoints say nothing of these; the other formats do.
  if (opened.stored.text.empty()) return std::move(opened.checkpoint);
  const gin::Config config = LoadConfig({}, opened.stored);
  if (!text::SameVocabulary(ReadVocabularySpec(config, opened.checkpoint.vocabulary),
                            model.vocabulary_spec)) {
    LogWarning(
        "{} was trained with another vocabulary than the one in the gin files, which is used",
        location);
  }
  const ModelSpec spec = ReadModelSpec(config, 1);
  const auto beyond_shapes = [](const models::T5Config& t5) {
    return std::tie(t5.mlp_activations, t5.scale_outputs, t5.relative_max_distance,
                    t5.norm_epsilon);
  };
  if (spec.t5() == nullptr || beyond_shapes(*spec.t5()) != beyond_shapes(model.network)) {
    throw InputError(
        "{} is another model than the gin files describe: see its activations and scaling in {}",
        location, opened.stored.source);
  }
  return std::move(opened.checkpoint);
}

int64_t LoadWeights(const BuiltModel& model, const std::string& location, Backend& backend) {
  const checkpoint::Checkpoint saved = ReadWeightsFor(model, location, false);
  SetWeights(backend, nn::TypesOf(models::ParametersOf(*model.model)), saved.weights);
  return saved.step;
}

void DescribeJobIn(const std::filesystem::path& folder, const gin::Config& config,
                   const BuiltModel& model) {
  if (!comm::World().is_leader()) return;
  const nn::Parameters parameters = models::ParametersOf(*model.model);
  std::string info;
  for (const auto& [name, parameter] : parameters) {
    std::vector<std::string> dims;
    for (const Dim& dim : JoinHeads(parameter.type.dims))
      dims.push_back(fmt::format("{}={}", dim.axis, dim.size));
    info += fmt::format("Variable {:<80} size {:<12} shape ({})\n", name,
                        ElementCount(parameter.type.dims), fmt::join(dims, ", "));
  }
  MakeDirectories(folder);
  WriteFileAtomically(folder / "config.gin", config.ToText());
  WriteFileAtomically(
      folder / "model-info.txt",
      fmt::format("{}Total number of parameters: {}\n", info, models::CountElements(parameters)));
}

}  // namespace pentad::app::t5x
