#pragma once

#include <cstddef>
#include <string_view>

#include "tensor/dtype.h"

namespace pentad::checkpoint {

// One of NumPy's little-endian element types, as zarr and Flax's msgpack files store them.
struct NumpyType {
  std::string_view name;  // "float32"
  std::string_view code;  // "<f4"
  size_t size;
  // What it is read as: f32 for all real numbers, and i32 or u32 for the rest.
  DType dtype;
  // Fills `to` with the elements of `from`. An integer that does not fit is an InputError.
  void (*convert)(std::string_view from, std::byte* to);
};

// Takes a name or a code; an unknown one is an InputError.
const NumpyType& NumpyTypeNamed(std::string_view spelling);

const NumpyType& NumpyTypeOf(DType dtype);

}  // namespace pentad::checkpoint
