// ArrayRecord: a Riegeli file of chunks, with an index of them at its end.
#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "base/compression.h"
#include "base/error.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "base/protobuf.h"
#include "datasets/example_files.h"

namespace pentad::datasets {
namespace {

using HashLanes = std::array<uint64_t, 4>;
constexpr size_t kPacketBytes = sizeof(HashLanes);

// Moves the well-mixed middle bytes of each product to where the next multiplication needs them.
void AddZipped(const HashLanes& from, HashLanes& to) {
  constexpr size_t kOrder[16] = {3, 12, 2, 5, 14, 1, 15, 0, 11, 4, 10, 13, 9, 6, 8, 7};
  const auto bytes = std::bit_cast<std::array<char, kPacketBytes>>(from);
  std::array<char, kPacketBytes> zipped;
  for (size_t i = 0; i < kPacketBytes; ++i) zipped[i] = bytes[i / 16 * 16 + kOrder[i % 16]];
  const auto lanes = std::bit_cast<HashLanes>(zipped);
  for (size_t i = 0; i < to.size(); ++i) to[i] += lanes[i];
}

class HighwayHasher {
 public:
  explicit HighwayHasher(const HashLanes& key) {
    for (size_t i = 0; i < key.size(); ++i) {
      v0_[i] = mul0_[i] ^ key[i];
      v1_[i] = mul1_[i] ^ std::rotl(key[i], 32);
    }
  }

  void Absorb(const HashLanes& packet) {
    for (size_t i = 0; i < packet.size(); ++i) {
      v1_[i] += mul0_[i] + packet[i];
      mul0_[i] ^= (v1_[i] & UINT32_MAX) * (v0_[i] >> 32);
      v0_[i] += mul1_[i];
      mul1_[i] ^= (v0_[i] & UINT32_MAX) * (v1_[i] >> 32);
    }
    AddZipped(v1_, v0_);
    AddZipped(v0_, v1_);
  }

  // Takes 1 to 31 bytes.
  void AbsorbTail(std::string_view tail) {
    const size_t size = tail.size();
    for (uint64_t& lane : v0_) lane += uint64_t{size} << 32 | size;
    auto halves = std::bit_cast<std::array<uint32_t, 8>>(v1_);
    for (uint32_t& half : halves) half = std::rotl(half, static_cast<int>(size));
    v1_ = std::bit_cast<HashLanes>(halves);

    std::array<char, kPacketBytes> packet{};
    const std::string_view odd = tail.substr(size / 4 * 4);
    tail.copy(packet.data(), size - odd.size());
    if (size >= 16) {
      tail.copy(&packet[kPacketBytes - 4], 4, size - 4);
    } else if (!odd.empty()) {
      packet[16] = odd.front();
      packet[17] = odd[odd.size() / 2];
      packet[18] = odd.back();
    }
    Absorb(std::bit_cast<HashLanes>(packet));
  }

  uint64_t Finish() {
    for (int round = 0; round < 4; ++round) {
      HashLanes swapped;
      for (size_t i = 0; i < swapped.size(); ++i) swapped[i] = std::rotl(v0_[i ^ 2], 32);
      Absorb(swapped);
    }
    return v0_[0] + v1_[0] + mul0_[0] + mul1_[0];
  }

 private:
  HashLanes mul0_ = {0xdbe6d5d5fe4cce2f, 0xa4093822299f31d0, 0x13198a2e03707344,
                     0x243f6a8885a308d3};
  HashLanes mul1_ = {0x3bd39e10cb0ef593, 0xc0acf169b5f18a8c, 0xbe5466cf34e90c6c,
                     0x452821e638d01377};
  HashLanes v0_;
  HashLanes v1_;
};

// The checksum of Riegeli files: 64-bit HighwayHash (Alakuijala, Cox and Wassenberg 2016) under
// the key that the format fixes. Homebrew has no library for it.
uint64_t RiegeliHash(std::string_view bytes) {
  HighwayHasher hasher(FromLittleEndian<HashLanes>("Riegeli/records\nRiegeli/records\n"));
  for (; bytes.size() >= kPacketBytes; bytes.remove_prefix(kPacketBytes)) {
    hasher.Absorb(FromLittleEndian<HashLanes>(bytes));
  }
  if (!bytes.empty()) hasher.AbsorbTail(bytes);
  return hasher.Finish();
}

constexpr uint64_t kRiegeliBlockBytes = 1 << 16;
constexpr uint64_t kBlockHeaderBytes = 24;
// No tf.Example is larger, and a writer puts far less in a chunk.
constexpr uint64_t kLargestChunkBytes = uint64_t{1} << 31;

struct ChunkHeader {
  uint64_t header_hash;
  uint64_t data_size;
  uint64_t data_hash;
  uint64_t type_and_count;  // One byte and seven.
  uint64_t decoded_size;
};

// Reads on from `offset` and advances it, stepping over the header that starts every block.
std::string ReadAcrossBlocks(const File& file, uint64_t& offset, uint64_t size) {
  const uint64_t file_size = file.size();
  if (offset > file_size || size > file_size - offset) {
    throw InputError("a chunk runs past the end of the file");
  }
  std::string bytes(size, '\0');
  for (uint64_t done = 0; done < size;) {
    if (offset % kRiegeliBlockBytes == 0) offset += kBlockHeaderBytes;
    const uint64_t count = std::min(size - done, kRiegeliBlockBytes - offset % kRiegeliBlockBytes);
    file.ReadAt(offset, &bytes[done], count);
    offset += count;
    done += count;
  }
  return bytes;
}

std::string DecompressChunkPart(char codec, std::string_view bytes) {
  if (codec == 0) return std::string(bytes);
  const uint64_t size = protobuf::TakeVarint(bytes);
  if (size > kLargestChunkBytes) throw InputError("a chunk claims to hold {} bytes", size);
  if (codec == 'z') return ZstdDecompress(bytes, size);
  if (codec == 'b') return BrotliDecompress(bytes, size);
  if (codec == 's') return SnappyDecompress(bytes);
  throw InputError("a chunk has the unknown compression {}", static_cast<int>(codec));
}

// The records of one chunk of a Riegeli file, checked and decompressed.
class RiegeliChunk {
 public:
  // Throws InputError with a clause that does not name the file.
  RiegeliChunk(const File& file, uint64_t offset);

  size_t size() const { return starts_.size() - 1; }
  std::string_view At(size_t index) const;

 private:
  std::string values_;
  // Where each record starts in `values_`, and then its end.
  std::vector<size_t> starts_ = {0};
};

RiegeliChunk::RiegeliChunk(const File& file, uint64_t offset) {
  const uint64_t start = offset;
  const std::string header_bytes = ReadAcrossBlocks(file, offset, sizeof(ChunkHeader));
  const auto header = FromLittleEndian<ChunkHeader>(header_bytes);
  if (RiegeliHash(std::string_view(header_bytes).substr(sizeof header.header_hash)) !=
      header.header_hash) {
    throw InputError("the chunk header at byte {} fails its checksum", start);
  }
  const std::string data = ReadAcrossBlocks(file, offset, header.data_size);
  if (RiegeliHash(data) != header.data_hash) {
    throw InputError("the chunk at byte {} fails its checksum", start);
  }
  const auto type = static_cast<char>(header.type_and_count);
  if (type == 't') throw InputError("it was written with 'transpose', which Pentad does not read");
  if (type != 'r' || data.empty()) throw InputError("the chunk at byte {} has no records", start);

  std::string_view rest = std::string_view(data).substr(1);
  const uint64_t sizes_bytes = protobuf::TakeVarint(rest);
  if (sizes_bytes > rest.size()) throw InputError("the chunk at byte {} is truncated", start);
  const std::string sizes = DecompressChunkPart(data[0], rest.substr(0, sizes_bytes));
  values_ = DecompressChunkPart(data[0], rest.substr(sizes_bytes));
  bool fits = true;
  for (rest = sizes; fits && !rest.empty();) {
    const uint64_t record_bytes = protobuf::TakeVarint(rest);
    fits = record_bytes <= values_.size() - starts_.back();
    starts_.push_back(starts_.back() + record_bytes);
  }
  if (!fits || size() != header.type_and_count >> 8 || starts_.back() != header.decoded_size) {
    throw InputError("the chunk at byte {} does not hold what its header says", start);
  }
}

std::string_view RiegeliChunk::At(size_t index) const {
  const size_t end = starts_.at(index + 1);
  return std::string_view(values_).substr(starts_[index], end - starts_[index]);
}

// Field numbers of RiegeliPostscript and ArrayRecordFooter.
constexpr int kFooterOffset = 1, kPostscriptMagic = 2;
constexpr int kChunkOffset = 1, kChunkRecords = 3;

uint64_t VarintNumbered(std::string_view message, int number) {
  for (protobuf::Reader reader(message); const auto field = reader.Next();) {
    if (field->number == number) return field->AsVarint();
  }
  return 0;
}

class ArrayRecordFile final : public RecordFile {
 public:
  explicit ArrayRecordFile(const std::filesystem::path& path) : file_(File::Open(path)) {
    try {
      ReadFooter();
    } catch (const InputError& error) {
      ThrowUnreadable(error);
    }
  }

  int64_t size() const override { return first_records_.back(); }

  std::string Read(int64_t index) override {
    const size_t chunk = std::upper_bound(first_records_.begin(), first_records_.end(), index) -
                         first_records_.begin() - 1;
    try {
      if (!chunk_ || chunk != chunk_number_) Load(chunk);
    } catch (const InputError& error) {
      ThrowUnreadable(error);
    }
    return std::string(chunk_->At(index - first_records_[chunk]));
  }

 private:
  // The last block says where the footer is, and the footer where every chunk is.
  void ReadFooter() {
    constexpr uint64_t kMagic = 0x71930e704fdae05e;
    const uint64_t file_size = file_.size();
    if (file_size == 0 || file_size % kRiegeliBlockBytes != 0) {
      throw InputError("its size, {} bytes, is no multiple of 64 KiB", file_size);
    }
    const RiegeliChunk postscript(file_, file_size - kRiegeliBlockBytes);
    if (postscript.size() == 0 || VarintNumbered(postscript.At(0), kPostscriptMagic) != kMagic) {
      throw InputError("it does not end with an index");
    }
    const RiegeliChunk footer(file_, VarintNumbered(postscript.At(0), kFooterOffset));
    // The first entry holds only totals.
    for (size_t i = 1; i < footer.size(); ++i) {
      const uint64_t count = VarintNumbered(footer.At(i), kChunkRecords);
      // Chunks are padded to at least a byte for each record.
      if (count > file_size - size()) throw InputError("its index lists too many records");
      chunk_offsets_.push_back(VarintNumbered(footer.At(i), kChunkOffset));
      first_records_.push_back(size() + static_cast<int64_t>(count));
    }
  }

  void Load(size_t number) {
    RiegeliChunk chunk(file_, chunk_offsets_.at(number));
    if (std::ssize(chunk) != first_records_[number + 1] - first_records_[number]) {
      throw InputError("chunk {} does not hold as many records as the index says", number);
    }
    chunk_ = std::move(chunk);
    chunk_number_ = number;
  }

  [[noreturn]] void ThrowUnreadable(const InputError& cause) const {
    throw InputError("cannot read {} as ArrayRecord: {}. Copy or write it again.",
                     file_.path().string(), cause.what());
  }

  File file_;
  std::vector<uint64_t> chunk_offsets_;
  // The number of each chunk's first record, and then the total.
  std::vector<int64_t> first_records_ = {0};
  std::optional<RiegeliChunk> chunk_;
  size_t chunk_number_ = 0;
};

}  // namespace

std::unique_ptr<RecordFile> OpenArrayRecordFile(const std::filesystem::path& path) {
  return std::make_unique<ArrayRecordFile>(path);
}

}  // namespace pentad::datasets
