#include "decode/decoder_graphs.h"

#include "graph/axes.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/primitives.h"
#include "models/batch_inputs.h"
#include "tensor/feature_names.h"

namespace pentad::decode {
namespace {

Value MaskOf(const std::vector<int32_t>& excluded, const Value& logits) {
  const Dim& vocab = logits.dims().back();
  std::vector<double> mask(vocab.size);
  for (const int32_t token : excluded) {
    if (token < vocab.size) mask[token] = kImpossibleScore;
  }
  return Constant(logits, Tensor::FromDoubles(logits.dtype(), {vocab.size}, mask), {vocab.axis});
}

// Each input's next rows are the best of its rows' candidates that do not end.
void ChooseNextRows(const nn::Tokens& tokens, const Value& history, const Ranking& next,
                    const Chaining& chaining) {
  Graph& graph = history.graph();
  const Dims& rows = tokens.ids.dims();
  const Dim &span = history.dims().back(), &candidates = next.indices.dims().back();
  const Dim inputs{axis::kBatch, rows[0].size / chaining.beam},
      own{axis::kCandidate, chaining.beam * candidates.size};
  const Dim all{"place", inputs.size * own.size}, parent{"parent", rows[0].size};
  const Value totals = Select(Equal(next.indices, chaining.end_token), kImpossibleScore,
                              next.values + graph.Variable(kScores, {DType::kF32, rows}));
  const Ranking best = TopK(Reshape(totals, {inputs, own}), {"rank", chaining.beam});
  const Value places =
      Reshape(best.indices + Iota(history, inputs) * static_cast<double>(own.size), rows);
  const Value parents =
      Gather(Reshape(Broadcast(Iota(history, parent), {parent, candidates}), {all}), places);
  graph.Output(kChoices, places);
  graph.Assign(kScores, Reshape(best.values, rows));
  graph.Assign(kHistory, Gather(Reshape(history, {parent, span}), parents));
  graph.Assign(feature::kDecoderInputTokens, Gather(Reshape(next.indices, {all}), places));
  // A row that has reached the length limit is thrown away, but must stay within its history.
  graph.Assign(feature::kDecoderPositions,
               Minimum(tokens.places.positions + 1, static_cast<double>(span.size - 1)));
}

}  // namespace

void BuildEncode(Graph& graph, const models::Model& model, int64_t capacity, int64_t rows,
                 int64_t length) {
  nn::Network network{graph};
  const nn::Tokens source = models::DeclareSource(graph, rows, length);
  model.EncodeIntoCache(nn::Scope(network), source,
                        {capacity, graph.Input(kNewEntries, source.ids.type())});
}

NamedTypes BuildStep(Graph& graph, const models::Model& model, const CacheCapacity& capacity,
                     const StepShape& shape, const StepOptions& options) {
  nn::Network network{graph};
  const Dims rows = {{axis::kBatch, shape.rows}, {axis::kTargetLength, 1}};
  const auto given = [&](const char* name, const Dims& more = {}) {
    const Type type{DType::kI32, Joined(rows, more)};
    return options.chaining ? graph.Variable(name, type) : graph.Input(name, type);
  };
  const nn::Tokens tokens =
      options.chaining
          ? nn::Tokens{given(feature::kDecoderInputTokens),
                       {given(feature::kDecoderSegmentIds), given(feature::kDecoderPositions)}}
          : models::DeclareTarget(graph, shape.rows, 1);
  const Value new_entries = graph.Input(kNewEntries, tokens.ids.type());
  const Dim span{axis::kCacheSpan, shape.history_span};
  Value history = given(kHistory, {span});
  if (options.chaining)
    history = Select(Equal(tokens.places.positions, Iota(history, span)), new_entries, history);
  Value logits =
      model.NextLogits(nn::Scope(network),
                       {.tokens = tokens,
                        .position_limit = shape.history_span,
                        .write = {capacity.target, new_entries},
                        .history = {history, tokens.places.positions + 1},
                        .source = {capacity.source,
                                   {given(kSourceEntries, {{axis::kCacheSpan, shape.source_span}}),
                                    given(kSourceLengths)}}});
  Ranking best{logits, {}};
  if (options.candidates > 0) {
    if (!options.excluded.empty()) logits = logits + MaskOf(options.excluded, logits);
    best =
        TopK(logits, {axis::kCandidate, std::min(options.candidates, logits.dims().back().size)});
    graph.Output(kBestTokens, best.indices);
  }
  const Value log_sums = LogSumExp(logits);
  best.values = best.values - log_sums;
  graph.Output(kLogProbabilities, best.values);
  if (options.candidates == 0) graph.Output(kLogSums, log_sums);
  if (options.chaining) ChooseNextRows(tokens, history, best, *options.chaining);
  return network.caches;
}

void BuildSampleGraphs(const models::Model& model, Graph& encode, Graph& step) {
  const CacheCapacity least{.source = 1, .target = model.has_encoder() ? 1 : 2};
  BuildEncode(encode, model, model.has_encoder() ? least.source : least.target, 1, 1);
  BuildStep(step, model, least, {1, 1, 1}, {.candidates = 1});
}

}  // namespace pentad::decode
