#include "io/text_decoder.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "text/unicode.h"

namespace pentad::io {
namespace {

using namespace std::string_view_literals;

// UTF-32's come first, since one of them starts as UTF-16's does.
constexpr std::pair<std::string_view, const char*> kByteOrderMarks[] = {
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe"sv, "UTF-16LE"},
    {"\xfe\xff"sv, "UTF-16BE"},
    {"\xef\xbb\xbf"sv, "UTF-8"}};

constexpr std::string_view kXmlOpening = "<?xml";

std::string_view FromFirstVisibleByte(std::string_view bytes) {
  return bytes.substr(std::min(bytes.find_first_not_of(" \t\r\n"), bytes.size()));
}

// A pipe may deliver a mark or a declaration in parts. Other text is never kept waiting.
bool MayYetNameEncoding(std::string_view head) {
  constexpr size_t kLongestDeclaration = 1024;
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (head.size() < mark.size() && mark.starts_with(head)) return true;
  }
  head = FromFirstVisibleByte(head);
  return !head.empty() && kXmlOpening.starts_with(head.substr(0, kXmlOpening.size())) &&
         head.size() < kLongestDeclaration && head.find('>') == head.npos;
}

// Empty if there is no declaration, or it names none.
std::string EncodingDeclaredIn(std::string_view head) {
  head = FromFirstVisibleByte(head);
  if (!head.starts_with(kXmlOpening)) return "";
  head = head.substr(0, head.find('>'));
  const size_t quote = head.find_first_of("'\"", head.find("encoding"));
  if (quote == head.npos) return "";
  return std::string(head.substr(quote + 1, head.find(head[quote], quote + 1) - quote - 1));
}

}  // namespace

TextDecoder::TextDecoder(const std::string& encoding)
    : converter_(nullptr, [](void* converter) { iconv_close(static_cast<iconv_t>(converter)); }) {
  if (!encoding.empty() && !Use(encoding)) {
    throw InputError("--encoding is '{}', which iconv does not know. 'iconv -l' lists the names.",
                     encoding);
  }
}

bool TextDecoder::Use(const std::string& encoding) {
  encoding_ = encoding;
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  converter_.reset(reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter);
  return converter_ != nullptr;
}

bool TextDecoder::AppendBlock(std::string_view block, std::string& text) {
  pending_ += block;
  const bool at_end = block.empty();
  if (started_) return Convert(at_end, text);
  if (!at_end && MayYetNameEncoding(pending_)) return true;
  started_ = true;
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (!pending_.starts_with(mark)) continue;
    pending_.erase(0, mark.size());
    marked_ = true;
    return Use(encoding) && Convert(at_end, text);
  }
  const std::string declared = converter_ ? "" : EncodingDeclaredIn(pending_);
  if (declared.empty()) return Convert(at_end, text);
  // A declaration must itself be in the encoding that it names.
  return Use(declared) && Convert(at_end, text) &&
         FromFirstVisibleByte(text).starts_with(kXmlOpening);
}

bool TextDecoder::Convert(bool at_end, std::string& text) {
  if (!converter_) {
    text += std::exchange(pending_, {});
    return true;
  }
  char* in = pending_.data();
  size_t in_left = pending_.size();
  int fault = E2BIG;
  for (std::array<char, 1 << 14> buffer; fault == E2BIG;) {
    char* out = buffer.data();
    size_t out_left = buffer.size();
    // Given no input, it lets go of a letter that it was holding in case an accent followed.
    char** const input = at_end && pending_.empty() ? nullptr : &in;
    const size_t result =
        iconv(static_cast<iconv_t>(converter_.get()), input, &in_left, &out, &out_left);
    fault = result == static_cast<size_t>(-1) ? errno : 0;
    text.append(buffer.data(), out);
  }
  pending_.erase(0, pending_.size() - in_left);
  return fault == 0 || (fault == EINVAL && !at_end);
}

std::string TextDecoder::Complaint() const {
  if (marked_) {
    return fmt::format(
        "this line is not text in {}, which the file's byte-order mark declares. Mend the line, or "
        "remove the mark and give --encoding.",
        encoding_);
  }
  return fmt::format(
      "this line is not text in {:.40}. If the file has another encoding, name it, as in "
      "--encoding windows-1252; otherwise mend the line.",
      encoding_);
}

std::string Encoded(std::string_view text, const std::string& encoding,
                    const std::function<std::string(char32_t)>& instead) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(
      iconv_open(encoding.c_str(), "UTF-8"), iconv_close);
  std::string bytes;
  // Null ends any state of shifting.
  const auto convert = [&](std::string_view* rest) {
    std::array<char, 1 << 14> buffer;
    char *in = rest != nullptr ? const_cast<char*>(rest->data()) : nullptr, *out = buffer.data();
    size_t in_left = rest != nullptr ? rest->size() : 0, out_left = buffer.size();
    const bool is_stuck = iconv(converter.get(), rest != nullptr ? &in : nullptr, &in_left, &out,
                                &out_left) == static_cast<size_t>(-1) &&
                          errno != E2BIG;
    bytes.append(buffer.data(), out);
    if (rest != nullptr) *rest = {in, in_left};
    return !is_stuck;
  };
  while (!text.empty()) {
    if (convert(&text)) continue;
    const std::string other = instead(text::TakeCharacter(text));
    std::string_view rest = other;
    convert(&rest);
  }
  convert(nullptr);
  return bytes;
}

}  // namespace pentad::io
