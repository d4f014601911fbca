#include "app/interchange/convert.h"

#include "app/config/configurables.h"
#include "app/config/model_settings.h"
#include "app/config/vocabulary_settings.h"
#include "app/interchange/hf_model.h"
#include "base/files.h"
#include "base/log.h"
#include "checkpoint/checkpoint_store.h"
#include "checkpoint/t5x_checkpoint.h"
#include "models/t5_weights.h"
#include "optim/adafactor.h"

namespace pentad::app {
namespace {

// With Adafactor's state if the checkpoint has it, and otherwise with a fresh one's.
void WriteAsT5x(const std::filesystem::path& folder, const checkpoint::Checkpoint& source,
                const models::T5Config& config) {
  checkpoint::T5xCheckpoint t5x{source.step, models::T5WeightsToT5x(config, source.weights), {}};
  const auto adafactor = optim::MakeAdafactor({});
  for (const auto& [name, parameter] : models::ParametersOf(*models::MakeT5(config))) {
    const NamedTypes fresh = adafactor->StateFor(name, parameter.type);
    const bool has_state =
        source.optimizer.contains("v/" + name) || source.optimizer.contains("v_row/" + name);
    for (const char* slot : {"v_row", "v_col", "v", "m"}) {
      const std::string ours = fmt::format("{}/{}", slot, name);
      const Shape shape =
          !has_state && fresh.contains(ours) ? ShapeOf(fresh.at(ours).dims) : Shape{1};
      t5x.param_states[fmt::format("{}/{}", name, slot)] =
          source.optimizer.contains(ours) ? source.optimizer.at(ours) : Tensor(DType::kF32, shape);
    }
  }
  checkpoint::WriteT5xCheckpoint(folder, t5x);
  WriteFileAtomically(folder / kT5xVocabularyFile, source.vocabulary);
  WriteFileAtomically(folder / kT5xSettingsFile, source.config);
}

}  // namespace

void ConvertModel(const std::string& location, OpenOptions options,
                  const std::filesystem::path& out, ModelFormat format,
                  checkpoint::StoredFloat precision) {
  std::error_code ignored;
  if (std::filesystem::exists(out, ignored) &&
      !(std::filesystem::is_directory(out) && std::filesystem::is_empty(out))) {
    throw InputError("{} already exists. Give a new folder, so that nothing is overwritten.",
                     out.string());
  }
  if (precision != checkpoint::StoredFloat::kF32 && format != ModelFormat::kHf) {
    throw InputError("--dtype applies only to --to hf; the other formats hold f32");
  }
  options.with_optimizer = format != ModelFormat::kHf;
  OpenedModel opened = OpenModel(location, options);
  checkpoint::Checkpoint& source = opened.checkpoint;
  if (format == ModelFormat::kPentad) {
    source.progress.best_step.reset();
    return checkpoint::CheckpointStore(out).Save(source, std::nullopt);
  }

  const gin::Config config = LoadConfig({}, opened.stored);
  const text::VocabularySpec vocabulary = ReadVocabularySpec(config, source.vocabulary);
  const ModelSpec spec = ReadModelSpec(config, text::MakeVocabulary(vocabulary, location)->size());
  if (spec.t5() == nullptr) {
    throw InputError(
        "{} is the Transformer of Vaswani et al., but only T5 models convert to that format",
        location);
  }
  if (const gin::Value prompt = config.ArgumentsOf(kData)["template"]; !prompt.IsNone()) {
    LogInfo("Other programs will not apply the template, so give them inputs like {}.",
            prompt.ToString());
  }
  if (format == ModelFormat::kHf)
    return WriteHfModel(out, {*spec.t5(), source.weights}, vocabulary, precision);
  MakeDirectories(out);
  WriteAsT5x(out / fmt::format("checkpoint_{}", source.step), source, *spec.t5());
}

}  // namespace pentad::app
