#include "backends/xla/ahead/program_cost.h"

#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/protobuf.h"

namespace pentad::xla {
namespace {

struct Instruction {
  std::string_view opcode;
  std::vector<int64_t> array_bytes;  // Of its result, or of each element of that.
  std::vector<uint32_t> operands;
  std::vector<uint64_t> calls;

  int64_t bytes() const {
    return std::accumulate(array_bytes.begin(), array_bytes.end(), int64_t{0});
  }
};

// By the low half of their ids, which is all that operands give.
using Computation = std::map<uint32_t, Instruction>;

template <typename Number>
void AppendPacked(std::string_view bytes, std::vector<Number>& numbers) {
  while (!bytes.empty()) numbers.push_back(static_cast<Number>(protobuf::TakeVarint(bytes)));
}

void AppendArrayBytes(std::string_view shape, std::vector<int64_t>& arrays) {
  constexpr int kElementType = 2, kDimensions = 3, kTupleShapes = 4, kTuple = 13;
  // By xla::PrimitiveType, from INVALID and PRED to BF16.
  constexpr int64_t kSizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 0, 0, 8, 2};
  uint64_t type = 0;
  std::vector<int64_t> sizes;
  for (protobuf::Reader reader(shape); const auto field = reader.Next();) {
    if (field->number == kElementType) type = field->AsVarint();
    if (field->number == kDimensions) AppendPacked(field->AsBytes(), sizes);
    if (field->number == kTupleShapes) AppendArrayBytes(field->AsBytes(), arrays);
  }
  if (type == kTuple) return;
  arrays.push_back(std::accumulate(sizes.begin(), sizes.end(),
                                   type < std::size(kSizes) ? kSizes[type] : 0, std::multiplies()));
}

void AddInstruction(std::string_view proto, Computation& computation) {
  constexpr int kOpcode = 2, kShape = 3, kTarget = 28, kId = 35, kOperands = 36, kCalls = 38;
  Instruction instruction;
  uint64_t id = 0;
  std::string_view target;
  for (protobuf::Reader reader(proto); const auto field = reader.Next();) {
    if (field->number == kOpcode) instruction.opcode = field->AsBytes();
    if (field->number == kShape) AppendArrayBytes(field->AsBytes(), instruction.array_bytes);
    if (field->number == kTarget) target = field->AsBytes();
    if (field->number == kId) id = field->AsVarint();
    if (field->number == kOperands) AppendPacked(field->AsBytes(), instruction.operands);
    if (field->number == kCalls) AppendPacked(field->AsBytes(), instruction.calls);
  }
  // The last result of a call to cuBLAS or cuDNN is its workspace.
  if ((target.starts_with("__cublas") || target.starts_with("__cudnn")) &&
      instruction.array_bytes.size() > 1)
    instruction.array_bytes.pop_back();
  computation[static_cast<uint32_t>(id)] = std::move(instruction);
}

// The bytes that an instruction touches of its first operand, if that is not all of them.
std::optional<int64_t> PartTouched(const Computation& within, const Instruction& instruction) {
  const std::string_view op = instruction.opcode;
  if (op == "gather" || op == "slice" || op == "dynamic-slice") return instruction.bytes();
  if (op == "scatter") return within.at(instruction.operands.back()).bytes();
  if (op == "dynamic-update-slice") return within.at(instruction.operands[1]).bytes();
  return std::nullopt;
}

// How many bytes of an array its users read.
int64_t BytesRead(const Computation& within, uint32_t id) {
  const int64_t all = within.at(id).bytes();
  int64_t read = 0;
  for (const auto& [user_id, user] : within) {
    for (size_t slot = 0; slot < user.operands.size(); ++slot) {
      if (user.operands[slot] != id) continue;
      read += user.opcode == "bitcast" ? BytesRead(within, user_id)
              : slot == 0              ? PartTouched(within, user).value_or(all)
                                       : all;
    }
  }
  // An array that nothing here uses is a result.
  return read == 0 ? all : std::min(read, all);
}

int64_t BytesLeftInPlace(const Computation& within, const Instruction& instruction) {
  if (instruction.opcode != "scatter" && instruction.opcode != "dynamic-update-slice") return 0;
  return std::max<int64_t>(instruction.bytes() - PartTouched(within, instruction).value_or(0), 0);
}

class CostCounter {
 public:
  explicit CostCounter(std::string_view module) {
    constexpr int kComputations = 3, kEntryId = 6, kInstructions = 2, kId = 5;
    for (protobuf::Reader reader(module); const auto field = reader.Next();) {
      if (field->number == kEntryId) entry_ = field->AsVarint();
      if (field->number != kComputations) continue;
      Computation computation;
      uint64_t id = 0;
      for (protobuf::Reader parts(field->AsBytes()); const auto part = parts.Next();) {
        if (part->number == kInstructions) AddInstruction(part->AsBytes(), computation);
        if (part->number == kId) id = part->AsVarint();
      }
      computations_[id] = std::move(computation);
    }
  }

  ProgramCost Count() const {
    ProgramCost cost;
    Add(computations_.at(entry_), cost);
    return cost;
  }

 private:
  void Add(const Computation& computation, ProgramCost& cost) const {
    static const std::set<std::string_view> is_free = {
        "parameter", "constant", "bitcast", "tuple", "get-tuple-element", "after-all"};
    for (const auto& [id, instruction] : computation) {
      const std::string_view op = instruction.opcode;
      if (is_free.contains(op) || op.ends_with("-done")) continue;
      // No program of ours has a loop, so a body is counted once.
      if (op == "call" || op == "while" || op == "async-start") {
        for (const uint64_t called : instruction.calls) Add(computations_.at(called), cost);
        continue;
      }
      ++cost.kernels;
      cost.bytes_moved +=
          op == "fusion" ? BytesOfFusion(instruction) : BytesOfOne(computation, instruction);
    }
  }

  int64_t BytesOfFusion(const Instruction& fusion) const {
    const Computation& body = computations_.at(fusion.calls[0]);
    int64_t bytes = fusion.bytes();
    for (const auto& [id, instruction] : body)
      bytes += instruction.opcode == "parameter" ? BytesRead(body, id)
                                                 : -BytesLeftInPlace(body, instruction);
    return bytes;
  }

  static int64_t BytesOfOne(const Computation& within, const Instruction& instruction) {
    int64_t bytes = instruction.bytes() - BytesLeftInPlace(within, instruction);
    for (size_t slot = 0; slot < instruction.operands.size(); ++slot) {
      const int64_t all = within.at(instruction.operands[slot]).bytes();
      bytes += slot == 0 ? PartTouched(within, instruction).value_or(all) : all;
    }
    return bytes;
  }

  std::map<uint64_t, Computation> computations_;
  uint64_t entry_ = 0;
};

}  // namespace

ProgramCost CostOfOptimizedModule(std::string_view proto) {
  constexpr int kModule = 1;
  for (protobuf::Reader reader(proto); const auto field = reader.Next();) {
    if (field->number == kModule) return CostCounter(field->AsBytes()).Count();
  }
  throw Error("the plugin's optimised program has no module");
}

}  // namespace pentad::xla
