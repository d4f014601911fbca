#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/claims.h"
#include "base/error.h"
#include "base/random.h"
#include "base/signals.h"

namespace pentad {
namespace {

namespace fs = std::filesystem;

// macOS refuses to move 2 GiB in one call.
constexpr size_t kMostBytesPerCall = size_t{1} << 30;

[[noreturn]] void ThrowFileError(std::string_view action, const fs::path& path, int code) {
  const std::string message =
      fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(code));
  for (const int wrong_path : {ENOENT, ENOTDIR, EISDIR, EEXIST, EACCES, EPERM, EROFS, ELOOP}) {
    if (code == wrong_path) throw InputError("{}", message);
  }
  throw Error("{}", message);
}

// Sets errno if it fails.
bool SyncDescriptor(int descriptor) {
#ifdef __APPLE__
  // There, fsync leaves the data in the drive's cache.
  if (fcntl(descriptor, F_FULLFSYNC) == 0) return true;
#endif
  return fsync(descriptor) == 0;
}

struct stat StatusOf(const File& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) ThrowFileError("inspect", file.path(), errno);
  return status;
}

}  // namespace

File::File(fs::path path, int flags, std::string_view action, int mode) : path_(std::move(path)) {
  descriptor_ = path_ == "-" && flags == O_RDONLY ? dup(STDIN_FILENO)
                                                  : open(path_.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor_ < 0) ThrowFileError(action, path_, errno);
}

File File::Open(const fs::path& path) {
  File file(path, O_RDONLY, "read");
  if (S_ISDIR(StatusOf(file).st_mode)) ThrowFileError("read", path, EISDIR);
  ClaimInput(path, file.descriptor_);
  return file;
}

File File::OpenFolder(const fs::path& path) { return {path, O_RDONLY | O_DIRECTORY, "open"}; }

File File::LockedBeside(const fs::path& path) {
  struct stat earlier {};
  const bool replaces = stat(path.c_str(), &earlier) == 0;
  while (true) {
    File file(AsideOf(path), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, "write",
              replaces ? S_IRUSR | S_IWUSR : kUsualMode);
    flock(file.descriptor_, LOCK_EX);
    // The rival has given its file the final name.
    if (!file.IsInPlace()) continue;
    if (replaces) {
      // Without the earlier file's group, that group's rights would go to another.
      const bool has_group = fchown(file.descriptor_, -1, earlier.st_gid) == 0;
      fchmod(file.descriptor_,
             earlier.st_mode & (has_group ? ACCESSPERMS : ~S_IRWXG & ACCESSPERMS));
    }
    return file;
  }
}

File File::Create(const fs::path& path) { return {path, O_WRONLY | O_CREAT | O_TRUNC, "write"}; }

File File::Append(const fs::path& path) { return {path, O_WRONLY | O_CREAT | O_APPEND, "write"}; }

File File::Shared(const fs::path& path) try {
  // Passing `ulimit -f` then fails the write, as a full disk does, instead of ending the process.
  std::signal(SIGXFSZ, SIG_IGN);
  return {path, O_WRONLY | O_CREAT, "write"};
} catch (const InputError& error) {
  throw Error("{}", error.what());  // No user gave this path.
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

size_t File::ReadSome(void* buffer, size_t capacity) {
  while (true) {
    const ssize_t count = read(descriptor_, buffer, capacity);
    if (count >= 0) return count;
    if (errno != EINTR) ThrowFileError("read", path_, errno);
  }
}

void File::ReadAt(uint64_t offset, void* buffer, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, static_cast<char*>(buffer) + done,
              std::min(bytes - done, kMostBytesPerCall), static_cast<off_t>(offset + done));
    if (count == 0) {
      throw InputError("{} is truncated: it should have at least {} bytes", path_.string(),
                       offset + bytes);
    }
    if (count < 0 && errno != EINTR) ThrowFileError("read", path_, errno);
    if (count > 0) done += count;
  }
}

std::shared_ptr<std::byte> File::MapCopyOnWrite(uint64_t offset, size_t bytes) const {
  const size_t lead = offset % sysconf(_SC_PAGESIZE), size = lead + bytes;
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_,
                     static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(start) + lead,
          [start, size](std::byte*) { munmap(start, size); }};
}

void File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        write(descriptor_, bytes.data(), std::min(bytes.size(), kMostBytesPerCall));
    if (count < 0 && errno != EINTR) ThrowFileError("write", path_, errno);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void File::WriteAt(uint64_t offset, std::span<const std::byte> bytes) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data() + done, std::min(bytes.size() - done, kMostBytesPerCall),
               static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) ThrowFileError("write", path_, errno);
    if (count > 0) done += count;
  }
}

void File::Sync() {
  if (!SyncDescriptor(descriptor_)) ThrowFileError("write", path_, errno);
}

bool File::TryLock() {
  // A file system without locks fails in other ways; that must not stop a run.
  return flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool File::IsInPlace() const {
  const struct stat own = StatusOf(*this);
  struct stat named {};
  return lstat(path_.c_str(), &named) == 0 && named.st_dev == own.st_dev &&
         named.st_ino == own.st_ino;
}

void File::CutTo(uint64_t bytes) {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) ThrowFileError("write", path_, errno);
}

uint64_t File::size() const { return StatusOf(*this).st_size; }

bool File::seekable() const { return S_ISREG(StatusOf(*this).st_mode); }

std::string ReadFile(const fs::path& path) {
  File file = File::Open(path);
  std::string contents;
  contents.reserve(file.size());
  std::array<char, 1 << 16> block;
  while (const size_t count = file.ReadSome(block.data(), block.size())) {
    contents.append(block.data(), count);
  }
  return contents;
}

bool IsPresent(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool IsOrdinaryFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<fs::directory_entry> ReadableEntries(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(*entry);
  }
  return entries;
}

fs::path WhereLinksLead(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  path = absolute(path, ignored);
  for (int i = 0; i < kMostLinks && is_symlink(path, ignored); ++i)
    path = path.parent_path() / read_symlink(path, ignored);
  path = weakly_canonical(path, ignored);
  return path.has_filename() ? path : path.parent_path();
}

fs::path AsideOf(const fs::path& path) {
  constexpr size_t kLongestName = 200;
  const std::string name = path.filename().string();
  return path.parent_path() / fmt::format(".{}.partial", name.size() <= kLongestName
                                                             ? name
                                                             : std::to_string(HashText(name)));
}

void WriteFileAtomically(const fs::path& path, std::string_view bytes) {
  const DelayedStop no_debris;
  File file = File::LockedBeside(path);
  try {
    file.CutTo(0);
    file.Write(bytes);
    file.Sync();
    RenameDurably(file.path(), path);
  } catch (const Error&) {
    unlink(file.path().c_str());
    throw;
  }
}

void RenameDurably(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) ThrowFileError("write", to, errno);
  SyncDirectory(to.has_parent_path() ? to.parent_path() : ".");
}

void SyncDirectory(const fs::path& directory) {
  const int descriptor = open(directory.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) ThrowFileError("open", directory, errno);
  SyncDescriptor(descriptor);  // Some file systems cannot sync a folder.
  close(descriptor);
}

void MakeDirectories(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) ThrowFileError("make the folder", directory, error.value());
}

}  // namespace pentad
