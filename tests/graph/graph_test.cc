#include "graph/autodiff.h"
#include "graph/composites/norm.h"
#include "graph/passes.h"
#include "graph/primitives.h"
#include "support/files.h"

namespace pentad {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::MessageOf;

Type Reals(const Dims& dims) { return {DType::kF32, dims}; }

TEST(Graph, AShapeErrorNamesTheOpTheLayerAndTheShapes) {
  Graph graph;
  const Value x = graph.Input("x", Reals({{"batch", 32}, {"embed", 768}}));
  const Value w =
      graph.Variable("ffn/gate", Reals({{"embed", 512}, {"mlp", 64}})).In("encoder/ffn");
  EXPECT_THAT(
      MessageOf<Error>([&] { Dot(x, w, {"embed"}); }),
      AllOf(HasSubstr("Dot in encoder/ffn"), HasSubstr("768 on the left and 512 on the right"),
            HasSubstr("f32[batch=32, embed=768]"), HasSubstr("(ffn/gate)")));
  EXPECT_THAT(MessageOf<Error>([&] { x + w; }),
              AllOf(HasSubstr("Add in encoder/ffn"), HasSubstr("embed=512")));
  EXPECT_THAT(MessageOf<Error>([&] { ReduceSum(x, {"mlp"}); }), HasSubstr("no axis \"mlp\""));
  EXPECT_THAT(MessageOf<Error>([&] { Rename(x, "embed", "batch"); }), HasSubstr("twice"));
  EXPECT_THAT(MessageOf<Error>([&] { graph.Variable("ffn/gate", x.type()); }),
              HasSubstr("is shared"));
}

TEST(Graph, GradientsAndDecompositionsKeepTheirLayer) {
  Graph graph;
  const Value x = graph.Input("x", Reals({{"row", 2}, {"embed", 4}}));
  const Value scale = graph.Variable("scale", Reals({{"embed", 4}}));
  const Value y = Norm(x, scale.In("decoder/norm"), {}, {});
  graph.Output("gradient", Gradients(Tanh(y.In("head")), {scale})[0]);
  const auto plain = DecomposeComposites(graph, [](const Graph&, const Node&) { return false; });
  int roots = 0;
  for (int index = 0; index < plain->size(); ++index) {
    const Node& node = plain->node(index);
    EXPECT_FALSE(node.op->is_composite());
    if (node.kind() != OpKind::kSqrt) continue;
    ++roots;
    EXPECT_EQ(node.layer, "decoder/norm");
  }
  EXPECT_EQ(roots, 2);
}

TEST(Autodiff, BuildsNothingForWhatIsNotWantedOrIsStopped) {
  Graph graph;
  const Value a = graph.Variable("a", Reals({{"n", 3}})), b = graph.Variable("b", a.type());
  const Value loss = SumAll(Tanh(a) + Exp(StopGradient(b)));
  const Value one = FullLike(loss, 1);
  const int before = graph.size();
  EXPECT_FALSE(Backpropagate(loss, one, {b})[0]);
  EXPECT_EQ(graph.size(), before);
  EXPECT_TRUE(Backpropagate(loss, one, {a})[0]);
}

TEST(Autodiff, AnOpWithoutAGradientIsNamed) {
  Graph graph;
  const Value x = graph.Variable("x", Reals({{"n", 3}}));
  const Value best = TopK(x.In("router"), {"best", 1}).values;
  EXPECT_THAT(MessageOf<Error>([&] { Gradients(best, {x}); }),
              HasSubstr("TopK in router has no gradient"));
}

}  // namespace
}  // namespace pentad
