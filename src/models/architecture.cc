#include "models/architecture.h"

#include <algorithm>

#include "models/token_rows.h"

namespace pentad::models {

void Architecture::RefuseConversion() const {
  throw InputError("this is a {}, for which that format has no place", family->title);
}

LazyTensors Architecture::WeightsToHf(const LazyTensors& weights) const {
  return ToHf(NamesInHf(), ParametersOf(*Make()), weights);
}

std::map<std::string, std::string> Architecture::HfModules() const {
  std::map<std::string, std::string> modules;
  for (const HfName& name : NamesInHf()) {
    if (!name.is_kernel() || IsTokenTable(name.ours)) continue;
    modules[name.ours.substr(0, name.ours.rfind('/'))] =
        name.theirs.substr(0, name.theirs.rfind('.'));
  }
  return modules;
}

void Architecture::ListActivation(Fields& fields, Activation& activation) {
  fields.AddConverted(
      "activation", &activation, Field::kText,
      {.help = "'relu', 'gelu' (the tanh form), 'gelu_exact' or 'silu'.",
       .choices = ActivationNames(),
       .role = About::kOfMeaning},
      [&activation] { return ActivationNames()[static_cast<int>(activation)]; },
      [&activation](const FieldValue& value) {
        activation = ActivationNamed(std::get<std::string>(value));
      });
}

void Architecture::ListCommonFields(Fields& fields, int least_encoder_layers) {
  StackShape& sizes = shape();
  const auto size = [&](const char* name, int64_t& member, const char* help, Range range = kSizes,
                        double none = 0) {
    fields.Add(name, member,
               {.help = help, .range = range, .role = About::kOfShapes, .none = none});
  };
  nn::ExpertOptions& experts = sizes.experts;
  const char* const idle = experts.count == 0 ? "the model has no experts" : nullptr;
  // clang-format off
  size("num_encoder_layers", sizes.num_encoder_layers, "Layers of the encoder. Chosen if None.", {1.0 * least_encoder_layers, 1000}, kUnchosen);
  size("num_decoder_layers", sizes.num_decoder_layers, "Layers of the decoder. Chosen if None.", {1, 1000});
  size("embed_size", sizes.embed_size, "The model's width. Chosen if None.");
  size("num_heads", sizes.num_heads, "Heads of attention. Chosen if None.");
  size("head_size", sizes.head_size, "The width of a head. If None, the model's over the heads.");
  size("mlp_size", sizes.mlp_size, "The feed-forward width. If None, four times the model's.");
  fields.Add("dropout_rate", dropout_rate(), {.help = "The share of activations that dropout removes in training. Chosen if None.", .range = kFractions, .none = kUnchosen});
  fields.Add("num_experts", experts.count, {.help = "If not 0, some feed-forward blocks are mixtures of so many.", .range = {0, 4096}, .role = About::kOfShapes});
  fields.Add("experts_per_token", experts.per_token, {.help = "1 is Switch's routing, and 2 is top-2.", .range = {1, 8}, .role = About::kOfMeaning, .idle = idle});
  fields.Add("expert_period", experts.period, {.help = "The last of every so many layers has experts.", .range = kSizes, .role = About::kOfShapes, .idle = idle});
  fields.Add("balancing_weight", experts.balancing_weight, {.help = "The weight of each layer's loss for uneven routing.", .role = About::kInherited, .idle = idle});
  // clang-format on
}

void Architecture::SettleShape() {
  StackShape& sizes = shape();
  for (const auto& [name, is_chosen] : {std::pair{"embed_size", sizes.embed_size > 0},
                                        {"num_heads", sizes.num_heads > 0},
                                        {"num_encoder_layers", sizes.num_encoder_layers >= 0},
                                        {"num_decoder_layers", sizes.num_decoder_layers > 0}}) {
    if (!is_chosen) throw BadSetting(name, "it should be an integer.");
  }
  if (sizes.head_size == 0 && sizes.embed_size % sizes.num_heads != 0) {
    throw BadSetting(
        "num_heads",
        fmt::format("that does not divide the width of {}. Change either, or set head_size.",
                    sizes.embed_size));
  }
  if (sizes.head_size == 0) sizes.head_size = sizes.embed_size / sizes.num_heads;
  if (sizes.mlp_size == 0) sizes.mlp_size = 4 * sizes.embed_size;
  dropout_rate() = std::max(dropout_rate(), 0.0);
  const nn::ExpertOptions& experts = sizes.experts;
  if (experts.count == 0) return;
  if (experts.per_token > experts.count)
    throw BadSetting("experts_per_token", "there are fewer experts than that.");
  if (experts.period > std::max(sizes.num_encoder_layers, sizes.num_decoder_layers))
    throw BadSetting("expert_period", "there are fewer layers than that.");
}

Boxed<Architecture> MakeArchitecture(const Family& family) {
  Boxed<Architecture> architecture = family.make();
  architecture->family = &family;
  return architecture;
}

const std::vector<std::string>& ActivationNames() {
  static const std::vector<std::string> names = {"linear", "relu",       "gelu",
                                                 "silu",   "gelu_exact", "swish"};
  return names;
}

Activation ActivationNamed(const std::string& name) {
  return static_cast<Activation>(
      Fields::IndexIn(ActivationNames(), name == "swish" ? "silu" : name));
}

std::unique_ptr<Model> ModelSpec::Make() const {
  std::unique_ptr<Model> base = architecture->Make();
  if (!lora) return base;
  nn::Adapters adapters;
  adapters.Add(AdapterFor(*base, *lora), lora->new_tokens);
  return WithAdapters(std::move(base), std::move(adapters));
}

}  // namespace pentad::models
