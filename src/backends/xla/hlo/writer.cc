#include "backends/xla/hlo/writer.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace pentad::xla {

HloType HloType::Of(const Type& type) {
  return {type.dtype == DType::kU32 ? "ui32" : std::string(NameOf(type.dtype)), ShapeOf(type.dims)};
}

std::string HloType::text() const {
  return fmt::format("tensor<{}{}{}>", fmt::join(shape, "x"), shape.empty() ? "" : "x", element);
}

std::string ArrayAttribute(const std::vector<int64_t>& numbers) {
  return numbers.empty() ? "array<i64>" : fmt::format("array<i64: {}>", fmt::join(numbers, ", "));
}

HloValues HloWriter::Ops(const std::string& op, const HloValues& operands,
                         const std::vector<HloType>& results, const std::string& attributes,
                         const std::string& region) {
  std::vector<std::string> names, from, to;
  for (const HloValue& operand : operands) {
    names.push_back(operand.name);
    from.push_back(operand.type.text());
  }
  for (const HloType& result : results) to.push_back(result.text());
  const auto [entry, is_new] = written_.try_emplace(fmt::format(
      "\"{}{}\"({}){}{} : ({}) -> ({})", op.find('.') == std::string::npos ? "stablehlo." : "", op,
      fmt::join(names, ", "), region.empty() ? "" : " (" + region + ")",
      attributes.empty() ? "" : " {" + attributes + "}", fmt::join(from, ", "),
      fmt::join(to, ", ")));
  if (is_new) {
    entry->second = fmt::format("%{}", written_.size());
    text_ += fmt::format("    {}{} = {} loc(\"{}\")\n", entry->second,
                         results.size() > 1 ? fmt::format(":{}", results.size()) : "", entry->first,
                         location_);
  }
  HloValues values;
  for (const HloType& result : results) {
    values.push_back(
        {results.size() > 1 ? fmt::format("{}#{}", entry->second, values.size()) : entry->second,
         result});
  }
  return values;
}

HloValue HloWriter::Constant(const Tensor& tensor, const std::string& element) {
  const HloType type{element, tensor.shape()};
  // The bytes themselves, so that nothing is rounded.
  std::string hex;
  for (const std::byte byte : tensor.bytes()) {
    hex += "0123456789ABCDEF"[std::to_integer<int>(byte) / 16];
    hex += "0123456789ABCDEF"[std::to_integer<int>(byte) % 16];
  }
  return Filled(type, "\"0x" + hex + "\"");
}

HloValue HloWriter::Filled(const HloType& type, const std::string& literal) {
  return Op("constant", {}, type, fmt::format("value = dense<{}> : {}", literal, type.text()));
}

HloValue HloWriter::Zeros(const HloType& type) {
  const bool is_real = type.element.find('f') != std::string::npos;
  return Broadcast(Filled({type.element, {}}, is_real ? "0.0" : "0"), type.shape, {});
}

HloValue HloWriter::Convert(const HloValue& x, const std::string& element) {
  if (x.type.element == element) return x;
  if (element == "bf16" && widened_from_.contains(x.name)) return Narrowest(x);
  HloValue converted = Op("convert", {x}, x.type.With(element));
  if (x.type.element == "bf16") widened_from_.try_emplace(converted.name, x);
  return converted;
}

HloValue HloWriter::Narrowest(const HloValue& x) const {
  const auto found = widened_from_.find(x.name);
  return found != widened_from_.end() ? found->second : x;
}

HloValue HloWriter::Reshape(const HloValue& x, const Shape& shape) {
  return x.type.shape == shape ? x : Op("reshape", {x}, {x.type.element, shape});
}

HloValue HloWriter::Broadcast(const HloValue& x, const Shape& shape,
                              const std::vector<int64_t>& places) {
  if (shape == x.type.shape && std::ranges::is_sorted(places)) return x;
  return Op("broadcast_in_dim", {x}, {x.type.element, shape},
            "broadcast_dimensions = " + ArrayAttribute(places));
}

HloValue HloWriter::Slice(const HloValue& x, int64_t begin, int64_t end) {
  Shape starts(x.type.shape.size()), limits = x.type.shape;
  HloType result = x.type;
  starts[0] = begin;
  limits[0] = end;
  result.shape[0] = end - begin;
  return Op(
      "slice", {x}, result,
      fmt::format("start_indices = {}, limit_indices = {}, strides = {}", ArrayAttribute(starts),
                  ArrayAttribute(limits), ArrayAttribute(Shape(starts.size(), 1))));
}

HloValue HloWriter::Pad(const HloValue& x, int axis, int64_t zeros) {
  const Shape none(x.type.shape.size());
  Shape after = none;
  HloType result = x.type;
  result.shape[axis] += after[axis] = zeros;
  return Op("pad", {x, Zeros({x.type.element, {}})}, result,
            fmt::format("edge_padding_low = {0}, edge_padding_high = {1}, interior_padding = {0}",
                        ArrayAttribute(none), ArrayAttribute(after)));
}

HloValue HloWriter::Sum(const HloValue& x, int axis) {
  HloType result = x.type;
  result.shape.erase(result.shape.begin() + axis);
  return Op("reduce", {x, Zeros({x.type.element, {}})}, result,
            "dimensions = " + ArrayAttribute({axis}), Combiner("add", x.type.element));
}

HloValue HloWriter::Compare(const HloValue& a, const HloValue& b, const char* direction) {
  return Op("compare", {a, b}, a.type.With("i1"),
            fmt::format("comparison_direction = #stablehlo<comparison_direction {}>", direction));
}

std::string HloWriter::Combiner(const std::string& op, const std::string& element) {
  const std::string type = HloType{element, {}}.text();
  const std::string work =
      op.empty() ? ""
                 : fmt::format("%c = \"stablehlo.{0}\"(%a, %b) : ({1}, {1}) -> {1} ", op, type);
  return fmt::format("{{^bb0(%a: {0}, %b: {0}): {1}\"stablehlo.return\"({2}) : ({0}) -> ()}}", type,
                     work, op.empty() ? "%b" : "%c");
}

}  // namespace pentad::xla
