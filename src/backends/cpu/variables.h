#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "backends/cpu/program.h"
#include "base/memory.h"
#include "base/thread_pool.h"
#include "runtime/host_variables.h"

namespace pentad::cpu {

// A matrix in the form that products read.
struct PackedMatrix {
  Packing packing;
  Shape shape;  // Of the variable.
  Tensor elements;

  Tensor Unpacked() const;
};

// Hands out parts of large blocks, since a matrix alone is too small for huge pages.
class MatrixArena {
 public:
  Tensor Take(DType dtype, const Shape& shape);

 private:
  std::shared_ptr<AlignedMemory> block_;
  size_t used_ = 0;
};

// A variable, with the packed forms that inference keeps of it. If programs read only those, the
// original is let go, and is rebuilt from one of them should it be wanted after all.
class Variable {
 public:
  void Set(Tensor value);
  void Set(PackedMatrix matrix);
  Tensor Get(const std::string& name) const;

  // A program reads or writes it as it is.
  void KeepWhole() { keeps_whole_ = true; }
  // For a program that only writes it.
  void Allocate(const Type& type, MatrixArena& arena);
  void MarkWritten() { ++slot_.version; }

  struct Bound {
    float* elements;
    const Packing* packing;  // Null if it is whole.
  };
  // In the form that `buffer` asks for, or a narrow one that gives the same results.
  Bound Bind(const Buffer& buffer, ThreadPool& pool, MatrixArena& arena);

 private:
  struct Form {
    PackedMatrix matrix;
    int64_t version = 0;  // Of the variable when it was packed.
  };

  float* Whole(const Buffer& buffer);

  HostVariables::Slot slot_;
  std::map<Packing, Form> forms_;           // By what programs ask for.
  const PackedMatrix* stand_in_ = nullptr;  // While the original is gone.
  bool keeps_whole_ = false;
};

}  // namespace pentad::cpu
