#include "models/t5_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "graph/axes.h"

namespace pentad::models {
namespace {

constexpr const char* kEmbedding = "token_embedder/embedding";
constexpr const char* kOutputKernel = "decoder/logits_dense/kernel";

const Shape& Required(const TensorSpecs& specs, const std::string& name, const Shape& shape = {}) {
  const auto found = specs.find(name);
  if (found == specs.end())
    throw InputError("the checkpoint has no {}, which this model needs", name);
  const TensorSpec& spec = found->second;
  if (spec.dtype != DType::kF32 || spec.shape.empty() || (!shape.empty() && spec.shape != shape)) {
    throw InputError("{} is {} in the checkpoint, but this model needs {}", name,
                     Describe(spec.dtype, spec.shape), Describe(DType::kF32, shape));
  }
  return spec.shape;
}

// Each parameter under its own name, with its heads as two axes or joined into one.
LazyTensors Reheaded(const T5Config& config, const LazyTensors& source, bool join) {
  TensorSpecs specs;
  for (const auto& [name, parameter] : ParametersOf(*MakeT5(config))) {
    const Shape split = ShapeOf(parameter.type.dims),
                joined = ShapeOf(JoinHeads(parameter.type.dims));
    Required(source.specs, name, join ? split : joined);
    specs[name] = {DType::kF32, join ? joined : split};
  }
  return {specs, [source, specs](const std::string& name) {
            return source.Fetch(name).Reshaped(specs.at(name).shape);
          }};
}

// A tied tensor is stored under any of its names. Returns one of them.
std::string HfEmbeddingName(const LazyTensors& stored) {
  std::string first;
  for (const char* name :
       {"shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}) {
    if (!stored.contains(name)) continue;
    if (first.empty()) {
      first = name;
    } else if (!HaveSameBytes(stored.Fetch(first), stored.Fetch(name))) {
      throw InputError("{} differs from the model's other embeddings, but T5 has only one", name);
    }
  }
  return first.empty() ? "shared.weight" : first;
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

LazyTensors T5WeightsFromHf(const T5Config& config, const LazyTensors& stored) {
  const auto source = std::make_shared<const LazyTensors>(stored);
  const nn::Parameters parameters = ParametersOf(*MakeT5(config));
  LazyTensorsBuilder weights;
  for (HfName name : HfNames(config)) {
    if (name.ours == kEmbedding) name.theirs = HfEmbeddingName(stored);
    const Dims& dims = parameters.at(name.ours).type.dims;
    Shape stored_shape = ShapeOf(JoinHeads(dims));
    if (name.transposed) std::ranges::reverse(stored_shape);
    Required(stored.specs, name.theirs, stored_shape);
    weights.Add(name.ours, {DType::kF32, ShapeOf(dims)}, [source, name, shape = ShapeOf(dims)] {
      const Tensor tensor = source->Fetch(name.theirs);
      return (name.transposed ? tensor.Transposed() : tensor).Reshaped(shape);
    });
  }
  return weights.Build();
}

LazyTensors T5WeightsToHf(const T5Config& config, const LazyTensors& weights) {
  const auto matrices = std::make_shared<const LazyTensors>(T5WeightsToT5x(config, weights));
  LazyTensorsBuilder stored;
  for (const HfName& name : HfNames(config)) {
    TensorSpec spec = matrices->specs.at(name.ours);
    if (name.transposed) std::ranges::reverse(spec.shape);
    stored.Add(name.theirs, spec, [matrices, name] {
      const Tensor matrix = matrices->Fetch(name.ours);
      return name.transposed ? matrix.Transposed() : matrix;
    });
  }
  return stored.Build();
}

std::map<std::string, std::string> HfModulesOf(const T5Config& config) {
  std::map<std::string, std::string> modules;
  for (const auto& [ours, theirs, transposed] : HfNames(config)) {
    if (!ours.ends_with("/kernel") || ours == kOutputKernel) continue;
    modules[ours.substr(0, ours.rfind('/'))] = theirs.substr(0, theirs.rfind('.'));
  }
  return modules;
}

LazyTensors UnstackT5xLayers(const LazyTensors& target) {
  constexpr int64_t kMostLayers = 1000;
  const auto source = std::make_shared<const LazyTensors>(target);
  LazyTensorsBuilder unstacked;
  for (const auto& [name, spec] : target.specs) {
    const std::string stack = name.substr(0, name.find('/') + 1);
    if (stack.empty() || !name.starts_with(stack + stack) || spec.shape.size() < 2) {
      unstacked.Add(name, source, name);
      continue;
    }
    // The layers lie along the second axis.
    Shape shape = Required(target.specs, name);
    const int64_t rows = shape[0], layers = shape[1];
    if (layers > kMostLayers || ElementCount(shape) == 0)
      throw InputError("{} is {}, which is no stack of layers", name, Describe(spec.dtype, shape));
    shape.erase(shape.begin() + 1);
    const Tensor tensor = target.Fetch(name);
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Tensor part(DType::kF32, shape);
      const int64_t width = part.size() / rows;
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&tensor.elements<float>()[(row * layers + layer) * width], width,
                    &part.elements<float>()[row * width]);
      }
      unstacked.Add(fmt::format("{}layers_{}/{}", stack, layer, name.substr(2 * stack.size())),
                    {DType::kF32, shape}, [part = part] { return part; });
    }
  }
  return unstacked.Build();
}

LazyTensors T5WeightsFromT5x(const T5Config& config, const LazyTensors& target) {
  LazyTensors weights = Reheaded(config, target, false);
  for (const auto& [name, spec] : target.specs) {
    if (!weights.contains(name))
      throw InputError("the checkpoint has {}, for which this model has no place", name);
  }
  return weights;
}

LazyTensors T5WeightsToT5x(const T5Config& config, const LazyTensors& weights) {
  return Reheaded(config, weights, true);
}

T5Config T5ConfigFromT5xShapes(const TensorSpecs& target) {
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
  const Shape& embedding = Required(
      target, shape.num_encoder_layers > 0 ? kEmbedding : fmt::format("decoder/{}", kEmbedding));
  shape.vocab_size = embedding.front();
  shape.embed_size = embedding.back();
  config.bias_per_layer = target.contains(layer + "relpos_bias/rel_embedding");
  const Shape& bias =
      Required(target, (config.bias_per_layer ? layer : "decoder/") + "relpos_bias/rel_embedding");
  shape.num_heads = std::max<int64_t>(bias.front(), 1);
  config.relative_buckets = bias.back();
  shape.head_size =
      Required(target, layer + "self_attention/query/kernel").back() / shape.num_heads;
  shape.mlp_size = Required(target, layer + "mlp/wo/kernel").front();
  if (target.contains(layer + "mlp/wi_1/kernel"))
    config.mlp_activations = {Activation::kGeluTanh, Activation::kLinear};
  config.tie_embeddings = config.scale_outputs = !target.contains(kOutputKernel);
  return config;
}

}  // namespace pentad::models
