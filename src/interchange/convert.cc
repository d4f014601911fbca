#include "interchange/convert.h"

#include "base/files.h"
#include "base/log.h"
#include "base/output.h"
#include "checkpoint/checkpoint_store.h"
#include "checkpoint/saver.h"
#include "checkpoint/t5x_checkpoint.h"
#include "interchange/adapters.h"
#include "interchange/decoding_shapes.h"
#include "interchange/hf_model.h"
#include "interchange/peft.h"
#include "models/t5/architecture.h"
#include "models/t5/weights.h"
#include "remote/url.h"

namespace pentad::interchange {
namespace {

// With Adafactor's state if the checkpoint has it, and otherwise with a fresh one's.
void WriteAsT5x(const std::filesystem::path& folder, const checkpoint::LazyCheckpoint& source,
                const models::T5Config& config) {
  const models::T5xLayout layout = models::StockT5xLayout(config);
  if (layout == models::T5xLayout::kScanned)
    LogInfo("T5X restores this with the network of scalable_t5, and scan_layers = True.");
  checkpoint::WriteT5xCheckpoint(
      folder, {.step = source.state.step,
               .target = models::T5WeightsToT5x(config, source.weights, layout),
               .param_states = models::AdafactorToT5x(config, source.optimizer, layout)});
  WriteFileAtomically(folder / kT5xVocabularyFile, source.state.vocabulary);
  WriteFileAtomically(folder / kT5xSettingsFile, source.state.config);
}

void WriteAsPentad(const std::filesystem::path& out, checkpoint::LazyCheckpoint source) {
  source.state.progress.best_step.reset();
  checkpoint::CheckpointStore store(out);
  // With no room for a copy, it holds one array at a time.
  checkpoint::Saver saver(store, comm::Alone(), {.available_memory = [] { return 0; }});
  saver.Save(source.state, source.weights, source.optimizer);
  saver.Wait();
}

void RequireFitForOthers(const models::ModelSpec& spec, const plan::Settings& settings) {
  if (spec.shape().experts.count > 0)
    throw InputError("this model has experts, for which that format has no place");
  if (const std::string& prompt = settings.data.input_template; !prompt.empty())
    LogInfo("Other programs will not apply the template, so give them inputs like '{}'.", prompt);
}

void WriteAsPeft(const plan::ModelChoice& choice, const std::filesystem::path& out,
                 const plan::Format& format) {
  const std::string& location = choice.location;
  AdapterOnBase both;
  if (choice.adapter.empty()) {
    both = OpenWithBase(location, choice, format);
  } else {
    both.base = OpenModel({.location = location, .vocabulary = choice.vocabulary}, {format});
    both.base_location = remote::WithoutSecrets(location);
    both.adapter = OpenAdapter(choice.adapter, choice, both.base, format);
    if (std::error_code absent; std::filesystem::exists(location, absent))
      both.base_location = std::filesystem::absolute(location).string();
  }
  const models::ModelSpec spec = both.base.Spec();
  RequireFitForOthers(spec, both.adapter.settings.value_or(both.base.settings));
  if (checkpoint::IsCheckpointFolder(both.base_location))
    LogInfo("PEFT needs the base in Hugging Face's format: convert {} with --to hf.",
            both.base_location);
  OutputFolder folder(out);
  WritePeftAdapter(folder.aside(), both.adapter, both.base, both.base_location);
  folder.Commit();
}

// It then has only the settings that may be shared, and gives way to Ctrl+C between its arrays.
void PrepareExport(OpenedModel& model, const OutputFolder& folder, const plan::Format& format) {
  model.settings.Take({}, [](const Field& field) { return field.role == About::kLocation; });
  model.settings.declarations.clear();
  model.checkpoint.state.config = format.write(model.settings);
  for (LazyTensors* arrays : {&model.checkpoint.weights, &model.checkpoint.optimizer}) {
    arrays->fetch = [&folder, fetch = arrays->fetch](const std::string& name) {
      folder.CheckForStop();
      return fetch(name);
    };
  }
}

void WriteModel(const OpenedModel& model, const std::filesystem::path& out,
                const Conversion& conversion) {
  const checkpoint::LazyCheckpoint& source = model.checkpoint;
  const models::ModelSpec spec = model.Spec();
  if (conversion.quantize) {
    const cpu::PackedShapes shapes = DecodingShapesOf(*spec.Make(), true);
    return WriteAsPentad(out, {source.state, cpu::Quantized(source.weights, shapes), {}});
  }
  if (conversion.to == "pentad") return WriteAsPentad(out, source);
  RequireFitForOthers(spec, model.settings);
  if (conversion.to == "hf") {
    using checkpoint::StoredFloat;
    return WriteHfModel(out, model,
                        conversion.dtype == "bf16"  ? StoredFloat::kBf16
                        : conversion.dtype == "f16" ? StoredFloat::kF16
                                                    : StoredFloat::kF32);
  }
  if (models::AsT5(spec) == nullptr) spec.architecture->RefuseConversion();
  WriteAsT5x(out / fmt::format("checkpoint_{}", source.state.step), source, *models::AsT5(spec));
}

}  // namespace

void ConvertModel(const plan::ModelChoice& choice, const Conversion& conversion,
                  const plan::Format& format) {
  const auto& [out, to, dtype, average, quantize] = conversion;
  OutputFolder::RequireFree(out);
  if (dtype != "f32" && to != "hf")
    throw InputError("--dtype applies only to --to hf; the other formats hold f32");
  if (quantize && to != "pentad") throw InputError("--quantize applies only to --to pentad");
  if (average > 0 && (to == "peft" || !choice.adapter.empty()))
    throw InputError(
        "--average is for whole models, so it goes with neither --to peft nor --adapter");
  if (to == "peft") return WriteAsPeft(choice, out, format);
  Export(average > 0
             ? OpenAverage(choice, format, average)
             : OpenModel(choice, {.format = format, .with_optimizer = to != "hf" && !quantize}),
         conversion, format);
}

void Export(OpenedModel model, const Conversion& conversion, const plan::Format& format) {
  OutputFolder folder(conversion.out);
  PrepareExport(model, folder, format);
  WriteModel(model, folder.aside(), conversion);
  folder.Commit();
}

}  // namespace pentad::interchange
