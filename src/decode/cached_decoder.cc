#include "decode/cached_decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "data/packing.h"
#include "graph/axes.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"
#include "runtime/backend.h"
#include "tensor/feature_names.h"

namespace pentad::decode {
namespace {

constexpr const char* kNewEntries = "decode/new_entries";
constexpr const char* kHistory = "decode/history";
constexpr const char* kSourceEntries = "decode/source_entries";
constexpr const char* kSourceLengths = "decode/source_lengths";
constexpr const char* kBestTokens = "best_tokens";
constexpr const char* kLogProbabilities = "log_probabilities";
constexpr const char* kLogSums = "log_sums";

// The least of `first`, `first` * `factor`, ... that holds `size`.
int64_t Rung(int64_t size, int64_t first, int64_t factor) {
  while (first < size) first *= factor;
  return first;
}

std::span<int32_t> IntsOf(const TensorMap& tensors, std::string_view name) {
  return tensors.find(name)->second.elements<int32_t>();
}

// Entries are a cache's first axis, so new ones come after the old.
Tensor Extended(Tensor cache, const Type& type) {
  if (cache.shape() == ShapeOf(type.dims)) return cache;
  Tensor extended = Tensor::ForGradualUse(type.dtype, ShapeOf(type.dims));
  std::ranges::copy(cache.bytes(), extended.bytes().begin());
  return extended;
}

void BuildEncode(Graph& graph, const models::Model& model, int64_t capacity, int64_t rows,
                 int64_t length) {
  nn::Network network{graph};
  const nn::Tokens source = models::DeclareSource(graph, rows, length);
  model.EncodeIntoCache(nn::Scope(network), source,
                        {capacity, graph.Input(kNewEntries, source.ids.type())});
}

Value MaskOf(const std::vector<int32_t>& excluded, const Value& logits) {
  constexpr double kImpossible = -1e30;
  const Dim& vocab = logits.dims().back();
  std::vector<double> mask(vocab.size);
  for (const int32_t token : excluded) {
    if (token < vocab.size) mask[token] = kImpossible;
  }
  return Constant(logits, Tensor::FromDoubles(logits.dtype(), {vocab.size}, mask), {vocab.axis});
}

// Returns the caches that the step uses.
NamedTypes BuildStep(Graph& graph, const models::Model& model, const CacheCapacity& capacity,
                     const StepShape& step, int64_t candidates,
                     const std::vector<int32_t>& excluded = {}) {
  nn::Network network{graph};
  const nn::Tokens tokens = models::DeclareTarget(graph, step.rows, 1);
  const Type per_row = tokens.ids.type();
  const auto entry_list = [&](const char* name, int64_t span) {
    return graph.Input(name, {DType::kI32, Joined(per_row.dims, {{axis::kCacheSpan, span}})});
  };
  Value logits = model.NextLogits(
      nn::Scope(network),
      {.tokens = tokens,
       .position_limit = step.history_span,
       .write = {capacity.target, graph.Input(kNewEntries, per_row)},
       .history = {entry_list(kHistory, step.history_span), tokens.places.positions + 1},
       .source = {
           capacity.source,
           {entry_list(kSourceEntries, step.source_span), graph.Input(kSourceLengths, per_row)}}});
  Ranking best{logits, {}};
  if (candidates > 0) {
    if (!excluded.empty()) logits = logits + MaskOf(excluded, logits);
    best = TopK(logits, {axis::kCandidate, std::min(candidates, logits.dims().back().size)});
    graph.Output(kBestTokens, best.indices);
  }
  const Value log_sums = LogSumExp(logits);
  graph.Output(kLogProbabilities, best.values - log_sums);
  if (candidates == 0) graph.Output(kLogSums, log_sums);
  return network.caches;
}

}  // namespace

void BuildSampleGraphs(const models::Model& model, Graph& encode, Graph& step) {
  const CacheShape shape{1, 1, 1, 1, !model.has_encoder()};
  BuildEncode(encode, model, shape.joined ? shape.most().target : shape.most().source, 1, 1);
  BuildStep(step, model, shape.most(), {1, 1, 1}, 1);
}

CachedDecoder::CachedDecoder(const models::Model& model, Backend& backend, const CacheShape& shape,
                             int64_t candidates, std::vector<int32_t> excluded)
    : model_(model),
      backend_(backend),
      shape_(shape),
      candidates_(candidates),
      excluded_(std::move(excluded)),
      few_shapes_(backend.compiles_slowly()) {
  CacheShape usual = shape;
  usual.source_length = std::min(shape.source_length, kUsualLength);
  usual.target_length = std::min(shape.target_length, kUsualLength);
  constexpr double kMostEntries = 1 << 24;
  const int64_t length = std::max(usual.source_length, usual.target_length);
  if (static_cast<double>(shape.slots) * static_cast<double>(shape.beam * length) > kMostEntries) {
    throw InputError(
        "{} sentences at once, with a beam of {} and up to {} tokens, need too large a cache. "
        "Lower the length limit, the beam or the decoding batch (Decoding.batch_size).",
        shape.slots, shape.beam, length);
  }
  if (few_shapes_) least_ = usual.most();
  Reserve(least_);
}

void CachedDecoder::Reserve(const CacheCapacity& needed) {
  // Room that is never touched takes only addresses, so it can grow in few, large steps.
  constexpr int64_t kFirstEntries = 4096, kGrowth = 4;
  const auto grown = [&](int64_t now, int64_t wanted, int64_t least, int64_t most) {
    return std::max(now, std::min(Rung(wanted, least > 0 ? least : kFirstEntries, kGrowth), most));
  };
  const CacheCapacity capacity = {
      .source = grown(capacity_.source, needed.source, least_.source, shape_.most().source),
      .target = grown(capacity_.target, needed.target, least_.target, shape_.most().target)};
  if (capacity == capacity_) return;
  // If memory runs out halfway, the next call starts with empty caches.
  const CacheCapacity before = std::exchange(capacity_, {});
  programs_ = std::make_unique<ProgramCache>(backend_, CompileOptions{.for_inference = true});
  approximate_programs_ = std::make_unique<ProgramCache>(
      backend_, CompileOptions{.for_inference = true, .approximate = true});
  Graph graph;
  for (const auto& [name, type] : BuildStep(graph, model_, capacity, {1, 1, 1}, candidates_)) {
    TensorMap contents;
    if (before != CacheCapacity()) contents[name] = Extended(backend_.GetVariable(name), type);
    SetVariablesOrZeros(backend_, {{name, type}}, contents);
  }
  capacity_ = capacity;
}

void CachedDecoder::Encode(std::span<const Source> sources) {
  int64_t entries = 0;
  for (const Source& source : sources) {
    for (const int32_t entry : source.entries) entries = std::max<int64_t>(entries, entry + 1);
  }
  Reserve(shape_.joined ? CacheCapacity{.target = entries} : CacheCapacity{.source = entries});
  // Enough rows for full speed; more would only take more memory.
  constexpr size_t kTokensAtOnce = 1024;
  while (!sources.empty()) {
    size_t count = 0;
    for (size_t tokens = 0; count < sources.size() && (few_shapes_ || tokens < kTokensAtOnce);) {
      tokens += sources[count++].tokens.size();
    }
    EncodeBatch(sources.first(count));
    sources = sources.subspan(count);
  }
}

void CachedDecoder::EncodeBatch(std::span<const Source> sources) {
  // Nothing reads their targets.
  std::vector<data::Example> examples;
  for (const Source& source : sources) {
    examples.push_back({0, source.tokens, {0}});
  }
  data::Batch batch = data::MakeBatch(examples);
  if (few_shapes_) {
    const auto packed = models::BatchShape::Of(batch.features);
    batch = data::Padded(batch, Rung(packed.rows, 2, 4), {Rung(packed.source_length, 64, 2), 0});
  }
  const auto shape = models::BatchShape::Of(batch.features);
  const Tensor entries(DType::kI32, {shape.rows, shape.source_length});
  const Tensor adapters(DType::kI32, entries.shape());
  std::ranges::fill(entries.elements<int32_t>(), -1);
  for (size_t i = 0; i < sources.size(); ++i) {
    const int64_t start = data::SourceRange(batch, batch.placements[i]).first;
    std::ranges::copy(sources[i].entries, entries.elements<int32_t>().begin() + start);
    std::fill_n(adapters.elements<int32_t>().begin() + start, sources[i].tokens.size(),
                sources[i].adapter);
  }
  batch.features[nn::AdapterIdsOver(axis::kSourceLength)] = adapters;
  batch.features[kNewEntries] = entries;
  const int64_t capacity = shape_.joined ? capacity_.target : capacity_.source;
  programs_
      ->Get(entries.shape(),
            [&](Graph& graph) {
              BuildEncode(graph, model_, capacity, shape.rows, shape.source_length);
            })
      .Run(batch.features);
}

Candidates CachedDecoder::Step(std::span<const Row> rows, Result result) {
  int64_t entries = 0;
  for (const Row& row : rows) entries = std::max<int64_t>(entries, row.history.back() + 1);
  Reserve({.target = entries});
  const StepShape step = ShapeFor(rows);
  const TensorMap& inputs = StepInputs(step);
  const auto tokens = IntsOf(inputs, feature::kDecoderInputTokens);
  const auto segments = IntsOf(inputs, feature::kDecoderSegmentIds);
  const auto positions = IntsOf(inputs, feature::kDecoderPositions);
  const auto new_entries = IntsOf(inputs, kNewEntries);
  const auto histories = IntsOf(inputs, kHistory);
  const auto source_entries = IntsOf(inputs, kSourceEntries);
  const auto source_lengths = IntsOf(inputs, kSourceLengths);
  const auto adapters = IntsOf(inputs, nn::AdapterIdsOver(axis::kTargetLength));
  std::ranges::fill(segments, 0);
  std::ranges::fill(new_entries, -1);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const Row& row = rows[i];
    tokens[i] = row.token;
    segments[i] = 1;
    adapters[i] = row.adapter;
    positions[i] = static_cast<int32_t>(row.history.size()) - 1;
    new_entries[i] = row.history.back();
    std::ranges::copy(row.history, &histories[i * step.history_span]);
    source_lengths[i] = static_cast<int32_t>(row.source_entries.size());
    std::ranges::copy(row.source_entries, source_entries.begin() + i * step.source_span);
  }
  const int64_t candidates = result == Result::kAllTokens ? 0 : candidates_;
  Shape key = step.AsKey();
  key.push_back(candidates);
  const TensorMap& outputs =
      (result == Result::kApproximate ? approximate_programs_ : programs_)
          ->Get(key,
                [&](Graph& graph) {
                  BuildStep(graph, model_, capacity_, step, candidates, excluded_);
                })
          .Run(inputs);
  const Tensor& scores = outputs.at(kLogProbabilities);
  const Candidates all{
      scores.shape().back(), candidates > 0 ? IntsOf(outputs, kBestTokens) : std::span<int32_t>(),
      scores.elements<float>(),
      candidates > 0 ? std::span<float>() : outputs.at(kLogSums).elements<float>()};
  for (size_t i = 0; i < rows.size(); ++i) {
    if (std::isnan(all.log_probabilities[i * all.per_row])) {
      throw Error("the model's output is NaN: its weights are damaged or overflow");
    }
  }
  return all;
}

StepShape CachedDecoder::ShapeFor(std::span<const Row> rows) const {
  const int64_t most_rows = std::max(shape_.slots * shape_.beam, shape_.least_rows);
  int64_t span = 1;
  for (const Row& row : rows)
    span = std::max<int64_t>({span, std::ssize(row.history), std::ssize(row.source_entries)});
  // A compiler's attention reads its whole span, used or not. One span serves both lists.
  span = Rung(span, few_shapes_ ? 32 : kUsualLength, 4);
  const int64_t count = std::ssize(rows);
  return {std::min(few_shapes_ ? Rung(count, 8, 8) : Rung(count, 1, 4), most_rows),
          std::min(span, shape_.history_length()), std::min(span, shape_.source_length)};
}

TensorMap& CachedDecoder::StepInputs(const StepShape& step) {
  TensorMap& inputs = step_inputs_[step.AsKey()];
  if (!inputs.empty()) return inputs;
  for (const char* name : {feature::kDecoderInputTokens, feature::kDecoderSegmentIds,
                           feature::kDecoderPositions, kNewEntries, kSourceLengths}) {
    inputs[name] = Tensor(DType::kI32, {step.rows, 1});
  }
  inputs[nn::AdapterIdsOver(axis::kTargetLength)] = Tensor(DType::kI32, {step.rows, 1});
  inputs[kHistory] = Tensor(DType::kI32, {step.rows, 1, step.history_span});
  inputs[kSourceEntries] = Tensor(DType::kI32, {step.rows, 1, step.source_span});
  return inputs;
}

}  // namespace pentad::decode
