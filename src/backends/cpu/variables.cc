#include "backends/cpu/variables.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/packing.h"
#include "base/arithmetic.h"
#include "base/error.h"

namespace pentad::cpu {

Tensor PackedMatrix::Unpacked() const {
  Tensor whole(DType::kF32, shape);
  Unpack(packing, DataOf(elements), DataOf(whole));
  return whole;
}

Tensor MatrixArena::Take(DType dtype, const Shape& shape) {
  constexpr size_t kBlockBytes = size_t{64} << 20;
  const auto bytes = static_cast<size_t>(RoundUp(ElementCount(shape) * int64_t{sizeof(float)}, 64));
  if (!block_ || used_ + bytes > block_->size()) {
    block_ = std::make_shared<AlignedMemory>(std::max(bytes, kBlockBytes));
    block_->PreferHugePages();
    used_ = 0;
  }
  return Tensor::Over(dtype, shape, {block_, block_->data() + std::exchange(used_, used_ + bytes)});
}

void Variable::Set(Tensor value) {
  slot_.tensor = std::move(value);
  stand_in_ = nullptr;
  MarkWritten();
}

void Variable::Set(PackedMatrix matrix) {
  Set(Tensor());
  Packing asked = matrix.packing;
  asked.operands = kernels::Operands::kFloats;
  Form& form = forms_[asked];
  form = {std::move(matrix), slot_.version};
  stand_in_ = &form.matrix;
}

Tensor Variable::Get(const std::string& name) const {
  if (slot_.version == 0) throw Error("the variable {} has no value", name);
  return stand_in_ != nullptr ? stand_in_->Unpacked() : slot_.tensor;
}

void Variable::Allocate(const Type& type, MatrixArena& arena) {
  constexpr int64_t kLeastMatrix = 1 << 16;
  if (Matches(slot_.tensor, type)) return;
  // The arena takes nothing back, so it is not for a variable whose shape keeps changing.
  const bool is_matrix = slot_.version == 0 && ElementCount(type.dims) >= kLeastMatrix;
  Set(is_matrix ? arena.Take(type.dtype, ShapeOf(type.dims))
                : Tensor(type.dtype, ShapeOf(type.dims)));
}

Variable::Bound Variable::Bind(const Buffer& buffer, ThreadPool& pool, MatrixArena& arena) {
  if (buffer.kind != Buffer::kPackedVariable) return {Whole(buffer), nullptr};
  const Packing& packing = buffer.packing;
  Form& form = forms_[packing];
  PackedMatrix& matrix = form.matrix;
  if (form.version > 0 && form.version == slot_.version)
    return {DataOf(matrix.elements), &matrix.packing};

  const bool repacks = stand_in_ != nullptr && stand_in_->packing.depth == packing.depth &&
                       stand_in_->packing.transposed == packing.transposed &&
                       stand_in_->shape == ShapeOf(buffer.type.dims);
  const float* const source = repacks ? DataOf(stand_in_->elements) : Whole(buffer);
  if (matrix.packing != packing)
    matrix = {packing, ShapeOf(buffer.type.dims), arena.Take(DType::kU32, {buffer.size})};
  float* const packed = DataOf(matrix.elements);
  repacks ? Repack(stand_in_->packing, source, packing, packed, pool)
          : Pack(packing, source, packed, pool);
  form.version = slot_.version;
  if (!keeps_whole_ && !buffer.is_approximation) {
    slot_.tensor = {};
    stand_in_ = &matrix;
  }
  return {packed, &matrix.packing};
}

float* Variable::Whole(const Buffer& buffer) {
  if (stand_in_ != nullptr) slot_.tensor = std::exchange(stand_in_, nullptr)->Unpacked();
  return DataOf(CheckedVariable(slot_, buffer.name, buffer.type));
}

}  // namespace pentad::cpu
