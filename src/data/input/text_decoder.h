#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pentad::data {

// Works out how a file is encoded and brings it to UTF-8. UTF-16 shows in the first bytes and must
// be decoded before lines can be found. Windows-1252 shows only in lines that are not valid UTF-8.
class TextDecoder {
 public:
  // `name` is for messages, and must outlive this decoder. A quiet one logs nothing.
  TextDecoder(const std::string& name, bool quiet) : name_(name), quiet_(quiet) {}

  // Takes the file's next bytes, or none at its end. Appends them to `text` without the byte-order
  // mark, decoded if they are UTF-16.
  void AppendBlock(std::string_view block, std::string& text);

  // Makes one line of that text valid UTF-8, or throws LineError.
  void FinishLine(std::string& line, int64_t line_number);

 private:
  enum class Units { kUnknown, kBytes, kUtf16Little, kUtf16Big };

  void DetectUnits();
  void CountReturns(std::string_view line, int64_t line_number);
  void AppendUtf16(std::string& text);

  const std::string& name_;
  bool quiet_;
  Units units_ = Units::kUnknown;
  // Bytes that make no whole character or mark yet.
  std::string pending_;
  bool saw_utf8_ = false;
  bool saw_windows_1252_ = false;
  // Those inside lines.
  int64_t returns_ = 0;
  bool warned_of_returns_ = false;
};

}  // namespace pentad::data
