#pragma once

#include <array>
#include <functional>

#include "backends/xla/hlo/writer.h"

// GPU kernels in Triton's IR, which the CUDA plugin compiles along with the program that calls
// them.
namespace pentad::xla::triton {

class Kernel;

// Where a running softmax starts. With these, a query that sees nothing gets zeros.
inline constexpr double kLeastScore = -1e30, kLeastTotal = 1e-30;

// A scalar, a vector or a matrix inside a kernel. Each side is a power of two.
struct Tile {
  Kernel* kernel = nullptr;
  std::string name;
  std::string element;  // Such as "f32", "i32", "i1" or "!tt.ptr<bf16>".
  Shape shape;

  explicit operator bool() const { return kernel != nullptr; }
  std::string type() const;
};
using Tiles = std::vector<Tile>;

// The least side that holds `size`, and that tensor cores take.
int64_t TileSide(int64_t size);

// A tile or a plain number. Scalars and sides of size 1 are broadcast.
struct Operand {
  Operand(Tile tile) : tile(std::move(tile)) {}  // NOLINT(google-explicit-constructor)
  Operand(double number) : number(number) {}     // NOLINT(google-explicit-constructor)

  Tile tile;
  double number = 0;
};

// Integers are signed, and wrap. A pointer plus an integer is a pointer.
Tile operator+(const Operand& a, const Operand& b);
Tile operator-(const Operand& a, const Operand& b);
Tile operator*(const Operand& a, const Operand& b);
Tile operator/(const Operand& a, const Operand& b);
Tile operator^(const Operand& a, const Operand& b);
Tile operator>>(const Operand& a, const Operand& b);
Tile Larger(const Operand& a, const Operand& b);
// Compares as unsigned, so a negative number is below nothing.
Tile Below(const Operand& a, const Operand& b);
// An empty condition always holds.
Tile Both(const Tile& a, const Tile& b);
Tile Where(const Tile& condition, const Operand& if_true, const Operand& if_false);
Tile Exp2(const Tile& x);
Tile Log2(const Tile& x);
// Between real types, or to a wider integer.
Tile Cast(const Tile& x, const std::string& element);

// A vector of n as an n x 1 or a 1 x n matrix.
Tile Down(const Tile& vector);
Tile Across(const Tile& vector);
Tile Transposed(const Tile& matrix);
// `sum` + a b, in f32. An empty `sum` is zero.
Tile Product(const Tile& a, const Tile& b, const Tile& sum = {});
Tile SumAlong(const Tile& x, int axis);
Tile LargestAlong(const Tile& x, int axis);

// Memory is touched only where `mask` holds, or everywhere if it is empty.
Tile Load(const Tile& pointers, const Tile& mask = {}, double otherwise = 0);
void Store(const Tile& pointers, const Tile& x, const Tile& mask = {});
void AddAtomically(const Tile& pointers, const Tile& x);

class Kernel {
 public:
  struct Launch {
    std::array<int64_t, 3> grid;
    int warps;
    int stages;  // How many turns of a loop have their loads in flight.
  };

  Kernel(std::string name, const Launch& launch) : name_(std::move(name)), launch_(launch) {}

  // Each gives a pointer to a row-major array. Results come in the order of these calls.
  Tile Reads(const HloValue& array);
  Tile Writes(const HloType& type);
  Tile Updates(const HloValue& array);

  // This instance's place along an axis of the grid.
  Tile Place(int axis);
  // 0, 1, 2, ...
  Tile Counting(int64_t size);
  Tile Filled(const std::string& element, const Shape& shape, double number);
  // Runs `body(index, state)` for index = begin, begin + step, ... below end, each time with the
  // state that it last returned.
  Tiles Loop(const Tile& begin, const Tile& end, int64_t step, const Tiles& state,
             const std::function<Tiles(const Tile&, const Tiles&)>& body);

  // Writes one op, with a result of this element and shape unless the element is empty.
  Tile Op(const std::string& op, const Tiles& operands, const std::string& element,
          const Shape& shape, const std::string& attributes = "", const std::string& region = "");

  HloValues Call(HloWriter& hlo) const;

 private:
  Tile Fresh(const std::string& element, const Shape& shape);

  std::string name_;
  Launch launch_;
  HloValues operands_;
  std::vector<HloType> results_;
  std::vector<std::string> aliases_;
  std::string text_;
  int names_ = 0;
};

}  // namespace pentad::xla::triton
