#include "data/line_reader.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "data/byte_source.h"
#include "data/text_decoder.h"
#include "text/unicode.h"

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
  if (peeked_) {
    line = *std::exchange(peeked_, std::nullopt);
    return true;
  }
  while (!FindLineEnd() && !exhausted_) ReadMore();
  if (line_start_ == buffer_.size()) return false;
  line.assign(buffer_, line_start_, line_end_ - line_start_);
  line_start_ = line_end_ = std::min(line_end_ + 1, buffer_.size());
  // CRLF written through a text-mode stream on Windows has two returns.
  while (line.ends_with('\r')) line.pop_back();
  decoder_->FinishLine(line, ++line_number_);
  return true;
}

const std::string* LineReader::Peek() {
  if (std::string line; Next(line)) peeked_ = std::move(line);
  return peeked_ ? &*peeked_ : nullptr;
}

bool LineReader::Ready() {
  while (!peeked_ && !FindLineEnd() && !exhausted_) {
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

void ForEachAlignedLine(std::span<LineReader* const> readers,
                        const std::function<void(std::span<const std::string>)>& visit) {
  std::vector<std::string> lines(readers.size());
  while (std::all_of(readers.begin(), readers.end(), std::mem_fn(&LineReader::Peek))) {
    for (size_t i = 0; i < readers.size(); ++i) readers[i]->Next(lines[i]);
    visit(lines);
  }
  bool surplus_text = false;
  for (LineReader* reader : readers) {
    for (std::string line; reader->Next(line);) surplus_text |= !text::IsBlank(line);
  }
  for (const LineReader* other : readers) {
    if (!surplus_text || other->line_number() == readers[0]->line_number()) continue;
    throw InputError(
        "{} has {} lines but {} has {}. Aligned files need the same number, with each line of the "
        "second matching that line of the first.",
        readers[0]->name(), readers[0]->line_number(), other->name(), other->line_number());
  }
}

}  // namespace pentad::data
