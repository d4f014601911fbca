#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/type.h"
#include "kernels/matmul.h"
#include "tensor/tensor.h"

// What a graph is lowered to: steps that read and write buffers of 4-byte elements. Each buffer has
// at most one writer.
namespace pentad::cpu {

class Call;
struct Frame;

inline float* DataOf(const Tensor& tensor) {
  return reinterpret_cast<float*>(tensor.bytes().data());
}

// The units that a step's work divides into: the real tokens of a padded batch, counted at run
// time, or a fixed number of rows.
struct Rows {
  static constexpr int kFixed = -1;

  int layout = kFixed;
  int64_t capacity = 1;

  bool are_tokens() const { return layout != kFixed; }
  bool operator==(const Rows&) const = default;
};

// How a variable is packed as the right operand of products.
struct Packing {
  int64_t depth = 0, columns = 0;
  bool transposed = false;  // Whether it is stored [columns, depth].
  bool quantized = false;
  // Unless it is quantised. A program never asks for a narrow form, but may be given one.
  kernels::Operands operands = kernels::Operands::kFloats;

  auto operator<=>(const Packing&) const = default;
};

struct Buffer {
  enum Kind { kTemporary, kInput, kVariable, kPackedVariable, kConstant };

  Kind kind = kTemporary;
  int64_t size = 0;
  std::string name = {};  // Of an input or a variable.
  Type type = {};         // Likewise.
  Packing packing = {};
  // For a packed variable: whether it is rounded for this program alone, so that it must never take
  // the original's place.
  bool is_approximation = false;
  Tensor constant = {};
};

struct Access {
  int buffer = -1;  // Negative for an optional operand that is absent.
  // The elements in a row, if a tile touches only its own rows; 0 if it may touch all.
  int64_t row_size = 0;

  explicit operator bool() const { return buffer >= 0; }
};

// What a step is part of, for profiles.
struct Origin {
  std::string op, layer;

  auto operator<=>(const Origin&) const = default;
};

struct Step {
  enum Kind {
    kByRows,  // Called for tiles of `rows`. Neighbouring steps run tile by tile, in cache.
    kTasks,   // Called for each of `tasks` independent tasks.
    kWhole,   // Called once; it uses the thread pool itself.
  };
  // Tasks that may move out of the way, so as not to split a chain of steps by rows.
  enum Timing { kInOrder, kEarly, kLate };
  struct Overwrite {
    int read, write;
  };

  Kind kind = kByRows;
  Rows rows = {};
  int64_t tasks = 0;
  Timing timing = kInOrder;
  std::vector<Access> reads = {}, writes = {};
  // Buffers summed over tiles or tasks. Each call adds to zeros of its own, and these parts are
  // added in a fixed order, so it does not matter which thread ran what.
  std::vector<int> sums = {};
  // Operands that the kernel allows to share memory.
  std::vector<Overwrite> overwrites = {};
  int64_t scratch_size = 0;
  // Whether each tile multiplies by a whole matrix of weights.
  bool is_product = false;
  // The arithmetic of its matrix products in one run, if it has any.
  std::function<double(const Frame&)> flops = {};
  std::function<void(const Call&)> run = {};
  Origin origin = {};
};

struct Result {
  int buffer;
  Type type;
};

struct Program {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  // For each token layout, the input buffer of its segment ids.
  std::vector<int> layouts;
  std::map<std::string, Result> outputs;
  // Pairs of a variable's buffer and the temporary that becomes its value.
  std::vector<std::pair<int, int>> assignments;
};

}  // namespace pentad::cpu
