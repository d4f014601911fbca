#include "base/shared_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/files.h"

namespace pentad {

SharedFile::SharedFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail();
  // Passing `ulimit -f` then fails the write, as a full disk does, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
}

SharedFile::~SharedFile() { close(descriptor_); }

void SharedFile::WriteAt(uint64_t offset, std::span<const std::byte> bytes) {
  // macOS refuses to move 2 GiB in one call.
  constexpr size_t kLargestWrite = size_t{1} << 30;
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data() + done, std::min(bytes.size() - done, kLargestWrite),
               static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) Fail();
    if (count > 0) done += count;
  }
}

void SharedFile::Sync() {
  if (!SyncDescriptor(descriptor_)) Fail();
}

void SharedFile::Fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw Error("cannot write {}: {}", path_.string(), reason);
}

}  // namespace pentad
