#include "models/t5_weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "graph/axes.h"

namespace pentad::models {
namespace {

constexpr const char* kEmbedding = "token_embedder/embedding";
constexpr const char* kOutputKernel = "decoder/logits_dense/kernel";

const Tensor& Required(const TensorMap& tensors, const std::string& name, const Shape& shape = {}) {
  const auto found = tensors.find(name);
  if (found == tensors.end())
    throw InputError("the checkpoint has no {}, which this model needs", name);
  const Tensor& tensor = found->second;
  if (tensor.dtype() != DType::kF32 || tensor.shape().empty() ||
      (!shape.empty() && tensor.shape() != shape)) {
    throw InputError("{} is {} in the checkpoint, but this model needs {}", name,
                     Describe(tensor.dtype(), tensor.shape()), Describe(DType::kF32, shape));
  }
  return tensor;
}

struct HfName {
  std::string ours, theirs;
  bool transposed;
};

std::vector<HfName> HfNames(const T5Config& config) {
  std::vector<HfName> names = {{kEmbedding, "shared.weight", false}};
  if (!config.tie_embeddings) names.push_back({kOutputKernel, "lm_head.weight", true});
  for (const std::string stack : {"encoder", "decoder"}) {
    const bool encoder = stack == "encoder";
    names.push_back(
        {fmt::format("{0}/{0}_norm/scale", stack), stack + ".final_layer_norm.weight", false});
    for (int64_t i = 0;
         i < (encoder ? config.shape.num_encoder_layers : config.shape.num_decoder_layers); ++i) {
      const std::string layer = fmt::format("{}/layers_{}", stack, i);
      int sublayer = -1;
      const auto add = [&](const std::string& ours, const std::string& theirs, bool transposed) {
        names.push_back({ours,
                         fmt::format("{}.block.{}.layer.{}.{}.weight", stack, i, sublayer, theirs),
                         transposed});
      };
      const auto start_sublayer = [&](std::string_view norm) {
        ++sublayer;
        add(fmt::format("{}/pre_{}_layer_norm/scale", layer, norm), "layer_norm", false);
      };
      const auto add_attention = [&](std::string_view ours, std::string_view theirs) {
        for (const std::string_view part : {"query", "key", "value", "out"}) {
          add(fmt::format("{}/{}/{}/kernel", layer, ours, part),
              fmt::format("{}.{}", theirs, part[0]), true);
        }
      };
      const char* const self = encoder ? "attention" : "self_attention";
      start_sublayer(self);
      add_attention(self, "SelfAttention");
      if (config.bias_per_layer || i == 0) {
        add((config.bias_per_layer ? layer : stack) + "/relpos_bias/rel_embedding",
            "SelfAttention.relative_attention_bias", true);
      }
      if (!encoder) {
        start_sublayer("cross_attention");
        add_attention("encoder_decoder_attention", "EncDecAttention");
      }
      start_sublayer("mlp");
      const bool gated = config.mlp_activations.size() > 1;
      for (const std::string_view part :
           gated ? std::vector{"wi_0", "wi_1", "wo"} : std::vector{"wi", "wo"}) {
        add(fmt::format("{}/mlp/{}/kernel", layer, part), fmt::format("DenseReluDense.{}", part),
            true);
      }
    }
  }
  return names;
}

}  // namespace

TensorMap T5WeightsFromHf(const T5Config& config, const TensorMap& stored) {
  // A tied tensor is stored under any of its names.
  TensorMap all = stored;
  for (const char* name : {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}) {
    if (!stored.contains(name)) continue;
    const Tensor& shared = all.try_emplace("shared.weight", stored.at(name)).first->second;
    if (!std::ranges::equal(shared.bytes(), stored.at(name).bytes())) {
      throw InputError("{} differs from the model's other embeddings, but T5 has only one", name);
    }
  }
  const nn::Parameters parameters = ParametersOf(*MakeT5(config));
  TensorMap weights;
  for (const auto& [ours, theirs, transposed] : HfNames(config)) {
    const Dims& dims = parameters.at(ours).type.dims;
    Shape shape = ShapeOf(JoinHeads(dims));
    if (transposed) std::ranges::reverse(shape);
    const Tensor& tensor = Required(all, theirs, shape);
    weights[ours] = (transposed ? tensor.Transposed() : tensor).Reshaped(ShapeOf(dims));
  }
  return weights;
}

TensorMap T5WeightsToHf(const T5Config& config, const TensorMap& weights) {
  const TensorMap matrices = T5WeightsToT5x(config, weights);
  TensorMap stored;
  for (const auto& [ours, theirs, transposed] : HfNames(config)) {
    stored[theirs] = transposed ? matrices.at(ours).Transposed() : matrices.at(ours);
  }
  return stored;
}

TensorMap UnstackT5xLayers(const TensorMap& target) {
  TensorMap unstacked;
  for (const auto& [name, tensor] : target) {
    const std::string stack = name.substr(0, name.find('/') + 1);
    if (stack.empty() || !name.starts_with(stack + stack) || tensor.shape().size() < 2) {
      unstacked[name] = tensor;
      continue;
    }
    // The layers lie along the second axis.
    Shape shape = Required(target, name).shape();
    const int64_t rows = shape[0], layers = shape[1];
    shape.erase(shape.begin() + 1);
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Tensor part(DType::kF32, shape);
      const int64_t width = part.size() / std::max<int64_t>(rows, 1);
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&tensor.elements<float>()[(row * layers + layer) * width], width,
                    &part.elements<float>()[row * width]);
      }
      unstacked[fmt::format("{}layers_{}/{}", stack, layer, name.substr(2 * stack.size()))] = part;
    }
  }
  return unstacked;
}

TensorMap T5WeightsFromT5x(const T5Config& config, const TensorMap& target) {
  TensorMap weights;
  for (const auto& [name, parameter] : ParametersOf(*MakeT5(config))) {
    const Dims& dims = parameter.type.dims;
    weights[name] = Required(target, name, ShapeOf(JoinHeads(dims))).Reshaped(ShapeOf(dims));
  }
  for (const auto& [name, tensor] : target) {
    if (!weights.contains(name))
      throw InputError("the checkpoint has {}, for which this model has no place", name);
  }
  return weights;
}

TensorMap T5WeightsToT5x(const T5Config& config, const TensorMap& weights) {
  TensorMap target;
  for (const auto& [name, parameter] : ParametersOf(*MakeT5(config))) {
    const Dims& dims = parameter.type.dims;
    target[name] = Required(weights, name, ShapeOf(dims)).Reshaped(ShapeOf(JoinHeads(dims)));
  }
  return target;
}

T5Config T5ConfigFromT5xShapes(const TensorMap& target) {
  const auto layers_in = [&](std::string_view stack) {
    int64_t count = 0;
    while (target.contains(fmt::format("{}/layers_{}/mlp/wo/kernel", stack, count))) ++count;
    return count;
  };
  const std::string layer = "decoder/layers_0/";
  T5Config config;
  StackShape& shape = config.shape;
  shape.num_encoder_layers = layers_in("encoder");
  shape.num_decoder_layers = layers_in("decoder");
  const Shape& embedding =
      Required(target,
               shape.num_encoder_layers > 0 ? kEmbedding : std::string("decoder/") + kEmbedding)
          .shape();
  shape.vocab_size = embedding.front();
  shape.embed_size = embedding.back();
  config.bias_per_layer = target.contains(layer + "relpos_bias/rel_embedding");
  const Shape& bias =
      Required(target, (config.bias_per_layer ? layer : "decoder/") + "relpos_bias/rel_embedding")
          .shape();
  shape.num_heads = std::max<int64_t>(bias.front(), 1);
  config.relative_buckets = bias.back();
  shape.head_size =
      Required(target, layer + "self_attention/query/kernel").shape().back() / shape.num_heads;
  shape.mlp_size = Required(target, layer + "mlp/wo/kernel").shape().front();
  if (target.contains(layer + "mlp/wi_1/kernel"))
    config.mlp_activations = {Activation::kGeluTanh, Activation::kLinear};
  config.tie_embeddings = config.scale_outputs = !target.contains(kOutputKernel);
  return config;
}

}  // namespace pentad::models
