#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/line_reader.h"

struct XML_ParserStruct;

namespace pentad::io {

// Streams XML through Expat. It reads no other file and expands no entity but XML's own five.
class XmlParser {
 public:
  class Attributes {
   public:
    explicit Attributes(const char** pairs) : pairs_(pairs) {}
    // The value of the first of these that is present, or "". Prefixes such as "xml:" are ignored.
    std::string Get(std::string_view name, std::string_view other_name = {}) const;

   private:
    const char** pairs_;
  };

  // `open` has the names of the open elements, without prefixes; the last is the one in hand.
  class Handler {
   public:
    virtual ~Handler() = default;
    virtual void Start(std::span<const std::string> open, const Attributes& attributes) = 0;
    virtual void End(std::span<const std::string> open) = 0;
    virtual void Text(std::string_view text) = 0;
  };

  XmlParser(LineReader& lines, Handler& handler);
  // For a text that is given whole.
  XmlParser(std::string name, Handler& handler);
  XmlParser(const XmlParser&) = delete;
  XmlParser& operator=(const XmlParser&) = delete;

  // Gives the handler the next stretch of the file. False if there was none.
  bool ParseMore();

  void ParseWhole(std::string_view text);
  // During that, where the tag in hand begins and ends.
  std::pair<size_t, size_t> bytes_of_event() const;

  int64_t line() const;
  [[noreturn]] void Refuse(const std::string& what) const;

 private:
  void SetCallbacks();
  void Parse(std::string_view stretch, bool is_last);
  // Exceptions cannot pass through Expat.
  template <typename Action>
  static void Call(void* parser, const Action& action);

  LineReader* lines_ = nullptr;
  std::string name_;
  Handler& handler_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_ParserStruct*)> expat_;
  std::vector<std::string> open_;
  int64_t blank_lines_above_ = 0;
  size_t bytes_since_event_ = 0, skipped_bytes_ = 0;
  bool started_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace pentad::io
