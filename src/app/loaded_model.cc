#include "app/loaded_model.h"

#include "app/config/model_settings.h"
#include "app/config/vocabulary_settings.h"
#include "app/devices.h"
#include "app/interchange/weight_changes.h"
#include "backends/cpu/cpu_backend.h"
#include "runtime/weights.h"

namespace pentad::app {

LoadedModel LoadModel(const std::string& location, const OpenOptions& open, const JobOptions& job) {
  const auto [lazy, stored, stored_weights] = OpenLazyModel(location, open);
  const checkpoint::Checkpoint& saved = lazy.state;
  JobOptions machine = job;
  if (job.backend == "cpu" && cpu::HasQuantized(stored_weights)) machine.quantize = "int8";
  LoadedModel loaded{saved.step, stored, LoadConfig(job, stored), nullptr, nullptr, nullptr};
  loaded.backend = MakeBackend(machine, loaded.config);
  RefuseChangesToModel(loaded.config, stored);
  loaded.vocabulary = text::MakeVocabulary(ReadVocabularySpec(loaded.config, saved.vocabulary),
                                           "the vocabulary of " + location);
  loaded.model = ReadModelSpec(loaded.config, loaded.vocabulary->size()).Make();
  NamedTypes types = nn::TypesOf(models::ParametersOf(*loaded.model));
  LazyTensors rest = lazy.weights;
  const cpu::PackedShapes shapes = DecodingShapesOf(*loaded.model, !machine.quantize.empty());
  for (const std::string& name : SetPackedWeights(*loaded.backend, shapes, stored_weights)) {
    types.erase(name);
    rest.specs.erase(name);
  }
  SetWeights(*loaded.backend, types, rest.FetchAll(ConvertingThreads()));
  return loaded;
}

}  // namespace pentad::app
