#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "checkpoint/zarr_elements.h"
#include "tensor/tensor.h"

namespace pentad::checkpoint {

enum class ZarrCompressor { kNone, kDeflate, kZstd };

// Takes zarr's name for one; an unknown one is an InputError.
ZarrCompressor ZarrCompressorNamed(std::string_view name);

// How an array is cut up and stored. A chunk at an edge is stored at full size.
struct ZarrLayout {
  const NumpyType* type = nullptr;
  Shape shape;
  Shape chunk;
  // Version 3 may keep a block of chunks of this shape under one key, followed by their index.
  std::optional<Shape> shard;
  ZarrCompressor compressor = ZarrCompressor::kNone;
  // The value of the elements of chunks that are left out.
  std::optional<double> fill;
  // A key is the prefix, if any, and the chunk's coordinates, joined by the separator.
  std::string key_prefix;
  std::string key_separator = ".";
};

// Faults, and features that are not supported, throw InputError.
ZarrLayout ParseZarr2Layout(std::string_view zarray_json);
ZarrLayout ParseZarr3Layout(std::string_view zarr_json);

}  // namespace pentad::checkpoint
