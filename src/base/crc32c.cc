#include "base/crc32c.h"

#if defined(__x86_64__)
#include <nmmintrin.h>
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#endif

#include <array>
#include <bit>
#include <cstring>

#include "base/little_endian.h"

namespace pentad {
namespace {

constexpr uint32_t kPolynomial = 0x82f63b78;

// Table k holds the effect of a byte followed by k zeros, so eight bytes are taken at once.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? kPolynomial : 0);
      table[byte] = crc;
    }
  }
  return tables;
}();

uint32_t AdvanceByTables(uint32_t crc, std::string_view bytes) {
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const uint64_t word = FromLittleEndian<uint64_t>(bytes) ^ crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][(word >> (8 * i)) & 0xff];
  }
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kCrcTables[0][(crc ^ static_cast<unsigned char>(byte)) & 0xff];
  }
  return crc;
}

// Takes the whole words of `bytes` if the processor has an instruction for that.
#if defined(__x86_64__)
__attribute__((target("sse4.2"))) uint32_t AdvanceByWords(uint64_t crc, std::string_view& bytes) {
  if (__builtin_cpu_supports("sse4.2") == 0) return crc;
  std::string_view rest = bytes;
  for (uint64_t word = 0; rest.size() >= sizeof word; rest.remove_prefix(sizeof word)) {
    std::memcpy(&word, rest.data(), sizeof word);
    crc = _mm_crc32_u64(crc, word);
  }
  bytes = rest;
  return crc;
}
#elif defined(__ARM_FEATURE_CRC32)
uint32_t AdvanceByWords(uint32_t crc, std::string_view& bytes) {
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    crc = __crc32cd(crc, FromLittleEndian<uint64_t>(bytes));
  }
  return crc;
}
#else
uint32_t AdvanceByWords(uint32_t crc, std::string_view&) { return crc; }
#endif

// The product of two polynomials, modulo the checksum's. The highest bit is the constant term.
uint32_t MultiplyPolynomials(uint32_t left, uint32_t right) {
  uint32_t product = 0;
  for (; left != 0; left <<= 1) {
    if ((left >> 31) != 0) product ^= right;
    right = (right >> 1) ^ ((right & 1) != 0 ? kPolynomial : 0);
  }
  return product;
}

}  // namespace

uint32_t Crc32c(std::string_view bytes) {
  const uint32_t crc = AdvanceByWords(~0U, bytes);
  return ~AdvanceByTables(crc, bytes);
}

uint32_t JoinCrc32c(uint32_t first, uint32_t second, uint64_t second_bytes) {
  // Each byte that follows multiplies the first by x to the 8th.
  for (uint32_t power = 1U << (31 - 8); second_bytes != 0; second_bytes >>= 1) {
    if ((second_bytes & 1) != 0) first = MultiplyPolynomials(first, power);
    power = MultiplyPolynomials(power, power);
  }
  return first ^ second;
}

uint32_t MaskedCrc32c(std::string_view bytes) { return std::rotr(Crc32c(bytes), 15) + 0xa282ead8U; }

}  // namespace pentad
