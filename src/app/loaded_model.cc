#include "app/loaded_model.h"

#include "app/resume.h"
#include "app/settings.h"
#include "checkpoint/checkpoint_store.h"
#include "runtime/weights.h"

namespace pentad::app {

LoadedModel LoadModel(const std::filesystem::path& path, std::optional<int64_t> step,
                      const JobOptions& options) {
  const std::filesystem::path folder = checkpoint::ResolveModel(path, step);
  const checkpoint::Checkpoint saved =
      checkpoint::ReadCheckpoint(folder, checkpoint::Contents::kNoOptimizer);
  const StoredConfig stored = ConfigStoredIn(saved, folder);
  LoadedModel loaded{
      saved.step,
      stored,
      LoadConfig(options, stored),
      text::LoadSentencePiece(saved.vocabulary, (folder / "vocabulary.model").string()),
      nullptr,
      MakeBackend(options)};
  loaded.model = models::MakeTransformer(ReadModelConfig(loaded.config, loaded.vocabulary->size()));
  SetWeights(*loaded.backend, nn::TypesOf(models::ParametersOf(*loaded.model)), saved.weights);
  return loaded;
}

}  // namespace pentad::app
