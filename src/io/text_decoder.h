#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace pentad::io {

// Brings a file's bytes to UTF-8 through iconv. Their encoding is that of the byte-order mark, or
// else the user's, or else that of an XML declaration. With none of those they pass as they are.
class TextDecoder {
 public:
  // `encoding` is the value of --encoding, or empty. Throws if iconv does not know it.
  explicit TextDecoder(const std::string& encoding);

  // Takes the file's next bytes, or none at its end, and appends their text without the mark. False
  // if it has stopped at bytes that are no character in this encoding.
  [[nodiscard]] bool AppendBlock(std::string_view block, std::string& text);

  // Known once the first bytes have been taken.
  const std::string& encoding() const { return encoding_; }
  bool is_marked() const { return marked_; }

  // Why a line is refused whose bytes do not fit the encoding, and what to do.
  std::string Complaint() const;

 private:
  bool Use(const std::string& encoding);
  bool Convert(bool at_end, std::string& text);

  std::string encoding_ = "UTF-8";
  bool marked_ = false;
  std::unique_ptr<void, void (*)(void*)> converter_;
  bool started_ = false;
  // Bytes that make no whole character, mark or declaration yet.
  std::string pending_;
};

// The other way. `instead` gives what to write for a character that the encoding lacks, or throws.
std::string Encoded(std::string_view text, const std::string& encoding,
                    const std::function<std::string(char32_t)>& instead);

}  // namespace pentad::io
