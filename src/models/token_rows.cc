#include "models/token_rows.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/random.h"
#include "nn/new_tokens.h"

namespace pentad::models {
namespace {

Tensor WithZerosFor(const nn::NewTokens& tokens, const Tensor& bias) {
  Tensor grown(DType::kF32, {std::max(bias.size(), tokens.end())});
  std::ranges::copy(bias.elements<float>(), grown.elements<float>().begin());
  std::ranges::fill(grown.elements<float>().subspan(tokens.first, tokens.count), 0.0F);
  return grown;
}

Tensor TransposedIfKernel(const std::string& name, const Tensor& table) {
  return IsOutputKernel(name) ? table.Transposed() : table;
}

bool HasShape(const TensorMap& tensors, const std::string& name, const Shape& shape) {
  const auto found = tensors.find(name);
  return found != tensors.end() && found->second.dtype() == DType::kF32 &&
         found->second.shape() == shape;
}

}  // namespace

bool IsOutputKernel(const std::string& name) { return name.ends_with("logits_dense/kernel"); }

bool IsTokenTable(const std::string& name) {
  return IsOutputKernel(name) || name.ends_with("token_embedder/embedding");
}

TensorMap DrawTokenRows(const TensorMap& weights, const nn::NewTokens& tokens, uint64_t seed,
                        int64_t languages, std::span<const int32_t> known_languages) {
  TensorMap drawn;
  for (const auto& [name, stored] : weights) {
    if (!IsTokenTable(name)) continue;
    const Tensor table = TransposedIfKernel(name, stored);
    const int64_t known = std::min(tokens.first, table.shape().at(0)), width = table.shape().at(1);
    std::vector<double> means(width), mean_squares(width);
    for (size_t i = 0; const double element : table.elements<float>().first(known * width)) {
      means[i % width] += element / static_cast<double>(known);
      mean_squares[i++ % width] += element * element / static_cast<double>(known);
    }
    const Tensor rows(DType::kF32, {tokens.count, width}), scale(DType::kF32, {width});
    const std::span<float> deviations = scale.elements<float>();
    constexpr double kLeastVariance = 1e-12;
    for (int64_t i = 0; i < width; ++i) {
      deviations[i] = static_cast<float>(
          std::sqrt(std::max(mean_squares[i] - means[i] * means[i], kLeastVariance)));
    }
    Random random(seed, HashText(name));
    for (size_t i = 0; float& element : rows.elements<float>()) {
      element = static_cast<float>(means[i % width] / deviations[i % width] + random.Normal());
      ++i;
    }
    for (int64_t i = 0; i < languages * width && !known_languages.empty(); ++i) {
      double sum = 0;
      for (const int32_t id : known_languages)
        sum += table.elements<float>()[id * width + i % width];
      rows.elements<float>()[i] = static_cast<float>(
          sum / static_cast<double>(known_languages.size()) / deviations[i % width]);
    }
    const nn::FactorNames names = nn::RowFactorsOf(name);
    drawn[names.a] = rows;
    drawn[names.b] = scale;
  }
  return drawn;
}

LazyTensors WithTokenRows(const LazyTensors& weights, const nn::NewTokens& tokens,
                          const TensorMap& rows) {
  if (tokens.count == 0) return weights;
  TensorSpecs specs = weights.specs;
  for (auto& [name, spec] : specs) {
    if (name == kOutputBias) spec.shape.at(0) = std::max(spec.shape.at(0), tokens.end());
    if (!IsTokenTable(name)) continue;
    int64_t& size = spec.shape.at(IsOutputKernel(name) ? 1 : 0);
    const int64_t width = spec.shape.at(IsOutputKernel(name) ? 0 : 1);
    const auto [a, b] = nn::RowFactorsOf(name);
    if (size < tokens.first || !HasShape(rows, a, {tokens.count, width}) ||
        !HasShape(rows, b, {width})) {
      throw InputError("the adapter was made for another model: its {} new tokens do not fit {}",
                       tokens.count, name);
    }
    size = std::max(size, tokens.end());
  }
  return {specs, [weights, tokens, rows](const std::string& name) {
            if (name == kOutputBias) return WithZerosFor(tokens, weights.Fetch(name));
            if (!IsTokenTable(name)) return weights.Fetch(name);
            const Tensor old = TransposedIfKernel(name, weights.Fetch(name));
            const int64_t width = old.shape()[1];
            const Tensor table(DType::kF32, {std::max(old.shape()[0], tokens.end()), width});
            const std::span<float> all = table.elements<float>();
            std::ranges::copy(old.elements<float>(), all.begin());
            const nn::FactorNames names = nn::RowFactorsOf(name);
            const std::span<float> scale = rows.at(names.b).elements<float>();
            for (size_t i = 0; const float element : rows.at(names.a).elements<float>()) {
              all[tokens.first * width + i] = element * scale[i % width];
              ++i;
            }
            return TransposedIfKernel(name, table);
          }};
}

}  // namespace pentad::models
