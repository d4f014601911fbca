#include "backends/xla/hlo/cudnn_attention.h"

#include <fmt/ranges.h>

#include "graph/autodiff.h"
#include "graph/composites/attention.h"
#include "graph/passes.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

// Takes the query, key, value and bias, and gives the output. With the output's gradient after
// those, it gives their gradients.
struct CudnnAttentionOp : Op {
  explicit CudnnAttentionOp(double scale) : Op(OpKind::kAttention), scale(scale) {}

  std::vector<Type> Infer(const Values& inputs) const override {
    if (inputs.size() == 4) return {inputs[0].type()};
    return {inputs[0].type(), inputs[1].type(), inputs[2].type(), inputs[3].type()};
  }

  double scale;
};

bool SuitsCudnn(const Values& inputs) {
  const Dims &query = inputs[AttentionOp::kQuery].dims(), &key = inputs[AttentionOp::kKey].dims();
  return !inputs[AttentionOp::kDropoutKeys] && inputs[0].dtype() == DType::kF32 &&
         query[3].size % 8 == 0 && query[3].size <= 128 && query[1].size % 2 == 0 &&
         key[1].size % 2 == 0;
}

// [batch, heads, query, key], or with one head if all share it.
Value AddedBias(const AttentionOp& op, const Values& inputs) {
  // Far below any score, and yet not so far that two of them overflow.
  constexpr double kHidden = -0x1p41;
  const Dims& query = inputs[AttentionOp::kQuery].dims();
  const Value bias = op.ScoreBias(inputs);
  const Dims dims = {query[0],
                     bias ? query[2] : Dim{query[2].axis, 1},
                     query[1],
                     {AttentionOp::kKeyAxis, inputs[AttentionOp::kKey].dims()[1].size}};
  return Select(Broadcast(op.Visible(inputs), dims),
                bias ? Broadcast(bias, dims) : ScalarLike(inputs[0], 0), kHidden);
}

Values FuseAttention(const Node& node, const Values& inputs) {
  const bool is_backward = node.kind() == OpKind::kBackward;

  const auto* op = dynamic_cast<const AttentionOp*>(&ForwardOp(node));
  if (op == nullptr || !SuitsCudnn(inputs)) return {};
  const Value added = AddedBias(*op, inputs);
  Values operands = {inputs[0], inputs[1], inputs[2], added};
  if (is_backward) operands.push_back(inputs.back());
  Values results =
      added.graph().Apply(std::make_shared<CudnnAttentionOp>(op->options.scale), operands);
  if (!is_backward) return results;
  Values gradients;
  for (const int slot : node.as<BackwardOp>().wanted) {
    gradients.push_back(slot == AttentionOp::kBias
                            ? Backpropagate(added, results[3], {inputs[slot]})[0]
                            : results[slot]);
  }
  return gradients;
}

// One of a product's "dot dimension numbers": the contracted axes, then the left's batch axes.
std::string CudnnProduct(const char* name, int left, int right, int left_heads) {
  return fmt::format(
      R"("{}_dot_dimension_numbers": {{"lhs_contracting_dimensions": ["{}"], "rhs_contracting_dimensions": ["{}"], )"
      R"("lhs_batch_dimensions": ["0", "{}"], "rhs_batch_dimensions": ["0", "2"]}}, )",
      name, left, right, left_heads);
}

std::string CudnnConfig(const Shape& scores, double scale, bool is_backward) {
  const std::string products =
      is_backward
          ? CudnnProduct("bmm1_grad_gemm1", 2, 1, 1) + CudnnProduct("bmm1_grad_gemm2", 3, 1, 1) +
                CudnnProduct("bmm2_grad_gemm1", 2, 1, 1) + CudnnProduct("bmm2_grad_gemm2", 3, 3, 2)
          : CudnnProduct("bmm1", 3, 3, 2) + CudnnProduct("bmm2", 3, 1, 1);
  const std::string json = fmt::format(
      R"({{"cudnn_fmha_backend_config": {{"algorithm": {{"algo_id": "0", "math_type": "TENSOR_OP_MATH", )"
      R"("tuning_knobs": {{"17": "1", "24": "0"}}, "is_cudnn_frontend": true, "workspace_size": "0"}}, )"
      R"("fmha_scale": {}, "intermediate_tensor_shape": {{"element_type": "BF16", "dimensions": {}, )"
      R"("layout": {{"minor_to_major": [3, 2, 1, 0]}}, "is_dynamic_dimension": [false, false, false, false]}}, )"
      R"({}"is_flash_attention": true, "mask_type": "NO_MASK", "max_seg_per_batch": 1}}}})",
      scale, scores, products);
  std::string escaped;
  for (const char c : json) escaped += c == '"' ? std::string("\\22") : std::string(1, c);
  return escaped;
}

std::string LayoutsAttribute(const std::vector<Shape>& orders) {
  std::vector<std::string> layouts;
  for (const Shape& order : orders)
    layouts.push_back(fmt::format("dense<{}> : tensor<{}xindex>", order, order.size()));
  return fmt::format("[{}]", fmt::join(layouts, ", "));
}

// cuDNN gives [batch, heads, length, feature], laid out as we have it: length before heads.
HloType HeadsFirst(HloType type) {
  std::swap(type.shape[1], type.shape[2]);
  return type;
}

HloValue LengthFirst(HloWriter& hlo, const HloValue& x) {
  return hlo.Op("transpose", {x}, HeadsFirst(x.type), "permutation = array<i64: 0, 2, 1, 3>");
}

}  // namespace

std::unique_ptr<Graph> WithCudnnAttention(const Graph& graph) {
  return Rewrite(graph, {FuseAttention});
}

bool IsCudnnAttention(const Node& node) {
  return dynamic_cast<const CudnnAttentionOp*>(node.op.get()) != nullptr;
}

HloValues WriteCudnnAttention(HloWriter& hlo, const HloSite& site) {
  HloValues x;
  for (const HloValue& input : site.inputs) x.push_back(hlo.Convert(input, "bf16"));
  const Shape& query = x[0].type.shape;
  const auto call = [&](bool is_backward, const HloValues& operands, std::vector<HloType> results,
                        std::vector<Shape> result_orders) {
    std::vector<Shape> orders;
    for (const HloValue& operand : operands) {
      orders.push_back(operand.type.shape.size() == 4 ? Shape{3, 2, 1, 0} : Shape{2, 1, 0});
    }
    // The last result is scratch memory, which the compiler sizes.
    results.push_back({"ui8", {0}});
    result_orders.push_back({0});
    return hlo.Ops(
        "custom_call", operands, results,
        fmt::format("call_target_name = \"__cudnn$fmhaScaleBiasSoftmax{}\", api_version = 2 : i32, "
                    "backend_config = \"{}\", operand_layouts = {}, result_layouts = {}",
                    is_backward ? "Backward" : "",
                    CudnnConfig({query[0], query[2], query[1], x[1].type.shape[1]},
                                site.node.as<CudnnAttentionOp>().scale, is_backward),
                    LayoutsAttribute(orders), LayoutsAttribute(result_orders)));
  };
  const Shape swapped = {3, 1, 2, 0};
  // The backward node writes the same forward call, which the writer then shares.
  const HloValues forward =
      call(false, {x[0], x[1], x[2], x[3]},
           {HeadsFirst(x[0].type), {"f32", {query[0], query[2], query[1]}}}, {swapped, {2, 1, 0}});
  const HloValue output = LengthFirst(hlo, forward[0]);
  if (x.size() == 4) return {hlo.Convert(output, "f32")};
  const HloValues backward =
      call(true, {x[0], x[1], x[2], forward[1], x[4], x[3], output},
           {HeadsFirst(x[0].type), HeadsFirst(x[1].type), HeadsFirst(x[2].type), x[3].type},
           {swapped, swapped, swapped, {3, 2, 1, 0}});
  HloValues gradients;
  for (int i = 0; i < 4; ++i)
    gradients.push_back(hlo.Convert(i < 3 ? LengthFirst(hlo, backward[i]) : backward[i], "f32"));
  return gradients;
}

}  // namespace pentad::xla
