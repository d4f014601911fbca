#include "data/line_reader.h"

#include <algorithm>

#include "data/byte_source.h"
#include "data/text_decoder.h"

namespace pentad::data {
namespace {

// A carriage return ends lines only in a file with no line feed at all, or none in this many bytes.
constexpr size_t kLineFeedSearchBytes = 1 << 20;

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : source_(std::make_unique<ByteSource>(path)),
      decoder_(std::make_unique<TextDecoder>(source_->name())) {}

LineReader::~LineReader() = default;

const std::string& LineReader::name() const { return source_->name(); }

bool LineReader::Next(std::string& line) {
  while (!FindLineEnd() && !exhausted_) ReadMore();
  if (line_start_ == buffer_.size()) return false;
  line.assign(buffer_, line_start_, line_end_ - line_start_);
  line_start_ = line_end_ = std::min(line_end_ + 1, buffer_.size());
  // CRLF written through a text-mode stream on Windows has two returns.
  while (line.ends_with('\r')) line.pop_back();
  decoder_->FinishLine(line, ++line_number_);
  return true;
}

bool LineReader::Ready() {
  while (!FindLineEnd() && !exhausted_) {
    if (!source_->Ready()) return false;
    ReadMore();
  }
  return true;
}

bool LineReader::FindLineEnd() {
  if (terminator_ == 0) {
    if (buffer_.find('\n', line_end_) != std::string::npos) {
      terminator_ = '\n';
    } else if (exhausted_ || buffer_.size() >= kLineFeedSearchBytes) {
      terminator_ = buffer_.find('\r') < buffer_.size() - 1 ? '\r' : '\n';
      line_end_ = 0;
    } else {
      line_end_ = buffer_.size();
      return false;
    }
  }
  line_end_ = std::min(buffer_.find(terminator_, line_end_), buffer_.size());
  return line_end_ < buffer_.size();
}

void LineReader::ReadMore() {
  buffer_.erase(0, line_start_);
  line_end_ -= line_start_;
  line_start_ = 0;
  const std::string block = source_->Read();
  exhausted_ = block.empty();
  decoder_->AppendBlock(block, buffer_);
}

std::vector<std::string> ReadLines(const std::filesystem::path& path) {
  LineReader reader(path);
  std::vector<std::string> lines;
  for (std::string line; reader.Next(line);) lines.push_back(line);
  return lines;
}

}  // namespace pentad::data
