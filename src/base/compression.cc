#include "base/compression.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <new>

#define ZLIB_CONST
#include <brotli/decode.h>
#include <lz4.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include "base/error.h"

namespace pentad {
namespace {

constexpr size_t kCodecBufferSize = 1 << 16;
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr int kGzipOrZlibWindow = MAX_WBITS + 32;

void AppendWithin(size_t max_size, std::string_view piece, std::string& output) {
  if (piece.size() > max_size - output.size()) {
    throw InputError("the compressed data expands to more than the {} bytes expected", max_size);
  }
  output += piece;
}

// zlib counts in 32 bits, so long input is fed in pieces.
void RefillZlib(z_stream& stream, std::string_view& input, std::string& buffer) {
  if (stream.avail_in == 0) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(std::min<size_t>(input.size(), UINT_MAX));
    input.remove_prefix(stream.avail_in);
  }
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = static_cast<uInt>(buffer.size());
}

}  // namespace

std::string Inflate(std::string_view compressed, size_t max_size) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOrZlibWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> closer(&stream, inflateEnd);
  std::string output;
  std::string buffer(kCodecBufferSize, '\0');
  while (true) {
    RefillZlib(stream, compressed, buffer);
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError("the gzip or zlib data is damaged ({})",
                       stream.msg != nullptr ? stream.msg : "it is truncated");
    }
    AppendWithin(max_size, {buffer.data(), buffer.size() - stream.avail_out}, output);
    if (status != Z_STREAM_END) continue;
    if (stream.avail_in == 0 && compressed.empty()) return output;
    inflateReset(&stream);  // Streams may follow one another.
  }
}

std::string ZstdDecompress(std::string_view compressed, size_t max_size) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  std::string output;
  std::string buffer(kCodecBufferSize, '\0');
  ZSTD_inBuffer in{compressed.data(), compressed.size(), 0};
  while (true) {
    ZSTD_outBuffer out{buffer.data(), buffer.size(), 0};
    const size_t status = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(status) != 0) {
      throw InputError("the Zstandard data is damaged ({})", ZSTD_getErrorName(status));
    }
    AppendWithin(max_size, {buffer.data(), out.pos}, output);
    if (in.pos < in.size) continue;
    if (status == 0) return output;
    if (out.pos < out.size) throw InputError("the Zstandard data is damaged (it is truncated)");
  }
}

std::string BrotliDecompress(std::string_view compressed, size_t max_size) {
  const std::unique_ptr<BrotliDecoderState, decltype(&BrotliDecoderDestroyInstance)> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  if (!state) throw std::bad_alloc();
  BrotliDecoderSetParameter(state.get(), BROTLI_DECODER_PARAM_LARGE_WINDOW, 1);
  const auto* input = reinterpret_cast<const uint8_t*>(compressed.data());
  size_t input_size = compressed.size();
  std::string output;
  BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
  while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && output.size() <= max_size) {
    size_t size = 0;
    result =
        BrotliDecoderDecompressStream(state.get(), &input_size, &input, &size, nullptr, nullptr);
    const uint8_t* piece = BrotliDecoderTakeOutput(state.get(), &size);
    if (size > 0) output.append(reinterpret_cast<const char*>(piece), size);
  }
  if (result != BROTLI_DECODER_RESULT_SUCCESS) throw InputError("the Brotli data is damaged");
  return output;
}

std::string SnappyDecompress(std::string_view compressed) {
  // Valid data expands about twenty times at most, so the size that it claims is safe to reserve.
  std::string output;
  if (!snappy::IsValidCompressedBuffer(compressed.data(), compressed.size()) ||
      !snappy::Uncompress(compressed.data(), compressed.size(), &output)) {
    throw InputError("the Snappy data is damaged");
  }
  return output;
}

std::string Lz4Decompress(std::string_view compressed, size_t max_size) {
  constexpr size_t kMostLz4Expansion = 255;
  std::string output(std::min<size_t>({max_size, compressed.size() * kMostLz4Expansion, INT_MAX}),
                     '\0');
  const int size = compressed.size() > INT_MAX
                       ? -1
                       : LZ4_decompress_safe(compressed.data(), output.data(),
                                             static_cast<int>(compressed.size()),
                                             static_cast<int>(output.size()));
  if (size < 0) throw InputError("the LZ4 data is damaged");
  output.resize(size);
  return output;
}

std::string Deflate(std::string_view bytes, int level) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw Error("cannot start gzip compression at level {}", level);
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> closer(&stream, deflateEnd);
  std::string output;
  std::string buffer(kCodecBufferSize, '\0');
  for (int status = Z_OK; status != Z_STREAM_END;) {
    RefillZlib(stream, bytes, buffer);
    status = deflate(&stream, bytes.empty() ? Z_FINISH : Z_NO_FLUSH);
    output.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  return output;
}

}  // namespace pentad
