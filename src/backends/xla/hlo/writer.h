#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/type.h"

namespace pentad::xla {

struct HloType {
  std::string element;  // Such as "f32", "ui32" or "i1".
  Shape shape;

  static HloType Of(const Type& type);
  HloType With(std::string other) const { return {std::move(other), shape}; }
  std::string text() const;
};

struct HloValue {
  std::string name;
  HloType type;

  // False for an optional input that is left out.
  explicit operator bool() const { return !name.empty(); }
};
using HloValues = std::vector<HloValue>;

// "array<i64: 1, 2>".
std::string ArrayAttribute(const std::vector<int64_t>& numbers);

// Writes the body of a StableHLO function in the generic form, one op a line. An op that has been
// written before is not written again: gradients repeat much of the forward pass.
class HloWriter {
 public:
  // Names the ops from now on.
  void SetLocation(std::string name) { location_ = std::move(name); }

  // `op` is in the stablehlo dialect unless it names another. `region` has no parentheses.
  HloValues Ops(const std::string& op, const HloValues& operands,
                const std::vector<HloType>& results, const std::string& attributes = "",
                const std::string& region = "");
  HloValue Op(const std::string& op, const HloValues& operands, const HloType& result,
              const std::string& attributes = "", const std::string& region = "") {
    return Ops(op, operands, {result}, attributes, region)[0];
  }

  HloValue Constant(const Tensor& tensor, const std::string& element);
  // Every element is `literal`, as MLIR spells it.
  HloValue Filled(const HloType& type, const std::string& literal);
  HloValue Zeros(const HloType& type);
  HloValue Convert(const HloValue& x, const std::string& element);
  // The bf16 value that x was converted from, or else x. Ops that only move elements take that.
  HloValue Narrowest(const HloValue& x) const;
  HloValue Reshape(const HloValue& x, const Shape& shape);
  // Axis i of x becomes axis places[i].
  HloValue Broadcast(const HloValue& x, const Shape& shape, const std::vector<int64_t>& places);
  // Along the first axis.
  HloValue Slice(const HloValue& x, int64_t begin, int64_t end);
  // Adds `zeros` at the end of an axis.
  HloValue Pad(const HloValue& x, int axis, int64_t zeros);
  HloValue Sum(const HloValue& x, int axis);
  // `direction` is EQ, NE, LT or the like.
  HloValue Compare(const HloValue& a, const HloValue& b, const char* direction);

  // A region that joins two scalars with an op or, if that is empty, keeps the second.
  static std::string Combiner(const std::string& op, const std::string& element);

  const std::string& text() const { return text_; }

 private:
  std::string text_, location_;
  std::unordered_map<std::string, std::string> written_;
  std::unordered_map<std::string, HloValue> widened_from_;
};

}  // namespace pentad::xla
