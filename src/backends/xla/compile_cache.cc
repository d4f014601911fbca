#include "backends/xla/compile_cache.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/crc32c.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/random.h"

namespace pentad::xla {
namespace {

constexpr uintmax_t kMostCacheBytes = uintmax_t{4} << 30;

// The name is one hash of the key, and this has another.
std::string HeaderFor(const std::string& key, std::string_view program) {
  return fmt::format("pentad-xla-program 1 {} {:08x} {:08x}\n", key.size(), Crc32c(key),
                     Crc32c(program));
}

}  // namespace

CompileCache::CompileCache(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::error_code failure;
  if (folder_.empty()) return;
  create_directories(folder_, failure);
  // That also fails for a folder that someone else owns.
  if (!failure) permissions(folder_, std::filesystem::perms::owner_all, failure);
  if (!failure) return;
  LogWarning("compiled programs will not be kept in {}: {}", folder_.string(), failure.message());
  folder_.clear();
}

std::optional<std::string> CompileCache::Find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  try {
    const std::string entry = ReadFile(FileOf(key));
    std::string program = entry.substr(entry.find('\n') + 1);
    if (!entry.starts_with(HeaderFor(key, program))) return std::nullopt;
    std::error_code ignored;
    last_write_time(FileOf(key), std::filesystem::file_time_type::clock::now(), ignored);
    return program;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void CompileCache::Store(const std::string& key, const std::string& program) const {
  static std::mutex mutex;
  if (folder_.empty()) return;
  const std::lock_guard lock(mutex);
  try {
    WriteFileAtomically(FileOf(key), HeaderFor(key, program) + program);
    DropLeastRecentlyUsed();
  } catch (const std::runtime_error& error) {
    LogWarning("a compiled program was not kept: {}", error.what());
  }
}

std::filesystem::path CompileCache::FileOf(const std::string& key) const {
  return folder_ / fmt::format("{:016x}.program", HashText(key));
}

void CompileCache::DropLeastRecentlyUsed() const {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() == ".program")
      entries.emplace_back(entry.last_write_time(), entry.path());
  }
  std::ranges::sort(entries, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [time, path] : entries) {
    if ((bytes += file_size(path)) > kMostCacheBytes) remove(path);
  }
}

}  // namespace pentad::xla
