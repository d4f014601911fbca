#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/zarr_layout.h"
#include "checkpoint/zarr_store.h"
#include "tensor/tensor.h"

namespace pentad::checkpoint {

// The layout of the array under `name`, in zarr 2 or 3. Empty if the store has no metadata for it.
std::optional<ZarrLayout> FindZarrLayout(const ZarrStore& store, const std::string& name);

// What reading the array costs, in bytes: its chunks at their full size, and none below a page.
// Refuses a layout that is impossible.
double ZarrReadingCost(const ZarrLayout& layout);

struct ZarrArray {
  Tensor tensor;
  // The key of a chunk that the store lacks, if any. Those read as the fill value, or else as zero.
  std::optional<std::string> absent_chunk;
};

// Faults throw InputError, with a clause that leaves naming the array to the caller.
ZarrArray ReadZarr(const ZarrStore& store, const std::string& name, const ZarrLayout& layout);

// Gzip makes little of weights at any level, so the fastest is used.
inline constexpr int kZarrGzipLevel = 1;

// Writes a zarr 2 array of gzip chunks, and syncs it. Chunks span all but the first axis, and as
// much of that as fits in `chunk_bytes`. Returns their shape.
Shape WriteZarr(const std::filesystem::path& folder, const Tensor& tensor, int64_t chunk_bytes);

}  // namespace pentad::checkpoint
