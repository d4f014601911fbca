#include "app/interchange/peft.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/contained.h"
#include "checkpoint/json.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/torch_file.h"
#include "graph/axes.h"
#include "models/t5_weights.h"

namespace pentad::app {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kPeftSettingsFile = "adapter_config.json";
constexpr const char* kPeftWeightsFile = "adapter_model.safetensors";

struct PeftSettings {
  std::string base;
  double alpha;
  bool scales_by_root;  // Rank-stabilised LoRA.
};

void RefusePeftVariants(const json& file) {
  if (const std::string type = file.value("peft_type", "LORA"); type != "LORA")
    throw InputError("this adapter is {}, but Pentad opens only LORA", type);
  for (const char* name : {"use_dora", "use_qalora", "lora_bias", "fan_in_fan_out", "alpha_pattern",
                           "layer_replication", "alora_invocation_tokens", "arrow_config"}) {
    const auto found = file.find(name);
    if (found != file.end() && !found->empty() && *found != false)
      throw InputError("Pentad has no {}. Merge the adapter with PEFT's merge_and_unload()", name);
  }
  // These also change the base as they start an adapter.
  const auto start = file.find("init_lora_weights");
  if (start == file.end() || !start->is_string()) return;
  for (const char* method : {"pissa", "olora", "corda", "loftq", "lora_ga"}) {
    if (start->get<std::string>().starts_with(method))
      throw InputError("Pentad has no {}. Have PEFT save the adapter as plain LoRA", method);
  }
}

PeftSettings ReadPeftSettings(const fs::path& folder) {
  const fs::path path = checkpoint::PathWithin(folder, kPeftSettingsFile);
  const std::string text = checkpoint::ReadBoundedFile(path, checkpoint::kLargestJsonFile);
  try {
    const json file = checkpoint::ParseJsonObject(text);
    RefusePeftVariants(file);
    const auto base = file.find("base_model_name_or_path");
    return {base != file.end() && base->is_string() ? base->get<std::string>() : "",
            file.value("lora_alpha", 8.0), file.value("use_rslora", false)};
  } catch (const std::exception& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

LazyTensors OpenPeftWeights(const fs::path& folder) {
  const fs::path usual = checkpoint::PathWithin(folder, kPeftWeightsFile);
  const fs::path older = checkpoint::PathWithin(folder, "adapter_model.bin");
  return !fs::exists(usual) && fs::exists(older) ? checkpoint::OpenTorchFile(older)
                                                 : checkpoint::OpenSafetensors(usual);
}

nn::FactorNames PeftNamesOf(const std::string& module) {
  return {"base_model.model." + module + ".lora_A.weight",
          "base_model.model." + module + ".lora_B.weight"};
}

}  // namespace

bool IsPeftFolder(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kPeftSettingsFile, ignored);
}

std::string PeftBaseOf(const fs::path& folder) { return ReadPeftSettings(folder).base; }

models::TrainedAdapter ReadPeftAdapter(const fs::path& folder, const models::T5Config& base) {
  const PeftSettings settings = ReadPeftSettings(folder);
  const LazyTensors stored = OpenPeftWeights(folder);
  TensorSpecs unread = stored.specs;
  models::TrainedAdapter adapter;
  for (const auto& [layer, module] : models::HfModulesOf(base)) {
    const auto [a, b] = PeftNamesOf(module);
    if (!stored.contains(a) || !stored.contains(b)) continue;
    const int64_t rank = stored.specs.at(a).shape.empty() ? 0 : stored.specs.at(a).shape[0];
    if (rank == 0) throw InputError("{} has an empty {}", folder.string(), a);
    const double divisor = settings.scales_by_root ? std::sqrt(rank) : static_cast<double>(rank);
    adapter.layers[layer] = {rank, settings.alpha / divisor};
  }
  const nn::Parameters wanted =
      models::ParametersOf(*models::WithAdapters(models::MakeT5(base), {{adapter.layers}}));
  const auto take = [&](const std::string& ours, const std::string& theirs) {
    const Dims& dims = wanted.at(ours).type.dims;
    const Shape matrix = ShapeOf(JoinHeads(dims));
    const TensorSpec& spec = stored.specs.at(theirs);
    if (spec.dtype != DType::kF32 || spec.shape != Shape{matrix[1], matrix[0]}) {
      throw InputError("{} was made for another model: its {} is {}, and this one needs {}",
                       folder.string(), theirs, Describe(spec.dtype, spec.shape),
                       Describe(DType::kF32, {matrix[1], matrix[0]}));
    }
    adapter.factors[ours] = stored.Fetch(theirs).Transposed().Reshaped(ShapeOf(dims));
    unread.erase(theirs);
  };
  for (const auto& [layer, module] : models::HfModulesOf(base)) {
    if (!adapter.layers.contains(layer)) continue;
    take(nn::FactorsOf(layer).a, PeftNamesOf(module).a);
    take(nn::FactorsOf(layer).b, PeftNamesOf(module).b);
  }
  if (!unread.empty()) {
    throw InputError(
        "{} has {}, which is no factor of this model's attention or feed-forward layers. Check the "
        "base model, or merge the adapter with PEFT's merge_and_unload().",
        folder.string(), unread.begin()->first);
  }
  if (adapter.layers.empty()) throw InputError("{} has no weights", folder.string());
  return adapter;
}

void WritePeftAdapter(const fs::path& folder, const models::TrainedAdapter& adapter,
                      const models::T5Config& base, const std::string& base_location) {
  const auto modules = models::HfModulesOf(base);
  const nn::LowRankUpdate update = adapter.layers.begin()->second;
  TensorMap stored;
  std::set<std::string> targets;
  for (const auto& [layer, own] : adapter.layers) {
    if (own != update) throw InputError("the adapter's layers differ in rank or scale");
    const std::string& module = modules.at(layer);
    targets.insert(module);
    const Tensor &a = adapter.factors.at(nn::FactorsOf(layer).a),
                 &b = adapter.factors.at(nn::FactorsOf(layer).b);
    stored[PeftNamesOf(module).a] = a.Reshaped({a.size() / own.rank, own.rank}).Transposed();
    stored[PeftNamesOf(module).b] = b.Reshaped({own.rank, b.size() / own.rank}).Transposed();
  }
  const double alpha = update.scale * static_cast<double>(update.rank);
  const json file = {{"peft_type", "LORA"},
                     {"task_type", "SEQ_2_SEQ_LM"},
                     {"base_model_name_or_path", base_location},
                     {"r", update.rank},
                     {"lora_alpha", alpha},
                     {"lora_dropout", 0.0},
                     {"bias", "none"},
                     {"target_modules", targets},
                     {"inference_mode", true}};
  MakeDirectories(folder);
  checkpoint::WriteSafetensors(folder / kPeftWeightsFile, Lazy(stored), {{"format", "pt"}});
  WriteFileAtomically(folder / kPeftSettingsFile,
                      file.dump(2, ' ', false, json::error_handler_t::replace) + '\n');
}

}  // namespace pentad::app
