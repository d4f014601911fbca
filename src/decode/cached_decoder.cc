#include "decode/cached_decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "data/packing.h"
#include "graph/axes.h"
#include "models/batch_inputs.h"
#include "runtime/backend.h"
#include "tensor/feature_names.h"

namespace pentad::decode {
namespace {

// The least of `first`, `first` * `factor`, ... that holds `size`.
int64_t Rung(int64_t size, int64_t first, int64_t factor) {
  while (first < size) first *= factor;
  return first;
}

std::span<int32_t> IntsOf(const TensorMap& tensors, std::string_view name) {
  return tensors.find(name)->second.elements<int32_t>();
}

TensorMap EmptyInputs(const StepShape& step) {
  TensorMap inputs;
  for (const char* name : {feature::kDecoderInputTokens, feature::kDecoderSegmentIds,
                           feature::kDecoderPositions, kNewEntries, kSourceLengths}) {
    inputs[name] = Tensor(DType::kI32, {step.rows, 1});
  }
  inputs[nn::AdapterIdsOver(axis::kTargetLength)] = Tensor(DType::kI32, {step.rows, 1});
  inputs[kHistory] = Tensor(DType::kI32, {step.rows, 1, step.history_span});
  inputs[kSourceEntries] = Tensor(DType::kI32, {step.rows, 1, step.source_span});
  return inputs;
}

// Of the first `rows`.
Candidates CandidatesIn(const TensorMap& outputs, size_t rows) {
  const Tensor& scores = outputs.at(kLogProbabilities);
  const bool is_ranked = outputs.contains(kBestTokens);
  const Candidates all{scores.shape().back(),
                       is_ranked ? IntsOf(outputs, kBestTokens) : std::span<int32_t>(),
                       scores.elements<float>(),
                       is_ranked ? std::span<float>() : outputs.at(kLogSums).elements<float>()};
  for (size_t i = 0; i < rows; ++i) {
    if (std::isnan(all.log_probabilities[i * all.per_row]))
      throw Error("the model's output is NaN: its weights are damaged or overflow");
  }
  return all;
}

}  // namespace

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
  for (const auto& [name, type] : BuildStep(graph, model_, capacity, {1, 1, 1}, {candidates_})) {
    if (before == CacheCapacity()) {
      SetVariablesOrZeros(backend_, {{name, type}}, {});
    } else if (type.dims[0].size != entries_[name]) {
      backend_.LengthenVariable(name, type.dims[0].size);
    }
    entries_[name] = type.dims[0].size;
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
  const int64_t candidates = result == Result::kAllTokens ? 0 : candidates_;
  Executable& program = StepProgram(
      result == Result::kApproximate ? *approximate_programs_ : *programs_, step, candidates, {});
  return CandidatesIn(program.Run(StepInputs(step, rows)), rows.size());
}

std::vector<CachedDecoder::ChainedStep> CachedDecoder::Chain(std::span<const Row> rows,
                                                             std::span<const float> scores,
                                                             std::span<const int32_t> entries,
                                                             int32_t end_token) {
  Reserve({.target = std::ranges::max(entries) + 1});
  StepShape step = ShapeFor(rows, std::ssize(entries) / std::ssize(rows) - 1);
  step.rows = RoundUp(step.rows, shape_.beam);
  Executable& program =
      StepProgram(*programs_, step, candidates_, Chaining{shape_.beam, end_token});
  const TensorMap& inputs = StepInputs(step, rows);
  const Tensor all_scores(DType::kF32, {step.rows, 1});
  std::ranges::copy(scores, all_scores.elements<float>().begin());
  backend_.SetVariable(kScores, all_scores);
  for (const char* name : {feature::kDecoderInputTokens, feature::kDecoderSegmentIds,
                           feature::kDecoderPositions, kHistory, kSourceEntries, kSourceLengths})
    backend_.SetVariable(name, inputs.at(name).Clone());

  std::vector<PendingOutputs> runs;
  for (; !entries.empty(); entries = entries.subspan(rows.size())) {
    std::ranges::copy(entries.first(rows.size()), IntsOf(inputs, kNewEntries).begin());
    runs.push_back(program.Start(inputs));
  }
  chain_outputs_.clear();
  std::vector<ChainedStep> steps;
  for (const PendingOutputs& run : runs) {
    const TensorMap& outputs = chain_outputs_.emplace_back(run());
    steps.push_back({CandidatesIn(outputs, rows.size()), IntsOf(outputs, kChoices)});
  }
  return steps;
}

Executable& CachedDecoder::StepProgram(ProgramCache& programs, const StepShape& step,
                                       int64_t candidates, std::optional<Chaining> chaining) {
  Shape key = step.AsKey();
  key.insert(key.end(), {candidates, chaining.has_value()});
  return programs.Get(key, [&](Graph& graph) {
    BuildStep(graph, model_, capacity_, step, {candidates, excluded_, chaining});
  });
}

StepShape CachedDecoder::ShapeFor(std::span<const Row> rows, int64_t later_steps) const {
  const int64_t most_rows = std::max(shape_.slots * shape_.beam, shape_.least_rows);
  int64_t span = 1;
  for (const Row& row : rows)
    span = std::max<int64_t>(
        {span, std::ssize(row.history) + later_steps, std::ssize(row.source_entries)});
  // A compiler's attention reads its whole span, used or not. One span serves both lists.
  span = Rung(span, few_shapes_ ? 32 : kUsualLength, 4);
  const int64_t count = std::ssize(rows);
  return {std::min(few_shapes_ ? Rung(count, 8, 8) : Rung(count, 1, 4), most_rows),
          std::min(span, shape_.history_length()), std::min(span, shape_.source_length)};
}

const TensorMap& CachedDecoder::StepInputs(const StepShape& step, std::span<const Row> rows) {
  TensorMap& inputs = step_inputs_[step.AsKey()];
  if (inputs.empty()) inputs = EmptyInputs(step);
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
  return inputs;
}

}  // namespace pentad::decode
