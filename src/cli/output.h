#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Results, which go to standard output.
namespace pentad::cli {

void PrintLine(std::string_view line);

// Throws if anything printed so far could not be written, as on a full disk.
void FlushOutput();

// A flat JSON object on one line.
class JsonLine {
 public:
  JsonLine& Text(std::string_view key, std::string_view text);
  JsonLine& Number(std::string_view key, double number);
  JsonLine& Integer(std::string_view key, int64_t number);
  JsonLine& Flag(std::string_view key, bool flag);
  void Print() const { PrintLine("{" + fields_ + "}"); }

 private:
  JsonLine& Add(std::string_view key, std::string_view value);

  std::string fields_;
};

}  // namespace pentad::cli
