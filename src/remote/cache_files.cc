#include "remote/cache_files.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/log.h"

namespace pentad::remote {

bool IsSafeRelativePath(std::string_view path) {
  if (std::ranges::any_of(path,
                          [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; })) {
    return false;
  }
  for (size_t start = 0; start <= path.size();) {
    const std::string_view part = path.substr(start, path.find('/', start) - start);
    if (part.empty() || part == "." || part == "..") return false;
    start += part.size() + 1;
  }
  return true;
}

bool IsPresent(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

void RemoveIfPresent(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) throw Error("cannot remove {}: {}", path.string(), error.message());
}

File AwaitLock(const std::filesystem::path& path) {
  constexpr int kQuietTries = 40;
  MakeDirectories(path.parent_path());
  File lock = File::Append(path);
  for (int tries = 0; !lock.TryLock(); ++tries) {
    if (tries == kQuietTries) LogInfo("Waiting for the download that holds {}", path.string());
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return lock;
}

}  // namespace pentad::remote
