#include "models/t5/weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/log.h"
#include "graph/axes.h"
#include "models/hf_names.h"
#include "optim/adafactor.h"

namespace pentad::models {
namespace {

constexpr const char* kEmbedding = "token_embedder/embedding";
constexpr const char* kOutputKernel = "decoder/logits_dense/kernel";
constexpr const char* kFirstQuery = "decoder/layers_0/self_attention/query/kernel";

// One array of a T5X checkpoint.
struct T5xArray {
  Dims dims;  // Of one layer.
  bool scanned = false;
  // Pentad's name for it or, if it is scanned, for each of its layers.
  std::vector<std::string> parts = {};
};

std::map<std::string, T5xArray> T5xArraysOf(const T5Config& config, T5xLayout layout) {
  constexpr std::string_view kLayers = "/layers_";
  std::map<std::string, T5xArray> arrays;
  for (const auto& [name, parameter] : ParametersOf(*MakeT5(config))) {
    const Dims& dims = parameter.type.dims;
    const size_t stack_end = name.find(kLayers);
    if (layout != T5xLayout::kScanned || stack_end == std::string::npos) {
      arrays[name] = {.dims = layout == T5xLayout::kJoinedHeads ? JoinHeads(dims) : dims,
                      .parts = {name}};
      continue;
    }
    const std::string stack = name.substr(0, stack_end);
    const size_t layer = std::stoul(name.substr(stack_end + kLayers.size()));
    T5xArray& array =
        arrays[fmt::format("{0}/{0}{1}", stack, name.substr(name.find('/', stack_end + 1)))];
    array.dims = dims;
    array.scanned = true;
    array.parts.resize(std::max(array.parts.size(), layer + 1));
    array.parts[layer] = name;
  }
  return arrays;
}

// T5X's `param_scan_axis`.
constexpr int kLayerAxis = 1;

Shape StoredShape(const T5xArray& array, Shape shape, int layer_axis) {
  if (array.scanned) shape.insert(shape.begin() + layer_axis, std::ssize(array.parts));
  return shape;
}

// The layers lie along the first or the second axis.
std::vector<Tensor> Unstacked(const Tensor& stack, int layer_axis) {
  Shape shape = stack.shape();
  const int64_t layers = shape[layer_axis], rows = layer_axis == 0 ? 1 : shape[0];
  shape.erase(shape.begin() + layer_axis);
  std::vector<Tensor> parts;
  for (int64_t layer = 0; layer < layers; ++layer) {
    const std::span<float> part = parts.emplace_back(DType::kF32, shape).elements<float>();
    const int64_t width = std::ssize(part) / rows;
    for (int64_t row = 0; row < rows; ++row) {
      std::copy_n(&stack.elements<float>()[(row * layers + layer) * width], width,
                  &part[row * width]);
    }
  }
  return parts;
}

// What T5X stores of `array`, given the elements of each of its parts.
void AddStored(LazyTensorsBuilder& stored, const std::string& name, const T5xArray& array,
               const Shape& part_shape, int layer_axis,
               const std::function<Tensor(const std::string& part)>& fetch) {
  const Shape shape = StoredShape(array, part_shape, layer_axis);
  stored.Add(name, {DType::kF32, shape}, [=] {
    if (!array.scanned) return fetch(array.parts[0]).Reshaped(shape);
    Tensor stack(DType::kF32, shape);
    const int64_t layers = shape[layer_axis], rows = layer_axis == 0 ? 1 : shape[0],
                  width = stack.size() / layers / rows;
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Tensor part = fetch(array.parts[layer]);
      for (int64_t row = 0; row < rows; ++row) {
        std::copy_n(&part.elements<float>()[row * width], width,
                    &stack.elements<float>()[(row * layers + layer) * width]);
      }
    }
    return stack;
  });
}

// What Adafactor may keep for a weight, seen as a matrix with its heads joined. A factor holds the
// mean of the squares for each index of the first or the last axis.
enum class Moment { kMomentum, kSquares, kFirstFactor, kLastFactor };
constexpr Moment kMoments[] = {Moment::kMomentum, Moment::kSquares, Moment::kFirstFactor,
                               Moment::kLastFactor};

// T5X factors a matrix by its sizes, as Pentad does. With more axes it goes by their names: "embed"
// is the row, whatever its size, and the others together are the column.
bool IsFactoredByAxisNames(const T5xArray& array) {
  return array.dims.size() + array.scanned > 2 && IndexOf(array.dims, axis::kEmbed) >= 0;
}

bool IsFactoredBySize(const Dims& dims) {
  return optim::MakeAdafactor({})->StateFor("", {DType::kF32, dims}).contains("v_row/");
}

const Shape kUnusedSlot = {1};

struct Slot {
  std::string name;
  Shape shape;  // Of one layer.
  int layer_axis = kLayerAxis;
};

Slot SlotOf(const T5xArray& array, Moment moment) {
  const Shape shape = ShapeOf(array.dims);
  if (moment == Moment::kMomentum) return {"m", shape};
  if (moment == Moment::kSquares) return {"v", shape};
  const bool embed_first = array.dims[0].axis == axis::kEmbed;
  const auto middle = embed_first ? shape.begin() + 1 : shape.end() - 1;
  const Shape first(shape.begin(), middle), last(middle, shape.end());
  const bool first_is_row =
      IsFactoredByAxisNames(array) ? embed_first : ElementCount(first) <= ElementCount(last);
  if (moment == Moment::kFirstFactor) return {first_is_row ? "v_row" : "v_col", first};
  return {first_is_row ? "v_col" : "v_row", last, 0};
}

Slot OurSlotOf(const T5xArray& array, Moment moment) {
  return SlotOf({JoinHeads(array.dims)}, moment);
}

using Moments = std::map<Moment, std::function<Tensor()>>;

bool HasFactors(const Moments& moments) {
  return moments.contains(Moment::kFirstFactor) && moments.contains(Moment::kLastFactor);
}

// The factors follow exactly from the squares. The other way gives the estimate that Adafactor
// itself divides by. What cannot be derived is zero, as in a fresh optimiser.
Tensor Derived(const Moments& held, Moment wanted, const T5xArray& array) {
  const Shape shape = OurSlotOf(array, wanted).shape;
  if (held.contains(wanted)) return held.at(wanted)().Reshaped(shape);
  if (held.empty()) return {DType::kF32, shape};
  std::vector<double> result(ElementCount(shape));
  if (wanted == Moment::kSquares && HasFactors(held)) {
    const std::vector<double> first = held.at(Moment::kFirstFactor)().ToDoubles(),
                              last = held.at(Moment::kLastFactor)().ToDoubles();
    const double mean = std::accumulate(first.begin(), first.end(), 0.0) / first.size();
    for (size_t i = 0; mean > 0 && i < result.size(); ++i)
      result[i] = first[i / last.size()] * last[i % last.size()] / mean;
  } else if (wanted != Moment::kMomentum && held.contains(Moment::kSquares)) {
    const Tensor squares = held.at(Moment::kSquares)();
    const int64_t width = JoinHeads(array.dims).back().size,
                  terms = squares.size() / std::ssize(result);
    for (int64_t i = 0; const double square : squares.elements<float>()) {
      result[wanted == Moment::kFirstFactor ? i / width : i % width] += square / terms;
      ++i;
    }
  }
  return Tensor::FromDoubles(DType::kF32, shape, result);
}

std::vector<Moment> MomentsKept(bool factored, bool with_momentum) {
  std::vector kept = factored ? std::vector{Moment::kFirstFactor, Moment::kLastFactor}
                              : std::vector{Moment::kSquares};
  if (with_momentum) kept.push_back(Moment::kMomentum);
  return kept;
}

Moments OurMoments(const std::shared_ptr<const LazyTensors>& optimizer, const T5xArray& array,
                   const std::string& part) {
  Moments held;
  for (const Moment moment : kMoments) {
    const Slot slot = OurSlotOf(array, moment);
    const std::string name = slot.name + '/' + part;
    if (!optimizer->contains(name)) continue;
    RequiredShape(optimizer->specs, name, slot.shape);
    held[moment] = [optimizer, name] { return optimizer->Fetch(name); };
  }
  return held;
}

// Those of each layer. The name of each array that is used leaves `unused`.
std::vector<Moments> T5xMoments(const std::shared_ptr<const LazyTensors>& states,
                                const std::string& array_name, const T5xArray& array,
                                std::set<std::string>& unused) {
  std::vector<Moments> layers(array.parts.size());
  for (const Moment moment : kMoments) {
    const Slot slot = SlotOf(array, moment);
    const std::string name = array_name + '/' + slot.name;
    if (!unused.contains(name)) continue;
    const TensorSpec& spec = states->specs.at(name);
    if (spec.dtype != DType::kF32 || spec.shape != StoredShape(array, slot.shape, slot.layer_axis))
      continue;
    unused.erase(name);
    if (!array.scanned) {
      layers[0][moment] = [states, name] { return states->Fetch(name); };
      continue;
    }
    for (size_t i = 0; const Tensor& part : Unstacked(states->Fetch(name), slot.layer_axis))
      layers[i++][moment] = [part = part] { return part; };
  }
  return layers;
}

}  // namespace

T5xLayout StockT5xLayout(const T5Config& config) {
  // Only scalable_t5 has position biases in each layer.
  return config.bias_per_layer && config.shape.num_encoder_layers > 0 ? T5xLayout::kScanned
                                                                      : T5xLayout::kJoinedHeads;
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
    const Shape& shape = RequiredShape(target.specs, name);
    if (shape[kLayerAxis] > kMostLayers || ElementCount(shape) == 0)
      throw InputError("{} is {}, which is no stack of layers", name, Describe(spec.dtype, shape));
    for (int layer = 0; const Tensor& part : Unstacked(target.Fetch(name), kLayerAxis)) {
      unstacked.Add(fmt::format("{}layers_{}/{}", stack, layer++, name.substr(2 * stack.size())),
                    {DType::kF32, part.shape()}, [part = part] { return part; });
    }
  }
  return unstacked.Build();
}

LazyTensors T5WeightsFromT5x(const T5Config& config, const LazyTensors& target) {
  TensorSpecs specs;
  for (const auto& [name, array] : T5xArraysOf(config, T5xLayout::kSplitHeads)) {
    const bool is_split = RequiredShape(target.specs, name).size() == array.dims.size();
    RequiredShape(target.specs, name, ShapeOf(is_split ? array.dims : JoinHeads(array.dims)));
    specs[name] = {DType::kF32, ShapeOf(array.dims)};
  }
  for (const auto& [name, spec] : target.specs) {
    if (!specs.contains(name))
      throw InputError("the checkpoint has {}, for which this model has no place", name);
  }
  return {specs, [target, specs](const std::string& name) {
            return target.Fetch(name).Reshaped(specs.at(name).shape);
          }};
}

LazyTensors T5WeightsToT5x(const T5Config& config, const LazyTensors& weights, T5xLayout layout) {
  for (const auto& [name, parameter] : ParametersOf(*MakeT5(config)))
    RequiredShape(weights.specs, name, ShapeOf(parameter.type.dims));
  const auto source = std::make_shared<const LazyTensors>(weights);
  LazyTensorsBuilder target;
  for (const auto& [name, array] : T5xArraysOf(config, layout)) {
    AddStored(target, name, array, ShapeOf(array.dims), kLayerAxis,
              [source](const std::string& part) { return source->Fetch(part); });
  }
  return target.Build();
}

LazyTensors AdafactorFromT5x(const T5Config& config, const LazyTensors& param_states,
                             const TensorSpecs& target, std::string_view source) {
  const T5xLayout layout = !target.contains(kFirstQuery) ? T5xLayout::kScanned
                           : RequiredShape(target, kFirstQuery).size() > 2
                               ? T5xLayout::kSplitHeads
                               : T5xLayout::kJoinedHeads;
  const auto states = std::make_shared<const LazyTensors>(param_states);
  std::set<std::string> unused;
  for (const auto& [name, spec] : states->specs) {
    if (spec.shape != kUnusedSlot) unused.insert(name);
  }
  LazyTensorsBuilder optimizer;
  for (const auto& [name, array] : T5xArraysOf(config, layout)) {
    for (size_t i = 0; const Moments& held : T5xMoments(states, name, array, unused)) {
      const std::string& part = array.parts[i++];
      if (!HasFactors(held) && !held.contains(Moment::kSquares)) continue;
      const bool factored =
          HasFactors(held) && (!IsFactoredByAxisNames(array) || IsFactoredBySize(array.dims));
      for (const Moment moment : MomentsKept(factored, held.contains(Moment::kMomentum))) {
        const Slot slot = OurSlotOf(array, moment);
        optimizer.Add(
            slot.name + '/' + part, {DType::kF32, slot.shape},
            [held = held, moment, array = array] { return Derived(held, moment, array); });
      }
    }
  }
  if (!unused.empty()) {
    LogWarning("{} has optimiser state, such as {}, that is not Adafactor's and starts afresh",
               source, *unused.begin());
  }
  return optimizer.Build();
}

LazyTensors AdafactorToT5x(const T5Config& config, const LazyTensors& optimizer, T5xLayout layout) {
  const auto source = std::make_shared<const LazyTensors>(optimizer);
  const std::map<std::string, T5xArray> arrays = T5xArraysOf(config, layout);
  // The optimiser's options are not stored, so they are told from what it kept.
  bool any_factors = false, any_large_whole = false, with_momentum = false;
  for (const auto& [name, array] : arrays) {
    const Moments held = OurMoments(source, array, array.parts[0]);
    any_factors |= HasFactors(held);
    any_large_whole |= held.contains(Moment::kSquares) && IsFactoredBySize(array.dims);
    with_momentum |= held.contains(Moment::kMomentum);
  }
  const bool factors = any_factors || !any_large_whole;
  LazyTensorsBuilder states;
  for (const auto& [name, array] : arrays) {
    for (const char* slot : {"v_row", "v_col", "v", "m"}) {
      states.Add(name + '/' + slot, {DType::kF32, kUnusedSlot},
                 [] { return Tensor(DType::kF32, kUnusedSlot); });
    }
    const Moments held = OurMoments(source, array, array.parts[0]);
    const bool factored = IsFactoredByAxisNames(array) ? factors
                          : array.scanned              ? false
                          : held.empty()               ? factors && IsFactoredBySize(array.dims)
                                                       : HasFactors(held);
    for (const Moment moment : MomentsKept(factored, with_momentum)) {
      const Slot slot = SlotOf(array, moment);
      AddStored(states, name + '/' + slot.name, array, slot.shape, slot.layer_axis,
                [source, moment, array = array](const std::string& part) {
                  return Derived(OurMoments(source, array, part), moment, array);
                });
    }
  }
  return states.Build();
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
  const Shape& embedding = RequiredShape(
      target, shape.num_encoder_layers > 0 ? kEmbedding : fmt::format("decoder/{}", kEmbedding));
  shape.vocab_size = embedding.front();
  shape.embed_size = embedding.back();
  config.bias_per_layer = target.contains(layer + "relpos_bias/rel_embedding");
  const Shape& bias = RequiredShape(
      target, (config.bias_per_layer ? layer : "decoder/") + "relpos_bias/rel_embedding");
  shape.num_heads = std::max<int64_t>(bias.front(), 1);
  config.relative_buckets = bias.back();
  const Shape& query = RequiredShape(target, kFirstQuery);
  shape.head_size = query.size() > 2 ? query.back() : query.back() / shape.num_heads;
  shape.mlp_size = RequiredShape(target, layer + "mlp/wo/kernel").front();
  if (target.contains(layer + "mlp/wi_1/kernel"))
    config.mlp_activations = {Activation::kGeluTanh, Activation::kLinear};
  config.tie_embeddings = config.scale_outputs = !target.contains(kOutputKernel);
  return config;
}

}  // namespace pentad::models
