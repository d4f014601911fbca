#include "checkpoint/torch_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <memory>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/pickle.h"
#include "checkpoint/torch_state_dict.h"

namespace pentad::checkpoint {
namespace {

// Room for over 100,000 tensors.
constexpr uint64_t kLargestPickle = uint64_t{16} << 20;
// The pickled number that starts a legacy file.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

// Goes through the records of a zip once, in order.
class TorchZip {
 public:
  explicit TorchZip(const File& file) {
    lseek(file.descriptor(), 0, SEEK_SET);
    archive_read_support_format_zip_seekable(zip_.get());
    if (archive_read_open_fd(zip_.get(), file.descriptor(), 1 << 18) != ARCHIVE_OK) Fail();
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

  std::unique_ptr<archive, int (*)(archive*)> zip_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
};

std::string ReadZippedPickle(const File& file) {
  for (TorchZip zip(file); zip.Next();) {
    if (zip.Name() == "data.pkl" && zip.Size() <= kLargestPickle) return zip.Read();
  }
  throw InputError("it is a zip with no data.pkl of a plausible size");
}

TensorMap ReadZippedTorchFile(const File& file) {
  constexpr std::string_view kStorageFolder = "data/", kLittle = "little";
  const std::string pickle = ReadZippedPickle(file);
  std::string_view rest = pickle;
  TorchStateDict state(rest, file.size());
  for (TorchZip zip(file); zip.Next();) {
    const std::string name = zip.Name();
    if (name == "byteorder" && (zip.Size() != kLittle.size() || zip.Read() != kLittle)) {
      throw InputError("it is big-endian");
    }
    if (!name.starts_with(kStorageFolder)) continue;
    const std::string key = name.substr(kStorageFolder.size());
    if (!state.HasStorage(key)) continue;
    if (zip.Size() != state.StorageBytes(key)) {
      throw InputError("its {} has {} bytes, not {}", name, zip.Size(), state.StorageBytes(key));
    }
    state.Fill(key, zip.Read().data());
  }
  return state.Finish();
}

// Five pickles (the magic number, a version, facts about the machine, the state dict and the order
// of the storages), then each storage after its count of elements. It is always little-endian.
TensorMap ReadLegacyTorchFile(const File& file) {
  std::string head(std::min(file.size(), kLargestPickle), '\0');
  file.ReadAt(0, head.data(), head.size());
  std::string_view rest = head;
  for (int i = 0; i < 3; ++i) const Pickle skipped(rest, {});
  TorchStateDict state(rest, file.size());
  const Pickle keys(rest, {});
  uint64_t offset = head.size() - rest.size();
  for (const PickleObject* key : keys.root().items) {
    offset += sizeof(int64_t);
    const uint64_t size = state.StorageBytes(key->text);
    if (offset + size > file.size()) throw InputError("it is cut short");
    std::string bytes(size, '\0');
    file.ReadAt(offset, bytes.data(), size);
    state.Fill(key->text, bytes.data());
    offset += size;
  }
  if (offset != file.size()) {
    throw InputError("it has {} bytes, but its pickle describes {}", file.size(), offset);
  }
  return state.Finish();
}

}  // namespace

TensorMap ReadTorchFile(const std::filesystem::path& path) {
  const File file = File::Open(path);
  try {
    std::string start(std::min<uint64_t>(file.size(), 32), '\0');
    file.ReadAt(0, start.data(), start.size());
    if (start.starts_with("PK")) return ReadZippedTorchFile(file);
    if (start.find(kLegacyMagic) != std::string::npos) return ReadLegacyTorchFile(file);
    throw InputError("{}", start.starts_with("version https://git-lfs")
                               ? "it is only a Git LFS pointer"
                               : "torch.save did not write it");
  } catch (const InputError& error) {
    throw InputError(
        "cannot read {} as PyTorch weights: {}. Download it again, or save the model's state dict "
        "as safetensors.",
        path.string(), error.what());
  }
}

}  // namespace pentad::checkpoint
