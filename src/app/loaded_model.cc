#include "app/loaded_model.h"

#include "app/config/model_settings.h"
#include "app/config/vocabulary_settings.h"
#include "app/devices.h"
#include "runtime/weights.h"

namespace pentad::app {

LoadedModel LoadModel(const std::string& location, const OpenOptions& open, const JobOptions& job) {
  const auto [saved, stored] = OpenModel(location, open);
  LoadedModel loaded{saved.step, stored, LoadConfig(job, stored), nullptr, nullptr, nullptr};
  loaded.backend = MakeBackend(job, loaded.config);
  RefuseChangesToModel(loaded.config, stored);
  loaded.vocabulary = text::MakeVocabulary(ReadVocabularySpec(loaded.config, saved.vocabulary),
                                           "the vocabulary of " + location);
  loaded.model = ReadModelSpec(loaded.config, loaded.vocabulary->size()).Make();
  SetWeights(*loaded.backend, nn::TypesOf(models::ParametersOf(*loaded.model)), saved.weights);
  return loaded;
}

}  // namespace pentad::app
