#include "data/byte_source.h"

#include <poll.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "data/archive_reader.h"

namespace pentad::data {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct Signature {
  // '?' stands for any byte.
  std::string_view bytes;
  Container container;
};

constexpr Signature kSignatures[] = {
    {"PK\x03\x04"sv, Container::kZip},
    {"PK\x05\x06"sv, Container::kZip},           // With no members.
    {"\x1f\x8b"sv, Container::kStream},          // gzip
    {"\x28\xb5\x2f\xfd"sv, Container::kStream},  // zstd
    {"\xfd\x37zXZ\0"sv, Container::kStream},     // xz
    {"BZh?1AY&SY"sv, Container::kStream},        // bzip2
};

bool AgreeSoFar(std::string_view head, std::string_view signature) {
  for (size_t i = 0; i < std::min(head.size(), signature.size()); ++i) {
    if (signature[i] != '?' && signature[i] != head[i]) return false;
  }
  return true;
}

// The part of `path` that names a file, if the path goes on past one; otherwise all of it.
fs::path FileWithin(const fs::path& path) {
  std::error_code ignored;
  for (fs::path part = path; part.has_relative_path(); part = part.parent_path()) {
    if (fs::is_regular_file(part, ignored)) return part;
  }
  return path;
}

}  // namespace

ByteSource::ByteSource(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()), file_(File::Open(FileWithin(path))) {
  if (file_.path() != path) member_ = path.lexically_relative(file_.path());
}

ByteSource::~ByteSource() = default;

std::string ByteSource::Read() {
  if (!started_) return ReadFirst();
  return archive_ ? archive_->Read() : ReadBlock(file_);
}

std::string ByteSource::ReadFirst() {
  started_ = true;
  std::string head = ReadBlock(file_);
  const Signature* found = nullptr;
  for (const Signature& signature : kSignatures) {
    // A pipe may deliver a signature in parts. Text that cannot be one is never kept waiting.
    while (!head.empty() && head.size() < signature.bytes.size() &&
           AgreeSoFar(head, signature.bytes)) {
      const std::string more = ReadBlock(file_);
      if (more.empty()) break;
      head += more;
    }
    if (head.size() >= signature.bytes.size() && AgreeSoFar(head, signature.bytes)) {
      found = &signature;
    }
  }
  if (!member_.empty() && (found == nullptr || found->container != Container::kZip)) {
    throw InputError("cannot read {}: {} is neither a folder nor a zip archive.", name_,
                     file_.path().string());
  }
  if (found == nullptr) return head;

  const std::string archive_name = member_.empty() ? name_ : file_.path().string();
  archive_ = std::make_unique<ArchiveReader>(file_, std::move(head), found->container, archive_name,
                                             member_.string());
  if (found->container == Container::kZip) name_ = archive_name + "/" + archive_->member();
  return archive_->Read();
}

bool ByteSource::Ready() const {
  pollfd request = {.fd = file_.descriptor(), .events = POLLIN, .revents = 0};
  return poll(&request, 1, 0) > 0;
}

}  // namespace pentad::data
