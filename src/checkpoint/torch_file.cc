#include "checkpoint/torch_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/pickle.h"
#include "checkpoint/torch_state_dict.h"

namespace pentad::checkpoint {
namespace {

constexpr uint64_t kLargestPickle = uint64_t{16} << 20;
// The pickled number that starts a legacy file.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

constexpr std::string_view kStorageFolder = "data/";

// Goes through the records of a zip once, in order.
class TorchZip {
 public:
  explicit TorchZip(const std::filesystem::path& path) : file_(File::Open(path)) {
    archive_read_support_format_zip_seekable(zip_.get());
    // Each record that is passed over costs one block.
    if (archive_read_open_fd(zip_.get(), file_.descriptor(), 1 << 14) != ARCHIVE_OK) Fail();
  }

  bool Next() {
    const int result = archive_read_next_header(zip_.get(), &entry_);
    if (result < ARCHIVE_WARN) Fail();
    return result != ARCHIVE_EOF;
  }

  // Without the one folder that holds everything.
  std::string Name() const {
    const char* path = archive_entry_pathname(entry_);
    const std::string name = path != nullptr ? path : "";
    return name.substr(name.find('/') + 1);
  }

  uint64_t Size() const { return archive_entry_size(entry_); }

  std::string Read() {
    // Asking for a byte more reaches the record's end, where its checksum is tested.
    std::string bytes(Size() + 1, '\0');
    const la_ssize_t count = archive_read_data(zip_.get(), bytes.data(), bytes.size());
    bytes.pop_back();
    if (count != std::ssize(bytes)) Fail();
    return bytes;
  }

 private:
  [[noreturn]] void Fail() const {
    const char* reason = archive_error_string(zip_.get());
    throw InputError("it is a damaged zip ({})", reason != nullptr ? reason : "a size is wrong");
  }

  File file_;
  std::unique_ptr<archive, int (*)(archive*)> zip_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
};

// A parsed file, and the way to read the bytes of one of its storages.
struct OpenedTorchFile {
  TorchStateDict state;
  std::set<std::string> present;
  std::function<std::string(const std::string& key, uint64_t bytes)> read;
};

std::string ReadZippedPickle(const File& file) {
  for (TorchZip zip(file.path()); zip.Next();) {
    if (zip.Name() == "data.pkl" && zip.Size() <= kLargestPickle) return zip.Read();
  }
  throw InputError("it is a zip with no data.pkl within the limit of {} bytes", kLargestPickle);
}

OpenedTorchFile OpenZippedTorchFile(const File& file) {
  constexpr std::string_view kLittle = "little";
  const std::string pickle = ReadZippedPickle(file);
  std::string_view rest = pickle;
  TorchStateDict state(rest, file.size());
  std::set<std::string> present;
  for (TorchZip zip(file.path()); zip.Next();) {
    const std::string name = zip.Name();
    if (name == "byteorder" && (zip.Size() != kLittle.size() || zip.Read() != kLittle)) {
      throw InputError("it is big-endian");
    }
    if (name.starts_with(kStorageFolder)) present.insert(name.substr(kStorageFolder.size()));
  }
  // libarchive cannot jump to a record, but it passes over one without reading it.
  const auto read = [path = file.path()](const std::string& key, uint64_t bytes) {
    const std::string name = std::string(kStorageFolder) + key;
    for (TorchZip zip(path); zip.Next();) {
      if (zip.Name() == name && zip.Size() == bytes) return zip.Read();
    }
    throw InputError("it has no {} of {} bytes", name, bytes);
  };
  return {std::move(state), std::move(present), read};
}

// Five pickles (the magic number, a version, facts about the machine, the state dict and the order
// of the storages), then each storage after its count of elements. It is always little-endian.
OpenedTorchFile OpenLegacyTorchFile(const File& file) {
  std::string head(std::min(file.size(), kLargestPickle), '\0');
  file.ReadAt(0, head.data(), head.size());
  std::string_view rest = head;
  for (int i = 0; i < 3; ++i) const Pickle skipped(rest, {});
  TorchStateDict state(rest, file.size());
  const Pickle keys(rest, {});
  std::set<std::string> present;
  std::map<std::string, uint64_t> offsets;
  uint64_t offset = head.size() - rest.size();
  for (const PickleObject* key : keys.root().items) {
    const uint64_t size = state.StorageBytes(key->text);
    offsets[*present.emplace(key->text).first] = offset += sizeof(int64_t);
    offset += size;
    if (offset > file.size()) throw InputError("it is cut short");
  }
  if (offset != file.size()) {
    throw InputError("it has {} bytes, but its pickle describes {}", file.size(), offset);
  }
  const auto read = [path = file.path(), offsets](const std::string& key, uint64_t bytes) {
    std::string storage(bytes, '\0');
    File::Open(path).ReadAt(offsets.at(key), storage.data(), bytes);
    return storage;
  };
  return {std::move(state), std::move(present), read};
}

OpenedTorchFile OpenAnyTorchFile(const File& file) {
  std::string start(std::min<uint64_t>(file.size(), 32), '\0');
  file.ReadAt(0, start.data(), start.size());
  if (start.starts_with("PK")) return OpenZippedTorchFile(file);
  if (start.find(kLegacyMagic) != std::string::npos) return OpenLegacyTorchFile(file);
  throw InputError("{}", start.starts_with("version https://git-lfs")
                             ? "it is only a Git LFS pointer"
                             : "torch.save did not write it");
}

template <typename Action>
auto NamingTorchFile(const std::filesystem::path& path, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(
        "cannot read {} as PyTorch weights: {}. Download it again, or save the model's state dict "
        "as safetensors.",
        path.string(), error.what());
  }
}

}  // namespace

LazyTensors OpenTorchFile(const std::filesystem::path& path) {
  const File file = File::Open(path);
  const auto opened = NamingTorchFile(path, [&] {
    auto whole = std::make_shared<const OpenedTorchFile>(OpenAnyTorchFile(file));
    for (const auto& [name, spec] : whole->state.specs()) {
      if (!whole->present.contains(whole->state.StorageOf(name)))
        throw InputError("it lacks the elements of '{}'", name);
    }
    return whole;
  });
  return {opened->state.specs(), [path, opened](const std::string& name) {
            return NamingTorchFile(path, [&] {
              const std::string& key = opened->state.StorageOf(name);
              return opened->state.Make(name,
                                        opened->read(key, opened->state.StorageBytes(key)).data());
            });
          }};
}

}  // namespace pentad::checkpoint
