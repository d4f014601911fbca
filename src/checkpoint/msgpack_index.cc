#include "checkpoint/t5x_index.h"

#include <msgpack.hpp>

#include <utility>
#include <vector>

#include "base/error.h"
#include "checkpoint/zarr.h"

namespace pentad::checkpoint {
namespace {

constexpr int kT5xFormatVersion = 3;
// Flax's extension types. Each wraps a msgpack [shape, name of the type, row-major bytes].
constexpr int8_t kFlaxArray = 1, kFlaxScalar = 3;
// Marks a map that holds one large array in flat pieces.
constexpr std::string_view kFlaxPiecesMarker = "__msgpack_chunked_array__";
constexpr std::string_view kOrbaxPlaceholder = "PLACEHOLDER://";
constexpr size_t kDeepestMsgpack = 64;
// Each takes 24 bytes once unpacked. An array of a train state needs about thirty.
constexpr size_t kMostMsgpackValues = 4'000'000;
constexpr size_t kMostT5xArrays = 100'000;
constexpr size_t kLongestT5xPath = 1024;

// Room for an array or a map is allocated as soon as its size is read, so sizes are added up first.
class MsgpackCounter : public msgpack::null_visitor {
 public:
  bool start_array(uint32_t size) { return Enter(size); }
  bool start_map(uint32_t size) { return Enter(2 * size_t{size}); }
  bool end_array() { return Leave(); }
  bool end_map() { return Leave(); }

 private:
  bool Enter(size_t values) {
    if ((values_ += values) > kMostMsgpackValues)
      throw InputError("its msgpack is over the limit of {} values", kMostMsgpackValues);
    if (++depth_ > kDeepestMsgpack)
      throw InputError("its msgpack is nested too deeply: the limit is {} levels", kDeepestMsgpack);
    return true;
  }
  bool Leave() {
    --depth_;
    return true;
  }

  size_t values_ = 0, depth_ = 0;
};

// The result points into `bytes`.
msgpack::object_handle UnpackInPlace(std::string_view bytes) {
  MsgpackCounter counter;
  if (!msgpack::parse(bytes.data(), bytes.size(), counter))
    throw InputError("its msgpack is damaged or truncated");
  const auto always_refer = [](msgpack::type::object_type, size_t, void*) { return true; };
  return msgpack::unpack(bytes.data(), bytes.size(), +always_refer);
}

// An entry that is absent, or sought in something that is not a map, is nil.
msgpack::object MsgpackEntry(const msgpack::object& map, std::string_view key) {
  if (map.type != msgpack::type::MAP) return {};
  for (const auto& [name, value] : std::span(map.via.map.ptr, map.via.map.size)) {
    if (name.type != msgpack::type::STR) continue;
    if (std::string_view(name.via.str.ptr, name.via.str.size) == key) return value;
  }
  return {};
}

std::string MsgpackTextOrEmpty(const msgpack::object& text) {
  return text.is_nil() ? "" : text.as<std::string>();
}

// Flax stores a tuple as a map from "0", "1", and so on.
std::vector<msgpack::object> FlaxTuple(const msgpack::object& map) {
  constexpr size_t kLongestTuple = 1024;
  if (map.type == msgpack::type::MAP && map.via.map.size > kLongestTuple)
    throw msgpack::type_error();
  std::vector<msgpack::object> items;
  while (true) {
    const msgpack::object item = MsgpackEntry(map, std::to_string(items.size()));
    if (item.is_nil()) return items;
    items.push_back(item);
  }
}

struct FlaxArray {
  Shape shape;
  const NumpyType* type;
  std::string_view bytes;
};

FlaxArray ParseFlaxArray(const msgpack::object& object) {
  if (object.type != msgpack::type::EXT ||
      (object.via.ext.type() != kFlaxArray && object.via.ext.type() != kFlaxScalar)) {
    throw msgpack::type_error();
  }
  const msgpack::object_handle inner = UnpackInPlace({object.via.ext.data(), object.via.ext.size});
  if (inner->type != msgpack::type::ARRAY || inner->via.array.size != 3) {
    throw msgpack::type_error();
  }
  const msgpack::object* fields = inner->via.array.ptr;
  if (fields[2].type != msgpack::type::BIN) throw msgpack::type_error();
  return {fields[0].as<Shape>(),
          &NumpyTypeNamed(fields[1].as<std::string>()),
          {fields[2].via.bin.ptr, fields[2].via.bin.size}};
}

Tensor JoinFlaxArrays(const Shape& shape, const std::vector<FlaxArray>& pieces) {
  if (pieces.empty()) throw msgpack::type_error();
  const NumpyType& type = *pieces[0].type;
  size_t bytes = 0;
  for (const FlaxArray& piece : pieces) {
    if (piece.type != &type || piece.bytes.size() % type.size != 0) throw msgpack::type_error();
    bytes += piece.bytes.size();
  }
  if (bytes != ElementCount(shape) * type.size) {
    throw InputError("it has {} bytes, not {}", bytes, ElementCount(shape) * type.size);
  }
  Tensor tensor(type.dtype, shape);
  std::byte* to = tensor.bytes().data();
  for (const FlaxArray& piece : pieces) {
    type.convert(piece.bytes, to);
    to += piece.bytes.size() / type.size * SizeOf(type.dtype);
  }
  return tensor;
}

Tensor ReadFlaxValue(const msgpack::object& object) {
  switch (object.type) {
    case msgpack::type::POSITIVE_INTEGER:
    case msgpack::type::NEGATIVE_INTEGER:
      return Tensor::Scalar(object.as<int32_t>());
    case msgpack::type::FLOAT32:
    case msgpack::type::FLOAT64:
      return Tensor::Scalar(static_cast<float>(object.via.f64));
    case msgpack::type::MAP: {
      Shape shape;
      for (const auto& size : FlaxTuple(MsgpackEntry(object, "shape"))) {
        shape.push_back(size.as<int64_t>());
      }
      std::vector<FlaxArray> pieces;
      for (const auto& piece : FlaxTuple(MsgpackEntry(object, "chunks"))) {
        pieces.push_back(ParseFlaxArray(piece));
      }
      return JoinFlaxArrays(shape, pieces);
    }
    default: {
      const FlaxArray array = ParseFlaxArray(object);
      return JoinFlaxArrays(array.shape, {array});
    }
  }
}

bool IsTensorStoreSpec(const msgpack::object& object) {
  return MsgpackEntry(object, "driver").type == msgpack::type::STR;
}

// The kvstore's driver is ignored: wherever it was written, the array lies beside the index.
T5xLeaf ReadTensorStoreSpec(const msgpack::object& spec) {
  const auto driver = MsgpackEntry(spec, "driver").as<std::string>();
  if (driver != "zarr") throw InputError("TensorStore's driver '{}' is not supported", driver);
  T5xLeaf leaf;
  // Before TensorStore 0.1.14 the path stood outside the kvstore.
  leaf.zarr_name = MsgpackTextOrEmpty(MsgpackEntry(MsgpackEntry(spec, "kvstore"), "path")) +
                   MsgpackTextOrEmpty(MsgpackEntry(spec, "path"));
  if (leaf.zarr_name.ends_with('/')) leaf.zarr_name.pop_back();
  if (leaf.zarr_name.empty()) throw InputError("its TensorStore spec has no path");

  const msgpack::object metadata = MsgpackEntry(spec, "metadata");
  const msgpack::object shape = MsgpackEntry(metadata, "shape");
  const msgpack::object chunk = MsgpackEntry(metadata, "chunks");
  const msgpack::object compressor = MsgpackEntry(MsgpackEntry(metadata, "compressor"), "id");
  msgpack::object type = MsgpackEntry(spec, "dtype");
  if (type.is_nil()) type = MsgpackEntry(metadata, "dtype");
  if (shape.is_nil() || chunk.is_nil() || type.is_nil()) return leaf;
  ZarrLayout& layout = leaf.layout.emplace(ZarrLayout());
  layout.type = &NumpyTypeNamed(type.as<std::string>());
  layout.shape = shape.as<Shape>();
  layout.chunk = chunk.as<Shape>();
  if (!compressor.is_nil()) layout.compressor = ZarrCompressorNamed(compressor.as<std::string>());
  return leaf;
}

T5xLeaf ReadMsgpackLeaf(const msgpack::object& object) {
  if (IsTensorStoreSpec(object)) return ReadTensorStoreSpec(object);
  T5xLeaf leaf;
  if (object.type == msgpack::type::STR) {
    const auto text = object.as<std::string>();
    if (!text.starts_with(kOrbaxPlaceholder)) throw msgpack::type_error();
    leaf.zarr_name = text.substr(kOrbaxPlaceholder.size());
  } else {
    leaf.value = ReadFlaxValue(object);
  }
  return leaf;
}

void ListMsgpackLeaves(const msgpack::object& node, const std::string& path,
                       const T5xLeafFilter& wanted, T5xIndex& index) {
  if (node.type == msgpack::type::MAP && !IsTensorStoreSpec(node) &&
      MsgpackEntry(node, kFlaxPiecesMarker).is_nil()) {
    for (const auto& [key, child] : std::span(node.via.map.ptr, node.via.map.size)) {
      if (key.type != msgpack::type::STR) throw InputError("a key in '{}' is not text", path);
      if (path.size() + key.via.str.size > kLongestT5xPath)
        throw InputError("a name is over the limit of {} bytes", kLongestT5xPath);
      ListMsgpackLeaves(child, (path.empty() ? "" : path + "/") + key.as<std::string>(), wanted,
                        index);
    }
    return;
  }
  const std::string name(WithoutT5xWrapper(path));
  // A weight that is frozen has nil for its state.
  if (node.is_nil() || !wanted(name)) return;
  if (index.size() == kMostT5xArrays)
    throw InputError("it is over the limit of {} arrays", kMostT5xArrays);
  try {
    index[name] = ReadMsgpackLeaf(node);
  } catch (const msgpack::type_error&) {
    throw InputError("{}: it is not an array as Flax, T5X or Orbax stores one", name);
  } catch (const InputError& error) {
    throw InputError("{}: {}", name, error.what());
  }
}

using IndexPacker = msgpack::packer<msgpack::sbuffer>;

void PackText(IndexPacker& packer, std::string_view text) { packer.pack(std::string(text)); }

void PackFlaxArray(IndexPacker& packer, const Tensor& tensor) {
  // Flax would cut a larger array into pieces; only small ones are stored in the index.
  constexpr size_t kLargestInlineArray = size_t{1} << 30;
  const std::span<std::byte> bytes = tensor.bytes();
  if (bytes.size() > kLargestInlineArray) throw Error("an array is too large for the index");
  const auto size = static_cast<uint32_t>(bytes.size());
  msgpack::sbuffer buffer;
  IndexPacker inner(buffer);
  inner.pack_array(3).pack(tensor.shape());
  PackText(inner, NumpyTypeOf(tensor.dtype()).name);
  inner.pack_bin(size);
  if (size > 0) inner.pack_bin_body(reinterpret_cast<const char*>(bytes.data()), size);
  packer.pack_ext(buffer.size(), kFlaxArray);
  packer.pack_ext_body(buffer.data(), static_cast<uint32_t>(buffer.size()));
}

void PackTensorStoreSpec(IndexPacker& packer, const std::string& name, const ZarrLayout& layout) {
  const auto key = [&](std::string_view text) -> IndexPacker& {
    PackText(packer, text);
    return packer;
  };
  packer.pack_map(4);
  PackText(key("driver"), "zarr");
  PackText(key("dtype"), layout.type->name);
  key("kvstore").pack_map(2);
  PackText(key("driver"), "file");
  PackText(key("path"), name + "/");
  key("metadata").pack_map(3);
  key("chunks").pack(layout.chunk);
  key("compressor").pack_map(2);
  PackText(key("id"), "gzip");
  key("level").pack(kZarrGzipLevel);
  key("shape").pack(layout.shape);
}

// Leaves by what is left of their paths.
using IndexSubtree = std::vector<std::pair<std::string_view, const T5xLeaf*>>;

void PackIndexSubtree(IndexPacker& packer, const IndexSubtree& leaves) {
  std::map<std::string_view, IndexSubtree> branches;
  std::map<std::string_view, const T5xLeaf*> ends;
  for (const auto& [path, leaf] : leaves) {
    if (const size_t slash = path.find('/'); slash != std::string_view::npos) {
      branches[path.substr(0, slash)].emplace_back(path.substr(slash + 1), leaf);
    } else {
      ends[path] = leaf;
    }
  }
  packer.pack_map(static_cast<uint32_t>(branches.size() + ends.size()));
  for (const auto& [key, branch] : branches) {
    if (ends.contains(key)) throw InputError("'{}' names both an array and a group of them", key);
    PackText(packer, key);
    PackIndexSubtree(packer, branch);
  }
  for (const auto& [key, leaf] : ends) {
    PackText(packer, key);
    if (leaf->value) {
      PackFlaxArray(packer, *leaf->value);
    } else {
      PackTensorStoreSpec(packer, leaf->zarr_name, leaf->layout.value());
    }
  }
}

}  // namespace

bool BeginsLikeMsgpackIndex(std::string_view start) {
  constexpr unsigned kSmallMap = 0x80, kShortText = 0xa0;
  if (start.size() < 2 || (static_cast<uint8_t>(start[0]) & 0xf0U) != kSmallMap) return false;
  for (const std::string_view key :
       {"version", "optimizer", "_optimizer", "state", "target", "flax_mutables"}) {
    if (static_cast<uint8_t>(start[1]) == kShortText + key.size() &&
        start.substr(2).starts_with(key)) {
      return true;
    }
  }
  return false;
}

T5xIndex ParseMsgpackIndex(std::string_view bytes, const T5xLeafFilter& wanted) {
  const msgpack::object_handle root = UnpackInPlace(bytes);
  const msgpack::object version = MsgpackEntry(*root, "version");
  if (version.type == msgpack::type::POSITIVE_INTEGER && version.via.u64 > kT5xFormatVersion) {
    throw InputError("its format is version {}, and versions up to {} are supported",
                     version.via.u64, kT5xFormatVersion);
  }
  T5xIndex index;
  ListMsgpackLeaves(*root, "", wanted, index);
  return index;
}

std::string PackMsgpackIndex(const T5xIndex& index) {
  IndexSubtree leaves;
  for (const auto& [path, leaf] : index) leaves.emplace_back(path, &leaf);
  msgpack::sbuffer buffer;
  IndexPacker packer(buffer);
  packer.pack_map(2);
  PackText(packer, "version");
  packer.pack(kT5xFormatVersion);
  PackText(packer, "optimizer");
  PackIndexSubtree(packer, leaves);
  return {buffer.data(), buffer.size()};
}

}  // namespace pentad::checkpoint
