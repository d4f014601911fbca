#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pentad::data {

class ByteSource;
class TextDecoder;

// Streams the lines of a text file as UTF-8, however it was compressed, encoded and ended. The path
// "-" is standard input, and "archive.zip/member" is a file inside an archive.
class LineReader {
 public:
  // Throws if the file cannot be opened, but does not wait for input.
  explicit LineReader(const std::filesystem::path& path);
  ~LineReader();

  // Stores the next line, without its ending, as soon as it has arrived. False at the end.
  bool Next(std::string& line);

  // The line that Next() will return; null at the end.
  const std::string* Peek();

  // True if Next() would return without waiting, with a line or with the end of the input.
  bool Ready();

  // The number of the last line returned, counting from 1.
  int64_t line_number() const { return line_number_ - (peeked_ ? 1 : 0); }
  // What messages call this input.
  const std::string& name() const;

 private:
  bool FindLineEnd();
  void ReadMore();

  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<TextDecoder> decoder_;
  std::string buffer_;
  size_t line_start_ = 0;
  // No line ends between line_start_ and here.
  size_t line_end_ = 0;
  // Zero until the file has shown which one it uses.
  char terminator_ = 0;
  bool exhausted_ = false;
  int64_t line_number_ = 0;
  std::optional<std::string> peeked_;
};

// Every line, blank ones too, neither trimmed nor normalised.
std::vector<std::string> ReadLines(const std::filesystem::path& path);

// Calls `visit` with line 1 of every reader, then line 2, and so on. Throws if the files differ in
// length by more than blank lines at the end, which are dropped.
void ForEachAlignedLine(std::span<LineReader* const> readers,
                        const std::function<void(std::span<const std::string>)>& visit);

}  // namespace pentad::data
