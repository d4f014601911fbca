#include "checkpoint/hf_weights.h"

#include <archive.h>
#include <archive_entry.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "checkpoint/element_types.h"
#include "checkpoint/pickle.h"
#include "tensor/lazy_tensors.h"

namespace pentad::checkpoint {
namespace {

struct StorageType {
  std::string_view name;
  DType dtype;                      // Once read.
  const NumpyType* half = nullptr;  // Set for the 16-bit types.

  size_t bytes() const { return half != nullptr ? half->size : SizeOf(dtype); }
};

struct TorchStorage {
  const StorageType* type = nullptr;
  int64_t size = 0;
};

struct TorchView {
  std::string storage;
  int64_t offset = 0;
  Shape shape, strides;

  bool operator<(const TorchView& other) const {
    return std::tie(storage, offset, shape, strides) <
           std::tie(other.storage, other.offset, other.shape, other.strides);
  }
};

using PickleKind = PickleObject::Kind;

const StorageType kTorchTypes[] = {
    {"torch.FloatStorage", DType::kF32},
    {"torch.DoubleStorage", DType::kF64},
    {"torch.IntStorage", DType::kI32},
    {"torch.HalfStorage", DType::kF32, &NumpyTypeNamed("float16")},
    {"torch.BFloat16Storage", DType::kF32, &NumpyTypeNamed("bfloat16")},
};
constexpr std::string_view kRebuildTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kRebuildParameter = "torch._utils._rebuild_parameter";

std::vector<std::string_view> StateDictGlobals() {
  // The storages named here are harmless, and are refused later with the tensor's name.
  std::vector<std::string_view> globals = {
      kRebuildTensor,      kRebuildParameter,   "torch.LongStorage", "torch.ShortStorage",
      "torch.CharStorage", "torch.ByteStorage", "torch.BoolStorage"};
  for (const auto& type : kTorchTypes) globals.push_back(type.name);
  return globals;
}

// These throw the end of a sentence that starts with the tensor's name.

void RequireTensor(bool valid) {
  if (!valid) throw InputError("is not a plain tensor");
}

int64_t PickledSize(const PickleObject& object) {
  RequireTensor(object.kind == PickleKind::kInteger && object.number >= 0);
  return object.number;
}

Shape PickledSizes(const PickleObject& object) {
  constexpr size_t kMostAxes = 16;
  RequireTensor(object.kind == PickleKind::kSequence && object.items.size() <= kMostAxes);
  Shape sizes;
  for (const PickleObject* size : object.items) sizes.push_back(PickledSize(*size));
  return sizes;
}

// Returns (storage, offset, shape, strides, requires_grad, hooks).
const std::vector<const PickleObject*>& TensorArguments(const PickleObject& value) {
  const bool is_parameter = value.text == kRebuildParameter && !value.items.empty();
  const PickleObject& call = is_parameter ? *value.items[0] : value;
  // A seventh argument would mark the tensor as negated or conjugated.
  RequireTensor(call.kind == PickleKind::kCall && call.text == kRebuildTensor &&
                call.items.size() == 6);
  return call.items;
}

// The reference is ("storage", type, key, device, size), and in the legacy format a final None.
std::pair<std::string, TorchStorage> ParseStorage(const PickleObject& reference) {
  const auto& fields = reference.items;
  RequireTensor(reference.kind == PickleKind::kPersistent && fields.size() >= 5 &&
                fields[1]->kind == PickleKind::kGlobal && fields[2]->kind == PickleKind::kText &&
                fields[2]->text.size() <= 64 &&
                (fields.size() == 5 || fields[5]->kind == PickleKind::kNone));
  for (const auto& type : kTorchTypes) {
    if (type.name != fields[1]->text) continue;
    return {std::string(fields[2]->text), {&type, PickledSize(*fields[4])}};
  }
  throw InputError("is a {}, and only floats and 32-bit integers are read", fields[1]->text);
}

bool FitsStorage(const TorchView& view, int64_t storage_size) {
  if (ElementCount(view.shape) == 0) return true;
  int64_t last = view.offset;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(view.shape[axis] - 1, view.strides[axis], &reach) ||
        __builtin_add_overflow(last, reach, &last)) {
      return false;
    }
  }
  return last < storage_size;
}

// Copies the view's axes from `axis` on, and returns the end of what it wrote.
std::byte* CopyView(const StorageType& type, const TorchView& view, size_t axis, const char* from,
                    std::byte* to) {
  const size_t axes_left = view.shape.size() - axis;
  if (axes_left > 1 || (axes_left == 1 && view.strides[axis] != 1)) {
    for (int64_t i = 0; i < view.shape[axis]; ++i) {
      to = CopyView(type, view, axis + 1, from + i * view.strides[axis] * type.bytes(), to);
    }
    return to;
  }
  const size_t count = axes_left == 0 ? 1 : view.shape[axis];
  if (type.half == nullptr) {
    std::memcpy(to, from, count * type.bytes());
  } else {
    type.half->convert({from, count * type.bytes()}, to);
  }
  return to + count * SizeOf(type.dtype);
}

// The pickled half of a torch.save file, which describes tensors as views of storages. Faults throw
// an InputError whose message lacks only the file's name.
class TorchStateDict {
 public:
  // Advances past the pickle. `file_size` bounds what the views may ask for.
  TorchStateDict(std::string_view& pickle, uint64_t file_size);

  uint64_t StorageBytes(std::string_view key) const;

  const TensorSpecs& specs() const { return specs_; }
  const std::string& StorageOf(const std::string& name) const { return views_.at(name).storage; }
  // `storage` holds all the bytes of StorageOf(name).
  Tensor Make(const std::string& name, const char* storage) const;

 private:
  const TorchStorage& StorageAt(std::string_view key) const;

  std::map<std::string, TorchStorage, std::less<>> storages_;
  std::map<std::string, TorchView> views_;
  TensorSpecs specs_;
};

TorchStateDict::TorchStateDict(std::string_view& pickle, uint64_t file_size) {
  const Pickle parsed(pickle, StateDictGlobals());
  if (parsed.root().kind != PickleKind::kDict) throw InputError("it holds no dictionary");
  // Views may overlap or repeat elements, so a small file could otherwise claim all the memory.
  uint64_t allowance = 4 * file_size + (1 << 20);
  const auto spend = [&](uint64_t elements) {
    if (elements > allowance) throw InputError("is far larger than the file");
    allowance -= elements;
  };
  std::set<TorchView> seen;  // Tied weights are one view under several names.
  const auto& entries = parsed.root().items;
  for (size_t i = 0; i < entries.size(); i += 2) {
    constexpr size_t kLongestName = 1024;
    if (entries[i]->kind != PickleKind::kText || entries[i]->text.size() > kLongestName)
      throw InputError("one of its keys is not a name");
    const std::string name(entries[i]->text);
    try {
      if (views_.contains(name)) throw InputError("appears twice");
      const auto& arguments = TensorArguments(*entries[i + 1]);
      const auto [key, described] = ParseStorage(*arguments[0]);
      const TorchView view{.storage = key,
                           .offset = PickledSize(*arguments[1]),
                           .shape = PickledSizes(*arguments[2]),
                           .strides = PickledSizes(*arguments[3])};
      const auto [found, is_new] = storages_.emplace(key, described);
      const TorchStorage& storage = found->second;
      RequireTensor(storage.type == described.type && storage.size == described.size &&
                    view.shape.size() == view.strides.size());
      if (!FitsStorage(view, storage.size)) throw InputError("reaches outside its storage");
      if (is_new) spend(storage.size);
      if (seen.insert(view).second) spend(ElementCount(view.shape));
      views_[name] = view;
      specs_[name] = {storage.type->dtype, view.shape};
    } catch (const InputError& error) {
      throw InputError("'{}' {}", name, error.what());
    }
  }
}

const TorchStorage& TorchStateDict::StorageAt(std::string_view key) const {
  const auto found = storages_.find(key);
  if (found == storages_.end()) throw InputError("its storage '{}' belongs to no tensor", key);
  return found->second;
}

uint64_t TorchStateDict::StorageBytes(std::string_view key) const {
  return StorageAt(key).size * StorageAt(key).type->bytes();
}

Tensor TorchStateDict::Make(const std::string& name, const char* storage) const {
  const TorchView& view = views_.at(name);
  const StorageType& type = *StorageAt(view.storage).type;
  Tensor tensor(type.dtype, view.shape);
  if (tensor.size() > 0)
    CopyView(type, view, 0, storage + view.offset * type.bytes(), tensor.bytes().data());
  return tensor;
}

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
    if (offset > file.size()) throw InputError("it is truncated");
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
        "cannot read {} as PyTorch weights: {}. "
        "Download it again, or save the model's state dict as safetensors.",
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
