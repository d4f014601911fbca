#include "models/hf_config.h"

#include <algorithm>

#include "base/error.h"

namespace pentad::models {
namespace {

struct HfActivation {
  std::string_view name;
  Activation activation;
};

// The first name of each is the one that is written.
constexpr HfActivation kHfActivations[] = {
    {"relu", Activation::kRelu},          {"gelu_new", Activation::kGeluTanh},
    {"gelu", Activation::kGeluExact},     {"silu", Activation::kSilu},
    {"swish", Activation::kSilu},         {"gelu_pytorch_tanh", Activation::kGeluTanh},
    {"gelu_fast", Activation::kGeluTanh}, {"gelu_python", Activation::kGeluExact}};

}  // namespace

int64_t HfConfig::Size(const char* name, int64_t fallback, int64_t most) const {
  const int64_t value = Get(name, fallback);
  if (value < 1 || value > most)
    throw InputError("{} is {}, but must be from 1 to {}", name, value, most);
  return value;
}

Activation HfConfig::Function(const char* name, const std::string& fallback) const {
  const std::string value = Get(name, fallback);
  const auto* found = std::ranges::find(kHfActivations, value, &HfActivation::name);
  if (found == std::end(kHfActivations)) throw InputError("{} '{}' is not supported", name, value);
  return found->activation;
}

std::string HfNameOf(Activation activation) {
  const auto* found = std::ranges::find(kHfActivations, activation, &HfActivation::activation);
  if (found == std::end(kHfActivations))
    throw InputError("transformers has no model with these activations");
  return std::string(found->name);
}

}  // namespace pentad::models
