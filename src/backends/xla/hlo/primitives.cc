#include <fmt/ranges.h>

#include "backends/xla/hlo/ops.h"
#include "base/error.h"
#include "graph/axes.h"
#include "graph/composites/backward.h"
#include "graph/primitives.h"

namespace pentad::xla {
namespace {

std::vector<int64_t> PlacesIn(const Dims& dims, const Axes& axes) {
  std::vector<int64_t> places;
  for (const std::string& axis : axes) places.push_back(IndexOf(dims, axis));
  return places;
}

HloValue WriteReduce(HloWriter& hlo, const HloSite& site) {
  const HloValue& x = site.inputs[0];
  const bool sums = site.node.kind() == OpKind::kReduceSum;
  const double lowest = -INFINITY;
  // The largest of integers is only taken of those that are not negative.
  const HloValue initial =
      sums || !IsFloat(site.node.types[0].dtype)
          ? hlo.Zeros({x.type.element, {}})
          : hlo.Constant(Tensor::FromDoubles(site.node.types[0].dtype, {}, {&lowest, 1}),
                         x.type.element);
  return hlo.Op(
      "reduce", {x, initial}, site.result(),
      "dimensions = " + ArrayAttribute(PlacesIn(site.dims(0), site.node.as<ReduceOp>().axes)),
      HloWriter::Combiner(sums ? "add" : "maximum", x.type.element));
}

// A reduction sums in a tree. The CPU's dot sums in a line, and lost 0.2% of a gradient's norm.
// Rows are summed first, which for a gradient's squares is work that Adafactor does anyway.
HloValue WriteInnerProduct(HloWriter& hlo, const HloSite& site) {
  const Shape shape = ShapeOf(JoinHeads(site.dims(0)));
  HloValue sums =
      hlo.Op("multiply", {hlo.Reshape(site.inputs[0], shape), hlo.Reshape(site.inputs[1], shape)},
             {site.inputs[0].type.element, shape});
  if (shape.size() > 1) {
    sums = hlo.Sum(sums, static_cast<int>(shape.size()) - 1);
    // XLA would join the two stages, and read the matrix once more.
    sums = hlo.Op("optimization_barrier", {sums}, sums.type);
  }
  while (!sums.type.shape.empty())
    sums = hlo.Sum(sums, static_cast<int>(sums.type.shape.size()) - 1);
  return sums;
}

HloValue WriteDot(HloWriter& hlo, const HloSite& site) {
  if (site.dims(0) == site.dims(1) && site.node.types[0].dims.empty()) {
    return WriteInnerProduct(hlo, site);
  }
  const DotAxes axes = site.node.as<DotOp>().Classify(site.dims(0), site.dims(1));
  const auto places = [&](int side, const Dims& dims) {
    return PlacesIn(site.dims(side), AxesOf(dims));
  };
  const std::string element = ProductElement(site.node, site.options.precision);
  // Activations come back in bf16, which halves their traffic. Logits and the gradients of
  // weights keep all their digits.
  const Dims& result = site.node.types[0].dims;
  const bool keeps_f32 =
      element == "bf16" && (!Has(result, axis::kBatch) || Has(result, axis::kVocab));
  const HloValue product = hlo.Op(
      "dot_general", {hlo.Convert(site.inputs[0], element), hlo.Convert(site.inputs[1], element)},
      site.result().With(keeps_f32 ? "f32" : element),
      fmt::format(
          "dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = {0}, "
          "rhs_batching_dimensions = {1}, lhs_contracting_dimensions = {2}, "
          "rhs_contracting_dimensions = {3}>, precision_config = [{4}, {4}]",
          places(0, axes.shared), places(1, axes.shared), places(0, axes.contracted),
          places(1, axes.contracted),
          element == "bf16" ? "#stablehlo<precision DEFAULT>" : "#stablehlo<precision HIGHEST>"));
  return hlo.Convert(product, site.result().element);
}

HloValues WriteBarrier(HloWriter& hlo, const HloSite& site) {
  HloValues held;
  std::vector<HloType> types;
  for (const HloValue& x : site.inputs) types.push_back(held.emplace_back(hlo.Narrowest(x)).type);
  held = hlo.Ops("optimization_barrier", held, types);
  for (size_t i = 0; i < held.size(); ++i)
    held[i] = hlo.Convert(held[i], site.inputs[i].type.element);
  return held;
}

const char* ElementwiseName(const Node& node) {
  static const std::map<OpKind, const char*> names = {
      {OpKind::kNegate, "negate"},     {OpKind::kExp, "exponential"},
      {OpKind::kLog, "log"},           {OpKind::kSqrt, "sqrt"},
      {OpKind::kTanh, "tanh"},         {OpKind::kAdd, "add"},
      {OpKind::kSubtract, "subtract"}, {OpKind::kMultiply, "multiply"},
      {OpKind::kDivide, "divide"},     {OpKind::kMaximum, "maximum"},
      {OpKind::kMinimum, "minimum"},   {OpKind::kXor, "xor"},
      {OpKind::kConvert, "convert"},   {OpKind::kShiftRight, "shift_right_logical"}};
  const auto found = names.find(node.kind());
  if (found == names.end())
    throw Error("{} in {} has no StableHLO", NameOf(node.kind()), node.layer);
  return found->second;
}

}  // namespace

std::string ProductElement(const Node& dot, Precision precision) {
  const Type& result = dot.types[0];
  // Norms of gradients and a router's choices are too delicate for fewer digits.
  const bool keeps_own = precision == Precision::kF32 || result.dtype == DType::kF64 ||
                         result.dims.empty() || Has(result.dims, axis::kRoute);
  return keeps_own                       ? std::string(NameOf(result.dtype))
         : precision == Precision::kBf16 ? "bf16"
                                         : "f64";
}

bool RoundsInput(const Node& node, int slot, Precision precision) {
  if (precision != Precision::kBf16) return false;
  switch (ForwardOp(node).kind()) {
    case OpKind::kDot:
    case OpKind::kRoutedDot:
    case OpKind::kRoutedOuter:
      return slot < 2 && ProductElement(node, precision) == "bf16";
    case OpKind::kProjectionLoss:
      return slot < 2;
    default:
      return false;
  }
}

HloValues WritePrimitive(HloWriter& hlo, const HloSite& site) {
  const Node& node = site.node;
  const HloValues& x = site.inputs;
  const HloType result = site.result();
  switch (node.kind()) {
    case OpKind::kConstant:
      return {hlo.Constant(node.as<ConstantOp>().tensor, result.element)};
    case OpKind::kIota:
      return {hlo.Op("iota", {}, result, "iota_dimension = 0 : i64")};
    case OpKind::kEqual:
    case OpKind::kLess:
      return {
          hlo.Convert(hlo.Compare(x[0], x[1], node.kind() == OpKind::kEqual ? "EQ" : "LT"), "i32")};
    case OpKind::kSelect:
      return {
          hlo.Op("select", {hlo.Compare(x[0], hlo.Zeros(x[0].type), "NE"), x[1], x[2]}, result)};
    case OpKind::kStopGradient:
    case OpKind::kReshape:
      return {hlo.Reshape(x[0], result.shape)};
    case OpKind::kBroadcast:
      return {
          hlo.Broadcast(x[0], result.shape, PlacesIn(node.types[0].dims, AxesOf(site.dims(0))))};
    case OpKind::kReduceSum:
    case OpKind::kReduceMax:
      return {WriteReduce(hlo, site)};
    case OpKind::kDot:
      return {WriteDot(hlo, site)};
    case OpKind::kGather:
      return {hlo.Convert(WriteGather(hlo, hlo.Narrowest(x[0]), x[1]), result.element)};
    case OpKind::kScatter:
      return {hlo.Convert(WriteScatter(hlo, site), result.element)};
    case OpKind::kTopK:
      return hlo.Ops("chlo.top_k", x, {result, site.result(1)},
                     fmt::format("k = {} : i64", result.shape.back()));
    case OpKind::kCollective:
      return {hlo.Convert(WriteCollective(hlo, site), result.element)};
    case OpKind::kBarrier:
      return WriteBarrier(hlo, site);
    default:
      return {hlo.Op(ElementwiseName(node), x, result)};
  }
}

}  // namespace pentad::xla
