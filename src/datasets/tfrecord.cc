#include <algorithm>
#include <vector>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "datasets/example_files.h"

namespace pentad::datasets {
namespace {

constexpr size_t kLengthBytes = 8;
constexpr size_t kCrcBytes = 4;
constexpr size_t kFrameHeaderBytes = kLengthBytes + kCrcBytes;

void AppendWithCrc(std::string_view bytes, std::string& frame) {
  frame.append(bytes).append(ToLittleEndian(MaskedCrc32c(bytes)));
}

bool EndsWithItsCrc(std::string_view bytes) {
  const size_t size = bytes.size() - kCrcBytes;
  return MaskedCrc32c(bytes.substr(0, size)) == FromLittleEndian<uint32_t>(bytes.substr(size));
}

class TfRecordFile final : public RecordFile {
 public:
  explicit TfRecordFile(const std::filesystem::path& path) : file_(File::Open(path)) {
    if (!file_.seekable()) {
      throw InputError("{} is a pipe or a device. Save the records to a file.", path.string());
    }
    BuildIndex();
  }

  int64_t size() const override { return std::ssize(offsets_) - 1; }

  std::string Read(int64_t index) override {
    const uint64_t begin = offsets_.at(index) + kFrameHeaderBytes;
    std::string payload(offsets_.at(index + 1) - begin, '\0');
    file_.ReadAt(begin, payload.data(), payload.size());
    if (!EndsWithItsCrc(payload)) ThrowDamaged(index, "fails its checksum");
    payload.resize(payload.size() - kCrcBytes);
    return payload;
  }

 private:
  void BuildIndex() {
    constexpr uint64_t kWindowBytes = 1 << 16;
    const uint64_t file_size = file_.size();
    std::string window;
    uint64_t window_start = 0;
    for (uint64_t offset = 0; offset < file_size; offset = offsets_.back()) {
      const uint64_t left = file_size - offset;
      if (left < kFrameHeaderBytes + kCrcBytes) ThrowDamaged(size(), "is truncated");
      if (offset + kFrameHeaderBytes > window_start + window.size()) {
        window_start = offset;
        window.resize(std::min(left, kWindowBytes));
        file_.ReadAt(offset, window.data(), window.size());
      }
      const auto header = std::string_view(window).substr(offset - window_start, kFrameHeaderBytes);
      if (!EndsWithItsCrc(header)) {
        if (offset == 0) ThrowOtherFormat(header);
        ThrowDamaged(size(), "has a length that fails its checksum");
      }
      const auto length = FromLittleEndian<uint64_t>(header);
      if (length > left - kFrameHeaderBytes - kCrcBytes) ThrowDamaged(size(), "is truncated");
      offsets_.push_back(offset + kFrameHeaderBytes + length + kCrcBytes);
    }
  }

  [[noreturn]] void ThrowOtherFormat(std::string_view header) const {
    const char* advice = "Check the path and the file type.";
    if (header.starts_with("\x1f\x8b")) advice = "It is compressed: unpack it with gunzip.";
    if (header.starts_with("\x83\xaf\x70\xd1")) advice = "Try the file type array_record.";
    throw InputError("{} does not start as a TFRecord file does. {}", file_.path().string(),
                     advice);
  }

  [[noreturn]] void ThrowDamaged(int64_t index, std::string_view fault) const {
    throw InputError("{} is damaged: record {}, at byte {}, {}. Download or copy it again.",
                     file_.path().string(), index, offsets_[index], fault);
  }

  File file_;
  // Where each record starts, and then the end of the file.
  std::vector<uint64_t> offsets_ = {0};
};

}  // namespace

std::string FrameTfRecord(std::string_view payload) {
  std::string frame;
  frame.reserve(kFrameHeaderBytes + payload.size() + kCrcBytes);
  AppendWithCrc(ToLittleEndian<uint64_t>(payload.size()), frame);
  AppendWithCrc(payload, frame);
  return frame;
}

std::unique_ptr<RecordFile> OpenTfRecordFile(const std::filesystem::path& path) {
  return std::make_unique<TfRecordFile>(path);
}

}  // namespace pentad::datasets
