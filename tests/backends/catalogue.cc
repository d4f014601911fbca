#include "backends/catalogue.h"

#include "graph/composites/activation.h"
#include "graph/composites/adam_update.h"
#include "graph/composites/barrier.h"
#include "graph/composites/cached_attention.h"
#include "graph/composites/log_sum_exp.h"
#include "graph/composites/norm.h"
#include "graph/composites/orthogonalize.h"
#include "graph/composites/projection_loss.h"
#include "graph/composites/rotary.h"
#include "graph/composites/routed_dot.h"
#include "graph/composites/soft_cap.h"
#include "graph/primitives.h"
#include "graph/primitives/collective.h"

namespace pentad::testing {
namespace {

using Cases = std::vector<OpCase>;

// Sizes that are no multiple of any vector or block.
const Dim kA{"a", 3}, kB{"b", 5}, kC{"c", 19}, kWide{"wide", 150};

Dims PerToken(const TokenPlaces& tokens, const Dims& rest = {}) {
  return Joined(tokens.segment_ids.dims(), rest);
}

// Enough tokens for several tiles, with an empty row.
TokenPlaces ManyTokens(CaseBuilder& b) {
  return b.Tokens({"length", 90}, {{40, 1, 49}, {}, {7, 70}, {90}, {33}});
}

void AddElementwiseCases(Cases& cases) {
  cases.push_back({"Unary", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kA, kC}, 0.2, 3);
                     return {Exp(-x) + Log(x) * Sqrt(x) + Tanh(x), Exp(x * 25), Exp(x * -100)};
                   }});
  cases.push_back({"BinaryBroadcasts", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kA, kB, kC}), y = b.Reals({kC, kA}, 1, 2);
                     return {(x - y) / y * b.Reals({kB}) + Maximum(x, y - 1.5) + Minimum(0.1, x)};
                   }});
  cases.push_back({"RepeatedOperands",
                   [](CaseBuilder& b) -> Values {
                     // Tall enough that a tile has several strips.
                     const Dim tall{"tall", 3600};
                     const Value x =
                         b.Reals({tall, kWide}) * b.Reals({tall}) / b.Reals({kWide}, 1, 2) -
                         b.Reals({});
                     return {ReduceSum(Select(Less(b.Reals({}), 2), x, x * x), {"tall"}),
                             Dot(x, x, {"tall", "wide"})};
                   },
                   false});
  cases.push_back({"SelectAndCompare", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kB, kC}), y = b.Reals({kB, kC});
                     const Value i = b.Integers({kB, kC}, -3, 3);
                     return {Select(Less(x, y), x * 2, y), Equal(i, 1), Less(i, 0), Maximum(i, -1)};
                   }});
  cases.push_back({"IntegerArithmeticWraps",
                   [](CaseBuilder& b) -> Values {
                     const Value x = b.Keys({kB, kC}), y = b.Keys({kB, kC});
                     const Value i = b.Integers({kC}, INT32_MIN, INT32_MAX);
                     return {x * y,
                             x + y,
                             x - y,
                             x ^ y,
                             Less(x, y),
                             i * i - i,
                             x >> b.Integers({kC}, 0, 40, DType::kU32),
                             FoldIn(x, Iota(x, kC))};
                   },
                   false});
  cases.push_back({"Convert",
                   [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kC}, -9, 9), i = b.Integers({kC}, -9, 9);
                     return {Convert(x, DType::kI32), Convert(i, x.dtype()),
                             Convert(i, DType::kU32), Convert(b.Keys({kC}), x.dtype())};
                   },
                   false});
  cases.push_back({"StopGradient", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kC});
                     return {x * x, StopGradient(x)};
                   }});
}

void AddLayoutCases(Cases& cases) {
  cases.push_back({"TransposeAndReshape", [](CaseBuilder& b) -> Values {
                     const Value x = Broadcast(b.Reals({kA, kB, kC}), {kC, kA, {"new", 2}, kB});
                     return {Reshape(x, {{"p", 57}, {"q", 10}})};
                   }});
  cases.push_back({"TokensLeaveAndRejoinTheCompactForm", [](CaseBuilder& b) -> Values {
                     const TokenPlaces tokens = ManyTokens(b);
                     const Value x = b.Masked(Tanh(b.Reals(PerToken(tokens, {kA}))));
                     const Value per_row = ReduceSum(x, {"length"});
                     return {x * per_row + b.Reals({{"length", 90}}), per_row};
                   }});
  cases.push_back({"Reductions", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kA, kB, kWide});
                     return {ReduceSum(x, {"a"}) * ReduceMax(x, {"b"}) + ReduceMean(x, {"wide"}) +
                                 ReduceSum(x, {"wide", "a"}) + SumAll(x) * 0.01,
                             ReduceMax(x, {"a", "b", "wide"})};
                   }});
  cases.push_back({"TopK",
                   [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kB, kWide});
                     const Value tied = Convert(b.Integers({kB, kWide}, 0, 40), x.dtype());
                     const Ranking best = TopK(x, {"best", 6}), ties = TopK(tied, {"best", 9});
                     return {best.values, best.indices, ties.indices};
                   },
                   false});
  cases.push_back(
      {"RankedProjection",
       [](CaseBuilder& b) -> Values {
         // Whole numbers give many ties.
         const Value x = b.Integers(PerToken(ManyTokens(b), {kA}), -3, 3, DType::kF32);
         const Value logits = Dot(x, b.Integers({kA, {"vocab", 515}}, -3, 3, DType::kF32), {"a"});
         const Ranking best = TopK(logits, {"best", 5});
         return {best.values - LogSumExp(logits), best.indices};
       },
       false});
  cases.push_back({"RankedProjectionWithBiasesAndCap",
                   [](CaseBuilder& b) -> Values {
                     const Dim vocab{"vocab", 515};
                     const Value products = Dot(b.Reals({kB, kA}), b.Reals({kA, vocab}), {"a"});
                     const Value logits =
                         SoftCap(products + b.Reals({vocab}), 4) + b.Reals({vocab});
                     const Ranking best = TopK(logits, {"best", 5});
                     return {best.values - LogSumExp(logits), best.indices};
                   },
                   false});
  cases.push_back(
      {"WidelyRankedProjection",
       [](CaseBuilder& b) -> Values {
         const Value x = b.Integers({kB, kA}, -3, 3, DType::kF32);
         const Value logits = Dot(x, b.Integers({kA, {"vocab", 2300}}, -3, 3, DType::kF32), {"a"});
         const Ranking best = TopK(logits, {"best", 70});
         return {best.values - LogSumExp(logits), best.indices};
       },
       false});
  cases.push_back({"GatherTwiceFromOneTable", [](CaseBuilder& b) -> Values {
                     const Value table = b.Reals({kC, kA, kB});
                     const Dims tokens = PerToken(ManyTokens(b));
                     return {Gather(table, b.Integers(tokens, -1, 21)) *
                             Gather(table, b.Integers(tokens, 0, 19))};
                   }});
  cases.push_back({"Scatter", [](CaseBuilder& b) -> Values {
                     const Value added = Scatter(ScatterMode::kAdd, b.Reals({kB, kC}),
                                                 b.Integers({kWide}, -1, 6), b.Reals({kWide, kC}));
                     return {Scatter(ScatterMode::kReplace, added,
                                     b.Given({DType::kI32, {kA}}, {4, -1, 1}), b.Reals({kA, kC}))};
                   }});
}

void AddProductCases(Cases& cases) {
  cases.push_back({"DenseLayersOnTokens", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals(PerToken(ManyTokens(b), {kC}));
                     const Value h = Dot(x, b.Reals({kC, kA, kWide}), {"c"}) + b.Reals({kA, kWide});
                     return {x + Dot(h, b.Reals({kC, kA, kWide}, -0.1, 0.1), {"a", "wide"})};
                   }});
  cases.push_back(
      {"FewRowsLargeWeights", [](CaseBuilder& b) -> Values {
         const Dim deep{"deep", 270};
         return {Dot(b.Reals({kA, deep}), b.Reals({deep, kWide}), {"deep"}) + b.Reals({kA, kWide})};
       }});
  cases.push_back({"WeightsLargerThanTheCache", [](CaseBuilder& b) -> Values {
                     const Dim deep{"deep", 730}, broad{"broad", 721};
                     const Value x = b.Reals(PerToken(b.Tokens({"length", 4}, {{3}, {2}}), {deep}));
                     return {Dot(x, b.Reals({deep, broad}), {"deep"}) + b.Reals({broad})};
                   }});
  cases.push_back({"ProductThatAddsItsOwnOperand", [](CaseBuilder& b) -> Values {
                     const Value x = Tanh(b.Reals({kC, kWide}));
                     const Value w = b.Reals({{"in", 150}, kWide}, -0.1, 0.1);
                     return {Dot(Rename(x, "wide", "in"), w, {"in"}) + x};
                   }});
  cases.push_back({"BatchedInnerAndOuterProducts", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kB, kA, kC}), v = b.Reals({kC});
                     return {Dot(x, b.Reals({kC, kWide, kA}), {"c"}) * Dot(v, v, {"c"}) +
                                 Dot(b.Reals({kB}), b.Reals({kWide}), {}),
                             Dot(x, v, {"c"}), Dot(v, x, {"c"})};
                   }});
}

void AddLayerCases(Cases& cases) {
  for (const bool centred : {true, false}) {
    cases.push_back({centred ? "LayerNorm" : "RmsNorm", [=](CaseBuilder& b) -> Values {
                       const Value x = b.Reals(PerToken(ManyTokens(b), {kC}), 1, 3);
                       return {
                           Norm(x, b.Reals({kC}), centred ? b.Reals({kC}) : Value(), {centred})};
                     }});
  }
  cases.push_back(
      {"Dropout", [](CaseBuilder& b) -> Values {
         const TokenPlaces tokens = ManyTokens(b);
         const Value x = b.Reals(PerToken(tokens, {kA, kC})), keys = b.Keys(PerToken(tokens));
         return {Dropout(x, keys, {0.3, 1}) + Dropout(x, keys, {0.5, 2}, {"a"})};
       }});
  for (const auto& [name, function] : {std::pair("Relu", Activation::kRelu),
                                       {"Gelu", Activation::kGeluTanh},
                                       {"Silu", Activation::kSilu},
                                       {"ExactGelu", Activation::kGeluExact}}) {
    cases.push_back(
        {name, [function = function](CaseBuilder& b) -> Values {
           const Value x = b.Reals({kB, kA, kWide}, -6, 6);
           return {Activate(function, x) + Activate(function, x, b.Keys({kB, kA}), {0.2, 3})};
         }});
  }
  cases.push_back({"SoftCap", [](CaseBuilder& b) -> Values {
                     const Value x = b.Reals({kB, kWide}, -6, 6);
                     return {SoftCap(x, 2), SoftCap(x, 50), SoftCap(x * 100, 1)};
                   }});
  cases.push_back({"Rotary", [](CaseBuilder& b) -> Values {
                     const TokenPlaces tokens = b.Tokens({"length", 9}, {{4, 1, 3}, {}, {9}});
                     const Value x = b.Reals(PerToken(tokens, {kA, {"feature", 76}}));
                     const Value turns = b.Integers(PerToken(tokens, {{"turn", 38}}), -9, 9);
                     return {Rotary(x, Convert(turns, x.dtype()) / 8)};
                   }});
  cases.push_back({"LogSumExp", [](CaseBuilder& b) -> Values {
                     return {LogSumExp(b.Reals({kB, kWide}, 190, 200))};
                   }});
  for (const bool tied : {true, false}) {
    cases.push_back({tied ? "LossWithEmbedding" : "LossWithKernel", [=](CaseBuilder& b) -> Values {
                       const TokenPlaces tokens = ManyTokens(b);
                       const Dim vocab{"vocab", 253};
                       return {ProjectionLoss(b.Reals(PerToken(tokens, {kC})),
                                              b.Reals(tied ? Dims{vocab, kC} : Dims{kC, vocab}),
                                              b.Integers(PerToken(tokens), 0, 253), {0.1, 0.01})};
                     }});
  }
  for (const bool learns_bias : {false, true}) {
    cases.push_back(
        {learns_bias ? "LossThatLearnsItsBias" : "LossWithBiasAndCap",
         [=](CaseBuilder& b) -> Values {
           const TokenPlaces tokens = ManyTokens(b);
           const Dim vocab{"vocab", 253};
           const Value x = b.Reals(PerToken(tokens, {kC})), weights = b.Reals({vocab, kC});
           const Value labels = b.Integers(PerToken(tokens), 0, 253);
           const Value bias =
               learns_bias ? b.Reals({vocab}) : Convert(b.Integers({vocab}, -2, 3), x.dtype());
           return {ProjectionLoss(x, weights, labels, {0.1, 0.01, 3}, bias) +
                   ProjectionLoss(x, weights, labels, {}, bias)};
         }});
  }
  cases.push_back({"LossThatWeighsItself", [](CaseBuilder& b) -> Values {
                     const Value loss = ProjectionLoss(b.Reals({kB, kC}), b.Reals({kWide, kC}),
                                                       b.Integers({kB}, 0, 150), {});
                     return {loss * loss};
                   }});
  cases.push_back(
      {"Orthogonalize",
       [](CaseBuilder& b) -> Values {
         const Dim side{"side", 70};
         return {Orthogonalize(b.Reals({kB, kC, side})), Orthogonalize(b.Reals({kWide, side}))};
       },
       false});
  for (const int enabled : {0, 1}) {
    cases.push_back({enabled != 0 ? "Adam" : "AdamDisabled",
                     [=](CaseBuilder& b) -> Values {
                       const Dims dims = {kWide, kC};
                       const AdamState state = AdamUpdate(
                           {b.Reals(dims), b.Reals(dims), b.Reals(dims, 0, 1)}, b.Reals(dims),
                           {b.Reals({}), b.Reals({}), b.Reals({}, 1, 2), b.Reals({}),
                            b.Given({DType::kI32, {}}, {static_cast<double>(enabled)})},
                           {0.8, 0.9, 0.01});
                       return {state.parameter, state.first_moment, state.second_moment};
                     },
                     false});
  }
}

struct AttentionCase {
  const char* name;
  int64_t features;
  bool causal = false, cross = false, prefix = false, bias = false, dropout = false;
  bool declared = true;
  int64_t group = 1;
  ScoreLimits limits = {};
};

Values BuildAttention(CaseBuilder& b, const AttentionCase& c) {
  // The long segment spans two blocks of queries and two runs of keys. In cross-attention one query
  // segment has no keys and one key segment no queries.
  const TokenPlaces queries = b.Tokens({"length", 105}, {{3, 100}, {17, 1, 16}}, c.declared);
  const TokenPlaces keys = c.cross ? b.Tokens({"other", 30}, {{5, 20, 2}, {9, 0, 1}}) : queries;
  const Dims head = {{"heads", 2}, {"feature", c.features}};
  const Dims group = c.group == 1 ? head : Dims{head[0], {"group", c.group * c.features}};
  AttentionInputs inputs{b.Reals(PerToken(queries, group)), b.Reals(PerToken(keys, head)),
                         b.Reals(PerToken(keys, head)), queries, keys};
  if (c.prefix) inputs.bidirectional = Less(queries.positions, 6);
  if (c.bias) inputs.bias = b.Reals({{"distance", 41}, head[0]});
  if (c.dropout) inputs.dropout_keys = b.Keys(PerToken(queries));
  return {Attention(inputs, {0.7, c.causal, {c.dropout ? 0.25 : 0, 9}, false, c.limits})};
}

void AddAttentionCases(Cases& cases) {
  for (const AttentionCase& c : std::vector<AttentionCase>{
           {.name = "Attention", .features = 16},
           {.name = "CausalAttentionWithDropout", .features = 3, .causal = true, .dropout = true},
           {.name = "CrossAttention", .features = 8, .cross = true, .dropout = true},
           {.name = "BiasedAttention", .features = 5, .bias = true, .dropout = true},
           {.name = "PrefixAttention", .features = 4, .causal = true, .prefix = true, .bias = true},
           {.name = "GroupedCausalAttention",
           .features = 4,
           .causal = true,
           .group = 3,
           .limits = {1.5, 70}},
           {.name = "GroupedCrossAttention",
           .features = 5,
           .cross = true,
           .group = 2,
           .limits = {.cap = 2}},
           {.name = "AttentionInAWindow", .features = 3, .bias = true, .limits = {.window = 4}},
           {.name = "AttentionWithoutDeclaredPadding", .features = 4, .declared = false}}) {
    cases.push_back({c.name, [c](CaseBuilder& b) { return BuildAttention(b, c); }});
  }
  cases.push_back({"AttentionOverManySegments", [](CaseBuilder& b) -> Values {
                     const TokenPlaces tokens =
                         b.Tokens({"length", 8}, std::vector<std::vector<int>>(30, {2, 5}));
                     const Value x = b.Reals(PerToken(tokens, {{"heads", 2}, {"feature", 16}}));
                     return {Attention({x, x, x, tokens, tokens}, {})};
                   }});
  cases.push_back(
      {"CachedAttention",
       [](CaseBuilder& b) -> Values {
         const TokenPlaces rows = b.Tokens({"length", 1}, {{1}, {}, {1}, {1}, {1}, {1}});
         const Dims head = {{"heads", 3}, {"feature", 19}};
         const Dims cache = Joined({{"entry", 30}}, head);
         return {CachedAttention(b.Reals(PerToken(rows, head)), b.Reals(cache), b.Reals(cache),
                                 {b.Integers(PerToken(rows, {{"span", 9}}), -1, 31),
                                  b.Given(rows.positions.type(), {9, 3, 0, 1, 5, 7})},
                                 b.Reals({{"distance", 7}, head[0]}), 0.5)};
       },
       false});
  for (const int count : {11, 200}) {
    cases.push_back({count == 11 ? "GroupedCachedAttention" : "ManyRowsThatShareTheirEntries",
                     [count](CaseBuilder& b) -> Values {
                       const TokenPlaces rows =
                           b.Tokens({"length", 1}, std::vector<std::vector<int>>(count, {1}));
                       const Dims cache = {{"entry", 30}, {"heads", 4}, {"feature", 19}};
                       const Dim span{"span", 9};
                       const Value source = Less(Iota(rows.positions, rows.positions.dims()[0]), 9);
                       const CacheView view{
                           Broadcast(b.Integers({span}, 0, 29) + source, PerToken(rows, {span})),
                           rows.positions + 8};
                       return {CachedAttention(b.Reals(PerToken(rows, {cache[1], {"group", 38}})),
                                               b.Reals(cache), b.Reals(cache), view, {}, 0.5,
                                               {1.5, 6})};
                     },
                     false});
  }
}

void AddRoutingCases(Cases& cases) {
  cases.push_back({"RoutedDot", [](CaseBuilder& b) -> Values {
                     const Dims slots = PerToken(ManyTokens(b), {{"choice", 3}});
                     const Value ids = b.Integers(slots, -1, 4), weights = b.Reals({kA, kB, kC});
                     return {RoutedDot(Tanh(RoutedDot(b.Reals(Joined(slots, {kB})), weights, ids)),
                                       weights, ids)};
                   }});
  cases.push_back({"Barrier", [](CaseBuilder& b) -> Values {
                     return Barrier({Tanh(b.Reals({kA, kC})), b.Keys({kB})});
                   }});
  // Those among several devices are in tests/mesh.
  cases.push_back(
      {"CollectivesOfOne",
       [](CaseBuilder& b) -> Values {
         const DeviceGroups one = {{0}};
         const Value x = AllGather(ReduceScatter(b.Reals({kA, kB}), "b", one), "a", one);
         const Value y =
             Communicate(AllReduce(AllToAll(x, "b", "a", one), one), {Collective::kBroadcast, one});
         const Value z =
             Communicate(y, {.kind = Collective::kPermute, .groups = one, .pairs = {{0, 0}}});
         return {z, OwnPart(b.Keys({kA, kB}), "b", one)};
       },
       /*differentiable=*/false});
}

}  // namespace

const std::vector<OpCase>& Catalogue() {
  static const Cases cases = [] {
    Cases all;
    AddElementwiseCases(all);
    AddLayoutCases(all);
    AddProductCases(all);
    AddLayerCases(all);
    AddAttentionCases(all);
    AddRoutingCases(all);
    return all;
  }();
  return cases;
}

}  // namespace pentad::testing
