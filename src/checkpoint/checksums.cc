#include "checkpoint/checksums.h"

#include <algorithm>
#include <sstream>
#include <vector>

#include "base/arithmetic.h"
#include "base/crc32c.h"
#include "base/error.h"
#include "base/system.h"
#include "base/thread_pool.h"

namespace pentad::checkpoint {
namespace {

constexpr std::string_view kChecksumsHeading = "pentad checksums 1: crc32c, bytes, file";

Checksum ChecksumOfRange(const File& file, int64_t begin, int64_t end) {
  // Small enough to be summed while it is still in the cache.
  constexpr int64_t kBlockBytes = 256 << 10;
  std::vector<std::byte> block;
  Checksum sum;
  for (int64_t offset = begin; offset < end; offset += kBlockBytes) {
    block.resize(std::min(kBlockBytes, end - offset));
    file.ReadAt(offset, block.data(), block.size());
    sum += Checksum::Of(block);
  }
  return sum;
}

}  // namespace

Checksum Checksum::Of(std::span<const std::byte> data) {
  return {data.size(), Crc32c({reinterpret_cast<const char*>(data.data()), data.size()})};
}

Checksum& Checksum::operator+=(const Checksum& following) {
  crc = JoinCrc32c(crc, following.crc, following.bytes);
  bytes += following.bytes;
  return *this;
}

Checksum ChecksumOfFile(const File& file, comm::Group& group) {
  constexpr int64_t kBytesPerTask = 16 << 20, kMostThreads = 8;
  const auto size = static_cast<int64_t>(file.size());
  const int64_t share = CeilDiv(size, group.size());
  const int64_t begin = std::min(share * group.rank(), size), end = std::min(begin + share, size);
  std::vector<Checksum> parts(CeilDiv(end - begin, kBytesPerTask));
  ThreadPool pool(static_cast<int>(std::clamp<int64_t>(
      std::ssize(parts), 1, std::min<int64_t>(AvailableCores(), kMostThreads))));
  pool.ParallelFor(std::ssize(parts), [&](int64_t part, int) {
    const int64_t first = begin + part * kBytesPerTask;
    parts[part] = ChecksumOfRange(file, first, std::min(first + kBytesPerTask, end));
  });
  Checksum mine, whole;
  for (const Checksum& part : parts) mine += part;
  for (const std::vector<double>& theirs : comm::GatherNumbers(
           group, {static_cast<double>(mine.bytes), static_cast<double>(mine.crc)})) {
    whole += {static_cast<uint64_t>(theirs[0]), static_cast<uint32_t>(theirs[1])};
  }
  return whole;
}

std::string FormatChecksums(const Checksums& checksums) {
  std::string text = fmt::format("{}\n", kChecksumsHeading);
  for (const auto& [name, sum] : checksums) {
    text += fmt::format("{:08x} {} {}\n", sum.crc, sum.bytes, name);
  }
  return text;
}

Checksums ParseChecksums(std::string_view text) {
  std::istringstream lines{std::string(text)};
  std::string name;
  std::getline(lines, name);
  Checksums checksums;
  for (Checksum sum; lines >> std::hex >> sum.crc >> std::dec >> sum.bytes >> name;) {
    checksums[name] = sum;
  }
  if (FormatChecksums(checksums) != text) throw InputError("it is not a list of checksums");
  return checksums;
}

}  // namespace pentad::checkpoint
