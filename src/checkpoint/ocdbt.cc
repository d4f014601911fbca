#include "checkpoint/zarr.h"

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "base/compression.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "base/protobuf.h"
#include "checkpoint/contained.h"

// The format is described in TensorStore's kvstore/ocdbt/index.rst. Tables are stored by column.
namespace pentad::checkpoint {
namespace {

constexpr std::string_view kOcdbtManifestMagic = "\x0c\xdb\x3a\x2a";
constexpr std::string_view kOcdbtNodeMagic = "\x0c\xdb\x20\xde";
// Orbax lets a node grow to 100 MB.
constexpr size_t kLargestOcdbtNode = size_t{1} << 27;
constexpr size_t kLongestOcdbtName = 4096;

using OcdbtColumn = std::vector<uint64_t>;

// The memory that the tree may take once unpacked. Nodes are compressed and their names share
// prefixes, so a small file could otherwise claim it all. This holds about a million chunks.
class OcdbtAllowance {
 public:
  void Spend(uint64_t count, uint64_t bytes_each = 1) {
    if (count > left_ / bytes_each)
      throw InputError("its tree of keys is over the limit of {} MiB", kBytes >> 20);
    left_ -= count * bytes_each;
  }
  void SpendOnText(uint64_t length) { Spend(length + 2 * sizeof(std::string)); }

 private:
  static constexpr uint64_t kBytes = uint64_t{512} << 20;
  uint64_t left_ = kBytes;
};

class OcdbtCursor {
 public:
  OcdbtCursor(std::string_view bytes, OcdbtAllowance& allowance)
      : rest_(bytes), allowance_(allowance) {
    allowance.Spend(bytes.size());
  }

  OcdbtAllowance& allowance() const { return allowance_; }

  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) throw InputError("it is truncated");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  template <typename T>
  T Fixed() {
    return FromLittleEndian<T>(Bytes(sizeof(T)));
  }

  uint64_t Varint() { return protobuf::TakeVarint(rest_); }

  OcdbtColumn Column(uint64_t count) {
    if (count > rest_.size()) throw InputError("it is truncated");
    allowance_.Spend(count, sizeof(uint64_t));
    OcdbtColumn column;
    column.reserve(count);
    while (column.size() < count) column.push_back(Varint());
    return column;
  }

 private:
  std::string_view rest_;
  OcdbtAllowance& allowance_;
};

// Sorted names, each stored as how much it shares with the one before, and the rest. Some tables
// have a column between the lengths and the text.
class OcdbtNames {
 public:
  explicit OcdbtNames(OcdbtCursor& cursor) : count_(cursor.Varint()) {
    shared_ = cursor.Column(count_ == 0 ? 0 : count_ - 1);
    added_ = cursor.Column(count_);
  }

  uint64_t count() const { return count_; }

  std::vector<std::string> ReadText(OcdbtCursor& cursor) const {
    std::vector<std::string> names;
    cursor.allowance().Spend(count_, 2 * sizeof(std::string));
    std::string name;
    for (size_t i = 0; i < count_; ++i) {
      const uint64_t shared = i == 0 ? 0 : shared_[i - 1];
      if (shared > name.size() || added_[i] > kLongestOcdbtName - shared) {
        throw InputError("it has a name of impossible length");
      }
      cursor.allowance().Spend(shared + added_[i]);
      name.resize(shared);
      names.push_back(name += cursor.Bytes(added_[i]));
    }
    return names;
  }

 private:
  uint64_t count_;
  OcdbtColumn shared_, added_;
};

struct OcdbtFile {
  std::string path;
  // What the paths that a node in this file names are relative to.
  std::string base;
};

struct OcdbtExtent {
  OcdbtFile file;
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Checks the header and checksum of a manifest or a node, and returns what lies between.
std::string UnwrapOcdbt(std::string_view stored, std::string_view magic,
                        OcdbtAllowance& allowance) {
  OcdbtCursor cursor(stored, allowance);
  if (cursor.Bytes(magic.size()) != magic) throw InputError("it is not in the OCDBT format");
  if (cursor.Fixed<uint64_t>() != stored.size()) throw InputError("its length is wrong");
  const uint64_t version = cursor.Varint(), compression = cursor.Varint();
  const std::string_view body = cursor.Bytes(cursor.rest().size() - sizeof(uint32_t));
  if (cursor.Fixed<uint32_t>() != Crc32c(stored.substr(0, stored.size() - sizeof(uint32_t)))) {
    throw InputError("its checksum is wrong");
  }
  if (version != 0 || compression > 1) {
    throw InputError("OCDBT version {} with compression {} is not supported", version, compression);
  }
  return compression == 0 ? std::string(body) : ZstdDecompress(body, kLargestOcdbtNode);
}

std::vector<OcdbtFile> ReadOcdbtFileTable(OcdbtCursor& cursor, const std::string& base) {
  const OcdbtNames names(cursor);
  const OcdbtColumn base_lengths = cursor.Column(names.count());
  std::vector<OcdbtFile> files;
  for (const std::string& path : names.ReadText(cursor)) {
    cursor.allowance().SpendOnText(2 * (base.size() + path.size()));
    files.push_back({base + path, base + path.substr(0, base_lengths[files.size()])});
  }
  return files;
}

// Reads the columns of files and offsets, and leaves the sizes to the caller.
std::vector<OcdbtExtent> ReadOcdbtPlaces(OcdbtCursor& cursor, uint64_t count,
                                         const std::vector<OcdbtFile>& files) {
  std::vector<OcdbtExtent> extents;
  for (const uint64_t file : cursor.Column(count)) {
    if (file >= files.size()) throw InputError("it refers to a file that it does not list");
    cursor.allowance().SpendOnText(sizeof(OcdbtExtent) + files[file].path.size() +
                                   files[file].base.size());
    extents.push_back({files[file], cursor.Varint()});
  }
  return extents;
}

std::vector<OcdbtExtent> ReadOcdbtExtents(OcdbtCursor& cursor, uint64_t count,
                                          const std::vector<OcdbtFile>& files) {
  std::vector<OcdbtExtent> extents = ReadOcdbtPlaces(cursor, count, files);
  for (OcdbtExtent& extent : extents) extent.size = cursor.Varint();
  return extents;
}

class OcdbtDatabase {
 public:
  explicit OcdbtDatabase(std::filesystem::path folder) : folder_(std::move(folder)) {
    std::string reading(kOcdbtManifest);
    try {
      ReadManifest(ReadBoundedFile(PathWithin(folder_, kOcdbtManifest), kLargestOcdbtNode));
      std::set<std::pair<std::string, uint64_t>> visited;
      while (!unread_.empty()) {
        const Subtree subtree = std::move(unread_.back());
        unread_.pop_back();
        reading = subtree.node.file.path;
        if (!visited.emplace(reading, subtree.node.offset).second) {
          throw InputError("a node of the tree has two parents");
        }
        ReadNode(subtree);
      }
    } catch (const InputError& error) {
      throw InputError("{}: {}", reading, error.what());
    }
  }

  std::optional<std::string> operator()(const std::string& key, uint64_t limit) const {
    const auto found = values_.find(key);
    if (found == values_.end()) return std::nullopt;
    if (const auto* value = std::get_if<std::string>(&found->second)) return *value;
    return Fetch(std::get<OcdbtExtent>(found->second), limit);
  }

 private:
  struct Subtree {
    OcdbtExtent node;
    int height;
    std::string key_prefix;
  };

  std::string Fetch(const OcdbtExtent& extent, uint64_t limit) const {
    const std::filesystem::path path = PathWithin(folder_, extent.file.path);
    if (!IsOrdinaryFile(path)) throw InputError("the file {} is missing", extent.file.path);
    const File file = File::Open(path);
    if (extent.offset > file.size() || extent.size > file.size() - extent.offset) {
      throw InputError("the file {} is truncated", extent.file.path);
    }
    if (extent.size > limit)
      throw InputError("a value of {} bytes is over the limit of {}", extent.size, limit);
    std::string bytes(extent.size, '\0');
    file.ReadAt(extent.offset, bytes.data(), bytes.size());
    return bytes;
  }

  void ReadManifest(std::string_view stored) {
    constexpr size_t kUuidSize = 16;
    const std::string body = UnwrapOcdbt(stored, kOcdbtManifestMagic, allowance_);
    OcdbtCursor cursor(body, allowance_);
    cursor.Bytes(kUuidSize);
    if (cursor.Varint() != 0) throw InputError("numbered manifests are not supported");
    cursor.Column(2);                                   // The limits on values and nodes.
    cursor.Fixed<uint8_t>();                            // The arity of the tree of versions.
    if (cursor.Varint() != 0) cursor.Fixed<int32_t>();  // The compression and its level.

    // The newest versions are always in the manifest itself, the very newest last.
    const std::vector<OcdbtFile> files = ReadOcdbtFileTable(cursor, "");
    const uint64_t versions = cursor.Varint();
    if (versions == 0) throw InputError("it lists no version");
    cursor.Column(versions);  // Their numbers.
    const auto height = static_cast<uint8_t>(cursor.Bytes(versions).back());
    OcdbtExtent root = ReadOcdbtExtents(cursor, versions, files).back();
    const uint64_t keys = cursor.Column(versions).back();
    if (keys > 0) unread_.push_back({std::move(root), height, ""});
  }

  void ReadNode(const Subtree& subtree) {
    const std::string body =
        UnwrapOcdbt(Fetch(subtree.node, kLargestOcdbtNode), kOcdbtNodeMagic, allowance_);
    OcdbtCursor cursor(body, allowance_);
    if (cursor.Fixed<uint8_t>() != subtree.height) throw InputError("a node's height is wrong");
    const std::vector<OcdbtFile> files = ReadOcdbtFileTable(cursor, subtree.node.file.base);
    if (subtree.height == 0) {
      ReadValues(cursor, files, subtree);
    } else {
      ReadChildren(cursor, files, subtree);
    }
  }

  void ReadChildren(OcdbtCursor& cursor, const std::vector<OcdbtFile>& files,
                    const Subtree& parent) {
    const OcdbtNames names(cursor);
    const OcdbtColumn prefix_lengths = cursor.Column(names.count());
    const std::vector<std::string> first_keys = names.ReadText(cursor);
    const std::vector<OcdbtExtent> nodes = ReadOcdbtExtents(cursor, names.count(), files);
    for (size_t i = 0; i < nodes.size(); ++i) {
      allowance_.SpendOnText(parent.key_prefix.size());
      unread_.push_back({nodes[i], parent.height - 1,
                         parent.key_prefix + first_keys[i].substr(0, prefix_lengths[i])});
    }
  }

  void ReadValues(OcdbtCursor& cursor, const std::vector<OcdbtFile>& files, const Subtree& leaf) {
    const std::vector<std::string> keys = OcdbtNames(cursor).ReadText(cursor);
    const OcdbtColumn sizes = cursor.Column(keys.size());
    const OcdbtColumn is_indirect = cursor.Column(keys.size());
    uint64_t indirect = 0;
    for (const uint64_t kind : is_indirect) {
      if (kind > 1) throw InputError("it has a value of the unknown kind {}", kind);
      indirect += kind;
    }
    std::vector<OcdbtExtent> extents = ReadOcdbtPlaces(cursor, indirect, files);
    auto extent = extents.begin();
    for (size_t i = 0; i < keys.size(); ++i) {
      allowance_.SpendOnText(leaf.key_prefix.size());
      auto& value = values_[leaf.key_prefix + keys[i]];
      if (is_indirect[i] == 0) {
        value = std::string(cursor.Bytes(sizes[i]));
      } else {
        extent->size = sizes[i];
        value = std::move(*extent++);
      }
    }
  }

  std::filesystem::path folder_;
  OcdbtAllowance allowance_;
  std::vector<Subtree> unread_;
  std::map<std::string, std::variant<std::string, OcdbtExtent>> values_;
};

}  // namespace

ZarrStore OpenOcdbtStore(const std::filesystem::path& folder) { return OcdbtDatabase(folder); }

}  // namespace pentad::checkpoint
