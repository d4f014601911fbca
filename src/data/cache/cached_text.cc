#include "data/cache/cached_text.h"

#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <system_error>

#include "base/cache_folder.h"
#include "base/little_endian.h"
#include "base/log.h"
#include "base/parsing.h"
#include "base/random.h"
#include "data/input/file_patterns.h"

namespace pentad::data {
namespace {

namespace fs = std::filesystem;

// It changes whenever the same files and settings would give other pairs, splits or tokens.
constexpr const char* kCacheVersionFolder = "data-1";

// A name that changes if a file or a setting may have. Nothing for a pipe.
std::optional<std::string> StampOf(const PairOrigin& origin) {
  uint64_t hash = HashText(origin.settings);
  for (const fs::path& path : origin.files) {
    const fs::path file = FileWithin(path);
    struct stat status {};
    if (!IsRereadable(path) || stat(file.c_str(), &status) != 0) return std::nullopt;
    const auto modified =
        static_cast<int64_t>(fs::last_write_time(file).time_since_epoch().count());
    hash = HashText(fmt::format("\n{} {} {} {} {}", fs::absolute(path).lexically_normal().string(),
                                status.st_ino, status.st_size, status.st_ctime, modified),
                    hash);
  }
  return fmt::format("{:016x}.files", hash);
}

// Writes pairs, and names them by their content.
class PairBlobWriter {
 public:
  explicit PairBlobWriter(BlobWriter& writer) : writer_(writer) {}

  void Add(const TextPair& pair) {
    blob_ = ToLittleEndian(static_cast<uint32_t>(pair.source.size()));
    writer_.Add(blob_.append(pair.source).append(pair.target));
    fingerprint_.Add(pair.source, pair.target);
  }

  std::string ContentName() const {
    return fmt::format("{}-{}", fingerprint_.ToString(), writer_.size());
  }

 private:
  BlobWriter& writer_;
  Fingerprinter fingerprint_;
  std::string blob_;
};

class TextLoader {
 public:
  TextLoader(const PairOrigin& origin, int64_t most_bytes)
      : origin_(origin),
        room_(most_bytes),
        folder_(CacheDirectory().empty() ? fs::path() : CacheDirectory() / kCacheVersionFolder),
        stamp_(StampOf(origin)) {}

  std::variant<std::vector<TextPair>, CachedText> Load() {
    if (FindContent()) return Cached();
    try {
      origin_.read([this](TextPair& pair) { Add(pair); });
    } catch (const FoundInCache&) {
      return Cached();
    }
    if (!pairs_writer_) return std::move(pairs_);
    content_ = pairs_writer_->ContentName();
    writer_->Finish(folder_ / (content_ + ".text"));
    pairs_writer_.reset();
    writer_.reset();
    if (stamp_) {
      BlobWriter stamp(folder_ / *stamp_);
      stamp.Add(content_);
      stamp.Finish(folder_ / *stamp_);
    }
    return Cached();
  }

 private:
  struct FoundInCache : std::exception {};

  bool FindContent() {
    if (!stamp_ || folder_.empty()) return false;
    try {
      if (const auto file = BlobFile::Open(folder_ / *stamp_)) content_ = file->Read(0);
    } catch (const DamagedCacheError&) {
      return false;
    }
    return !content_.empty();
  }

  void Add(TextPair& pair) {
    if (pairs_writer_) return pairs_writer_->Add(pair);
    const bool had_room = room_ >= 0;
    room_ -= std::ssize(pair.source) + std::ssize(pair.target);
    pairs_.push_back(std::move(pair));
    if (had_room && room_ < 0) MoveToCache();
  }

  void MoveToCache() {
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    if (access(folder_.c_str(), W_OK) != 0) {
      LogWarning(
          "cannot write a cache in '{}', so the corpus stays in memory. PENTAD_CACHE_DIR names "
          "another folder.",
          folder_.string());
      return;
    }
    const fs::path path = folder_ / stamp_.value_or("pipe");
    lock_ = LockCacheFile(path);
    if (FindContent()) throw FoundInCache();
    LogInfo("Copying the pairs to the cache in {}", folder_.string());
    pairs_writer_.emplace(writer_.emplace(path));
    for (const TextPair& pair : std::exchange(pairs_, {})) pairs_writer_->Add(pair);
  }

  CachedText Cached() const {
    const auto read_again = [origin = origin_, content = content_](BlobWriter& writer) {
      PairBlobWriter pairs(writer);
      origin.read([&](TextPair& pair) { pairs.Add(pair); });
      if (pairs.ContentName() != content) {
        throw InputError("{} changed while in use. Run the command again.",
                         NameOfFiles(origin.files));
      }
    };
    return {folder_ / content_, ParseWholeNumber(SplitAt('-', content_).back()).value_or(0),
            CacheEntry(folder_ / (content_ + ".text"), read_again)};
  }

  const PairOrigin& origin_;
  int64_t room_;
  fs::path folder_;
  std::optional<std::string> stamp_;
  std::string content_;
  std::vector<TextPair> pairs_;
  std::optional<File> lock_;
  std::optional<BlobWriter> writer_;
  std::optional<PairBlobWriter> pairs_writer_;
};

}  // namespace

std::pair<std::string_view, std::string_view> SplitPairBlob(std::string_view blob) {
  const auto source_bytes = FromLittleEndian<uint32_t>(blob);
  blob.remove_prefix(sizeof source_bytes);
  return {blob.substr(0, source_bytes), blob.substr(source_bytes)};
}

std::variant<std::vector<TextPair>, CachedText> LoadPairText(const PairOrigin& origin,
                                                             int64_t most_bytes) {
  return TextLoader(origin, most_bytes).Load();
}

}  // namespace pentad::data
