#include "interchange/cutting.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/parsing.h"
#include "graph/axes.h"
#include "text/trimming.h"

namespace pentad::interchange {
namespace {

// The name that a parameter had when the decoder had `before` layers, of which `after` are kept.
std::string NameBeforeCut(const std::string& name, int64_t before, int64_t after) {
  constexpr std::string_view kLayers = "decoder/layers_";
  if (!name.starts_with(kLayers) || after == 1) return name;
  const size_t end = name.find('/', kLayers.size());
  const int64_t layer = ParseWholeNumber(name.substr(kLayers.size(), end - kLayers.size())).value();
  return fmt::format("{}{}{}", kLayers, layer * (before - 1) / (after - 1), name.substr(end));
}

// Rows beyond the ids only round the table's size up. They copy the last, and not a zero that
// would outscore real tokens.
Tensor WithRowsOf(const std::vector<int32_t>& ids, const Tensor& table, const Dims& dims) {
  const int place = IndexOf(dims, axis::kVocab);
  const int64_t rows = dims[place].size, rows_before = table.shape()[place];
  const int64_t width = ElementCount(Dims(dims.begin() + place + 1, dims.end()));
  Tensor kept(DType::kF32, ShapeOf(dims));
  for (int64_t row = 0; row < kept.size() / width; ++row) {
    const int64_t former = row % rows < std::ssize(ids) ? ids[row % rows] : rows_before - 1;
    std::ranges::copy(
        table.elements<float>().subspan((row / rows * rows_before + former) * width, width),
        kept.elements<float>().subspan(row * width).begin());
  }
  return kept;
}

}  // namespace

std::optional<OpenedModel> CutDown(OpenedModel model, const std::vector<bool>& is_used) {
  constexpr int64_t kLayersForEachKept = 4;
  const nn::Parameters parameters_before = models::ParametersOf(*model.Spec().Make());
  models::StackShape& shape = model.settings.architecture().shape();
  const int64_t before = shape.num_decoder_layers;
  const int64_t after = shape.num_decoder_layers = CeilDiv(before, kLayersForEachKept);
  if (shape.experts.count > 0 && shape.experts.period > std::max(after, shape.num_encoder_layers))
    return std::nullopt;
  std::vector<int32_t> ids;
  if (model.settings.vocabulary.kind == text::VocabularySpec::Kind::kPieces) {
    const text::TrimmedVocabulary trimmed = text::Trimmed(model.Vocabulary(), is_used);
    model.settings.vocabulary.Describe(trimmed.spec);
    model.checkpoint.state.vocabulary = trimmed.spec.model;
    shape.vocab_size = 0;
    ids = trimmed.former_ids;
  }

  const auto source = std::make_shared<const LazyTensors>(model.checkpoint.weights);
  LazyTensorsBuilder weights;
  for (const auto& [name, parameter] : models::ParametersOf(*model.Spec().Make())) {
    const std::string former = NameBeforeCut(name, before, after);
    const Dims& dims = parameter.type.dims;
    if (!parameters_before.contains(former) ||
        Without(parameters_before.at(former).type.dims, {axis::kVocab}) !=
            Without(dims, {axis::kVocab}))
      return std::nullopt;
    if (ids.empty() || !Has(dims, axis::kVocab)) {
      weights.Add(name, source, former);
    } else {
      weights.Add(name, {DType::kF32, ShapeOf(dims)},
                  [=] { return WithRowsOf(ids, source->Fetch(former), dims); });
    }
  }
  model.checkpoint.weights = model.stored_weights = weights.Build();
  model.checkpoint.optimizer = {};
  model.checkpoint.state.step = 0;
  return model;
}

}  // namespace pentad::interchange
