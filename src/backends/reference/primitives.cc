#include "backends/reference/primitives.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "graph/primitives.h"
#include "graph/primitives/collective.h"

namespace pentad::reference {
namespace {

using Inputs = std::vector<const Array*>;

// The offset into an array of `stored` for each index of `walked`, in row-major order.
std::vector<int64_t> Offsets(const Dims& walked, const Dims& stored) {
  const std::vector<int64_t> strides = StridesAlong(walked, stored);
  std::vector<int64_t> offsets = {0};
  for (size_t axis = 0; axis < walked.size(); ++axis) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < walked[axis].size; ++i) longer.push_back(offset + i * strides[axis]);
    }
    offsets.swap(longer);
  }
  return offsets;
}

uint32_t LowBits(double integer) { return static_cast<uint32_t>(static_cast<int64_t>(integer)); }

double RoundedTo(DType dtype, double x) {
  if (dtype == DType::kF64) return x;
  if (dtype == DType::kF32) return static_cast<float>(x);
  if (dtype == DType::kU32) return LowBits(x);
  return static_cast<int32_t>(LowBits(x));
}

double Larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double AmongOne(const Node& node, double x) {
  const Collective& collective = node.as<CollectiveOp>().collective;
  if (collective.groups != DeviceGroups{{0}}) {
    throw Error("{} in {} needs several devices, but the reference back end is one",
                collective.name(), node.layer);
  }
  return collective.kind == Collective::kPermute && collective.pairs.empty() ? 0 : x;
}

double EvaluateElement(const Node& node, double a, double b, double c) {
  switch (node.kind()) {
    case OpKind::kNegate:
      return -a;
    case OpKind::kExp:
      return std::exp(a);
    case OpKind::kLog:
      return std::log(a);
    case OpKind::kSqrt:
      return std::sqrt(a);
    case OpKind::kTanh:
      return std::tanh(a);
    case OpKind::kAdd:
      return a + b;
    case OpKind::kSubtract:
      return a - b;
    case OpKind::kMultiply:
      return IsFloat(node.types[0].dtype) ? a * b : LowBits(a) * LowBits(b);
    case OpKind::kDivide:
      return a / b;
    case OpKind::kMaximum:
      return Larger(a, b);
    case OpKind::kMinimum:
      return -Larger(-a, -b);
    case OpKind::kXor:
      return LowBits(a) ^ LowBits(b);
    case OpKind::kShiftRight:
      return b < 32 ? LowBits(a) >> LowBits(b) : 0;
    case OpKind::kEqual:
      return a == b;
    case OpKind::kLess:
      return a < b;
    case OpKind::kSelect:
      return a != 0 ? b : c;
    case OpKind::kCollective:
      return AmongOne(node, a);
    case OpKind::kConvert:
    case OpKind::kStopGradient:
    case OpKind::kReshape:
      return a;
    default:
      throw Error("{} in {} is not a primitive", NameOf(node.kind()), node.layer);
  }
}

void EvaluateElementwise(const Node& node, const Inputs& inputs, Array& result) {
  for (size_t i = 0; i < result.elements.size(); ++i) {
    const auto operand = [&](size_t k) { return k < inputs.size() ? inputs[k]->elements[i] : 0; };
    result.elements[i] = EvaluateElement(node, operand(0), operand(1), operand(2));
  }
}

void EvaluateBroadcast(const Array& x, Array& result) {
  const std::vector<int64_t> offsets = Offsets(result.type.dims, x.type.dims);
  for (size_t i = 0; i < offsets.size(); ++i) result.elements[i] = x.elements[offsets[i]];
}

void EvaluateReduce(bool sum, const Array& x, Array& result) {
  std::fill(result.elements.begin(), result.elements.end(), sum ? 0 : -INFINITY);
  const std::vector<int64_t> offsets = Offsets(x.type.dims, result.type.dims);
  for (size_t i = 0; i < offsets.size(); ++i) {
    double& total = result.elements[offsets[i]];
    total = sum ? total + x.elements[i] : Larger(total, x.elements[i]);
  }
}

void EvaluateDot(const DotOp& op, const Array& left, const Array& right, Array& result) {
  const Dims contracted = Pick(left.type.dims, op.contracted);
  const std::vector<int64_t> left_starts = Offsets(result.type.dims, left.type.dims);
  const std::vector<int64_t> right_starts = Offsets(result.type.dims, right.type.dims);
  const std::vector<int64_t> left_terms = Offsets(contracted, left.type.dims);
  const std::vector<int64_t> right_terms = Offsets(contracted, right.type.dims);
  for (size_t i = 0; i < result.elements.size(); ++i) {
    double sum = 0;
    for (size_t k = 0; k < left_terms.size(); ++k) {
      sum += left.elements[left_starts[i] + left_terms[k]] *
             right.elements[right_starts[i] + right_terms[k]];
    }
    result.elements[i] = sum;
  }
}

// Calls visit(offset in the table, offset in the rows) for each element that an index reaches.
template <typename Visit>
void ForEachIndexed(const Array& table, const Array& indices, const Visit& visit) {
  const int64_t rows = table.type.dims[0].size;
  const int64_t width = std::ssize(table.elements) / rows;
  for (int64_t i = 0; i < std::ssize(indices.elements); ++i) {
    const auto row = static_cast<int64_t>(indices.elements[i]);
    if (row < 0 || row >= rows) continue;
    for (int64_t j = 0; j < width; ++j) visit(row * width + j, i * width + j);
  }
}

void EvaluateScatter(const ScatterOp& op, const Inputs& inputs, Array& result) {
  result.elements = inputs[0]->elements;
  ForEachIndexed(*inputs[0], *inputs[1], [&](int64_t in_table, int64_t in_rows) {
    const double before = op.mode == ScatterMode::kAdd ? result.elements[in_table] : 0;
    result.elements[in_table] = before + inputs[2]->elements[in_rows];
  });
}

void EvaluateTopK(const Array& x, Array& values, Array& indices) {
  const int64_t width = x.type.dims.back().size;
  const int64_t best = values.type.dims.back().size;
  std::vector<int64_t> order(width);
  for (int64_t row = 0; row < std::ssize(x.elements) / width; ++row) {
    const double* elements = &x.elements[row * width];
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return elements[a] > elements[b]; });
    for (int64_t k = 0; k < best; ++k) {
      values.elements[row * best + k] = elements[order[k]];
      indices.elements[row * best + k] = static_cast<double>(order[k]);
    }
  }
}

}  // namespace

std::vector<Array> Evaluate(const Node& node, const Inputs& inputs) {
  std::vector<Array> outputs;
  for (const Type& type : node.types) {
    outputs.push_back({type, std::vector<double>(ElementCount(type.dims))});
  }
  Array& result = outputs[0];
  switch (node.kind()) {
    case OpKind::kIota:
      std::iota(result.elements.begin(), result.elements.end(), 0);
      break;
    case OpKind::kBroadcast:
      EvaluateBroadcast(*inputs[0], result);
      break;
    case OpKind::kReduceSum:
    case OpKind::kReduceMax:
      EvaluateReduce(node.kind() == OpKind::kReduceSum, *inputs[0], result);
      break;
    case OpKind::kDot:
      EvaluateDot(node.as<DotOp>(), *inputs[0], *inputs[1], result);
      break;
    case OpKind::kGather:
      ForEachIndexed(*inputs[0], *inputs[1], [&](int64_t in_table, int64_t in_rows) {
        result.elements[in_rows] = inputs[0]->elements[in_table];
      });
      break;
    case OpKind::kScatter:
      EvaluateScatter(node.as<ScatterOp>(), inputs, result);
      break;
    case OpKind::kTopK:
      EvaluateTopK(*inputs[0], outputs[0], outputs[1]);
      break;
    default:
      EvaluateElementwise(node, inputs, result);
  }
  for (double& element : result.elements) element = RoundedTo(result.type.dtype, element);
  return outputs;
}

}  // namespace pentad::reference
