#include "checkpoint/zarr.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/compression.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "checkpoint/contained.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;

// Chunks may be left out, so the files' sizes do not bound these. Both are far beyond any real
// array: 64 GiB of f32, and a chunk for each device of the largest pod a hundred times over.
constexpr int64_t kMostZarrElements = int64_t{1} << 34;
constexpr int64_t kMostZarrChunks = int64_t{1} << 20;

// How many blocks it takes to cover each axis.
Shape ZarrGrid(const Shape& shape, const Shape& block) {
  if (block.size() != shape.size() || ElementCount(block) == 0 ||
      ElementCount(block) > kMostZarrElements) {
    throw InputError("the shape [{}] cannot be divided into chunks of [{}]", fmt::join(shape, ", "),
                     fmt::join(block, ", "));
  }
  Shape grid(shape.size());
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (shape[axis] < 0 || shape[axis] > kMostZarrElements)
      throw InputError("the shape [{}] is impossible", fmt::join(shape, ", "));
    grid[axis] = CeilDiv(shape[axis], block[axis]);
  }
  if (ElementCount(grid) > kMostZarrChunks) {
    throw InputError("it claims to have {} chunks, which is too many", ElementCount(grid));
  }
  return grid;
}

// Visits the coordinates of a box in row-major order.
template <typename Visitor>
void ForEachCoordinate(const Shape& box, const Visitor& visit) {
  Shape at(box.size());
  for (int64_t left = ElementCount(box); left > 0; --left) {
    visit(at);
    for (size_t axis = box.size(); axis-- > 0 && ++at[axis] == box[axis];) at[axis] = 0;
  }
}

std::string ZarrChunkKey(const ZarrLayout& layout, const Shape& coordinate) {
  std::string key = layout.key_prefix;
  for (const int64_t index : coordinate) {
    key += (key.empty() ? "" : layout.key_separator) + std::to_string(index);
  }
  return key.empty() ? "0" : key;
}

Tensor FilledZarrTensor(const ZarrLayout& layout) {
  Tensor tensor(layout.type->dtype, layout.shape);
  const double fill = layout.fill.value_or(0);
  if (fill == 0) return tensor;
  VisitDType(tensor.dtype(), [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    if (Limits::is_integer && !(fill >= Limits::lowest() && fill <= Limits::max())) {
      throw InputError("the fill value {} does not fit in 32 bits", fill);
    }
    std::ranges::fill(tensor.elements<T>(), static_cast<T>(fill));
  });
  return tensor;
}

// Copies the part of a chunk that lies inside the tensor, given where its first element goes.
void PlaceZarrChunk(std::string_view stored, const ZarrLayout& layout, const Shape& origin,
                    const Tensor& tensor) {
  const size_t size = ElementCount(layout.chunk) * layout.type->size;
  std::string expanded;
  if (layout.compressor != ZarrCompressor::kNone) {
    const auto decompress = layout.compressor == ZarrCompressor::kZstd ? ZstdDecompress : Inflate;
    stored = expanded = decompress(stored, size);
  }
  if (stored.size() != size) throw InputError("it has {} bytes, not {}", stored.size(), size);

  Shape rows(origin.size());
  for (size_t axis = 0; axis < rows.size(); ++axis) {
    rows[axis] = std::min(layout.shape[axis] - origin[axis], layout.chunk[axis]);
  }
  const int64_t row_length = rows.empty() ? 1 : std::exchange(rows.back(), 1);
  ForEachCoordinate(rows, [&](const Shape& at) {
    int64_t from = 0, to = 0;
    for (size_t axis = 0; axis < at.size(); ++axis) {
      from = from * layout.chunk[axis] + at[axis];
      to = to * layout.shape[axis] + origin[axis] + at[axis];
    }
    layout.type->convert(stored.substr(from * layout.type->size, row_length * layout.type->size),
                         tensor.bytes().data() + to * SizeOf(tensor.dtype()));
  });
}

// Returns whether the shard has all of its chunks that lie inside the tensor.
bool PlaceZarrShard(std::string_view shard, const ZarrLayout& layout, const Shape& origin,
                    const Tensor& tensor) {
  struct Extent {
    uint64_t offset, size;
  };
  constexpr uint64_t kAbsent = ~uint64_t{0};
  const Shape grid = ZarrGrid(*layout.shard, layout.chunk);
  const size_t index_size = ElementCount(grid) * sizeof(Extent);
  if (shard.size() < index_size + sizeof(uint32_t)) throw InputError("it is truncated");
  std::string_view index = shard.substr(shard.size() - sizeof(uint32_t) - index_size);
  if (FromLittleEndian<uint32_t>(index.substr(index_size)) != Crc32c(index.substr(0, index_size))) {
    throw InputError("its index is damaged");
  }

  bool complete = true;
  ForEachCoordinate(grid, [&](Shape start) {
    const auto extent = FromLittleEndian<Extent>(index);
    index.remove_prefix(sizeof(extent));
    for (size_t axis = 0; axis < start.size(); ++axis) {
      start[axis] = origin[axis] + start[axis] * layout.chunk[axis];
      if (start[axis] >= layout.shape[axis]) return;
    }
    if (extent.offset == kAbsent) {
      complete = false;
    } else if (extent.offset > shard.size() || extent.size > shard.size() - extent.offset) {
      throw InputError("its index points past its end");
    } else {
      PlaceZarrChunk(shard.substr(extent.offset, extent.size), layout, start, tensor);
    }
  });
  return complete;
}

void WriteZarrFile(const std::filesystem::path& path, std::string_view bytes) {
  File file = File::Create(path);
  file.Write(bytes);
  file.Sync();
}

}  // namespace

ZarrStore OpenFolderStore(const fs::path& folder) {
  return [folder](const std::string& key, uint64_t limit) -> std::optional<std::string> {
    const fs::path path = PathWithin(folder, key);
    std::error_code error;
    // A broken link or a forbidden file must not pass for a chunk that was left out.
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) return std::nullopt;
    if (!IsOrdinaryFile(path)) throw InputError("{} is not a file that can be read", key);
    return ReadBoundedFile(path, limit);
  };
}

std::optional<ZarrLayout> FindZarrLayout(const ZarrStore& store, const std::string& name) {
  constexpr uint64_t kLargestMetadata = 1 << 16;
  if (const auto text = store(name + "/.zarray", kLargestMetadata)) return ParseZarr2Layout(*text);
  if (const auto text = store(name + "/zarr.json", kLargestMetadata))
    return ParseZarr3Layout(*text);
  return std::nullopt;
}

double ZarrReadingCost(const ZarrLayout& layout) {
  constexpr double kLeastForAChunk = 4096;
  const Shape& block = layout.shard ? *layout.shard : layout.chunk;
  const auto count = [](const Shape& shape) { return static_cast<double>(ElementCount(shape)); };
  const double chunks = count(ZarrGrid(layout.shape, block)) * count(ZarrGrid(block, layout.chunk));
  const auto element = static_cast<double>(std::max(layout.type->size, sizeof(float)));
  return chunks * std::max(count(layout.chunk) * element, kLeastForAChunk);
}

ZarrArray ReadZarr(const ZarrStore& store, const std::string& name, const ZarrLayout& layout) {
  if (ElementCount(layout.shape) > kMostZarrElements) {
    throw InputError("the shape [{}] is too large", fmt::join(layout.shape, ", "));
  }
  ZarrArray array{FilledZarrTensor(layout), std::nullopt};
  if (array.tensor.size() == 0) return array;
  const Shape& block = layout.shard ? *layout.shard : layout.chunk;
  // Compression may add a little, but never doubles.
  const auto limit = static_cast<uint64_t>(std::min(2 * ZarrReadingCost(layout), 1e18));
  ForEachCoordinate(ZarrGrid(layout.shape, block), [&](Shape origin) {
    const std::string key = name + "/" + ZarrChunkKey(layout, origin);
    for (size_t axis = 0; axis < origin.size(); ++axis) origin[axis] *= block[axis];
    const std::optional<std::string> stored = store(key, limit);
    try {
      if (stored && !layout.shard) {
        PlaceZarrChunk(*stored, layout, origin, array.tensor);
      } else if (!stored || !PlaceZarrShard(*stored, layout, origin, array.tensor)) {
        array.absent_chunk = key;
      }
    } catch (const InputError& error) {
      throw InputError("chunk {}: {}", key, error.what());
    }
  });
  return array;
}

Shape WriteZarr(const std::filesystem::path& folder, const Tensor& tensor, int64_t chunk_bytes) {
  const NumpyType& type = NumpyTypeOf(tensor.dtype());
  ZarrLayout layout;
  layout.chunk = tensor.shape();
  for (int64_t& size : layout.chunk) size = std::max<int64_t>(size, 1);
  if (!layout.chunk.empty()) {
    const int64_t rows = layout.chunk[0];
    const auto row_bytes = static_cast<int64_t>(ElementCount(layout.chunk) / rows * type.size);
    // Equal shares leave the least padding in the last chunk.
    layout.chunk[0] = CeilDiv(rows, CeilDiv(rows, std::max<int64_t>(chunk_bytes / row_bytes, 1)));
  }

  MakeDirectories(folder);
  WriteZarrFile(folder / ".zarray",
                fmt::format(R"({{"chunks":[{}],"compressor":{{"id":"gzip","level":{}}},)"
                            R"("dtype":"{}","fill_value":null,"filters":null,"order":"C",)"
                            R"("shape":[{}],"zarr_format":2}})",
                            fmt::join(layout.chunk, ","), kZarrGzipLevel, type.code,
                            fmt::join(tensor.shape(), ",")));
  const size_t size = ElementCount(layout.chunk) * type.size;
  const std::string_view bytes(reinterpret_cast<const char*>(tensor.bytes().data()),
                               tensor.bytes().size());
  ForEachCoordinate(ZarrGrid(tensor.shape(), layout.chunk), [&](const Shape& at) {
    std::string_view chunk = bytes.substr(at.empty() ? 0 : at[0] * size, size);
    std::string padded;
    if (chunk.size() < size) {
      padded.resize(size);
      std::ranges::copy(chunk, padded.begin());
      chunk = padded;
    }
    WriteZarrFile(folder / ZarrChunkKey(layout, at), Deflate(chunk, kZarrGzipLevel));
  });
  SyncDirectory(folder);
  return layout.chunk;
}

}  // namespace pentad::checkpoint
