#include "documents/document_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/parsing.h"
#include "documents/formats/formats.h"
#include "io/byte_source.h"
#include "io/column_names.h"
#include "io/file_patterns.h"
#include "io/text_decoder.h"
#include "text/unicode.h"

namespace pentad::documents {
namespace {

std::string FormatNames() {
  std::vector<const char*> names;
  for (const DocumentFormat& format : DocumentFormats()) names.push_back(format.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

const DocumentFormat& ChosenFormat(const std::filesystem::path& path, const std::string& name) {
  if (!name.empty()) return FormatCalled(name);
  if (const DocumentFormat* const format = FormatOf(path)) return *format;
  if (io::FormatExtension(path).empty()) return DocumentFormats()[0];
  throw InputError(
      "{} has the name of no format that can be translated. Give --format, as one of {}. For a table, use 'pentad infer'.",
      path.string(), FormatNames());
}

// Empty for none, for a template's placeholder, and for what UTF-8 takes in.
std::string DeclaredEncoding(std::string_view bytes, std::string_view opening) {
  constexpr size_t kHeadBytes = 8192;
  const std::string head = AsciiLower(bytes.substr(0, kHeadBytes));
  for (size_t at = 0; !opening.empty() && (at = head.find(opening, at)) != std::string::npos;
       ++at) {
    const std::string_view line =
        std::string_view(head).substr(at, head.find_first_of(">\n", at) - at);
    const size_t key = line.find("charset=");
    if (key == std::string_view::npos) continue;
    const size_t start = std::min(line.find_first_not_of("\"' ", key + 8), line.size());
    const std::string name(line.substr(start, line.find_first_of("\"' ;/\\\r", start) - start));
    // A browser reads a page's Latin-1 as Windows has it.
    if (opening == "<meta" && name == "iso-8859-1") return "windows-1252";
    return io::IsOneOf(name, {"charset", "ascii", "us-ascii", "utf-8", "utf8", "utf-16"}) ? ""
                                                                                          : name;
  }
  return "";
}

}  // namespace

const std::vector<DocumentFormat>& DocumentFormats() {
  static const std::vector<DocumentFormat> formats = {
      {"text", "plain text", {".txt", ".text"}, ParsePlainText},
      {"markdown", "Markdown", {".md", ".markdown"}, ParseMarkdown, "", true},
      {"html", "HTML", {".html", ".htm", ".xhtml"}, ParseHtml, "<meta", true},
      {"xliff", "XLIFF", {".xlf", ".xliff", ".sdlxliff", ".mqxliff"}, ParseXliff, "", true},
      {"po", "a gettext catalogue", {".po", ".pot"}, ParseGettext, "\"content-type:"},
      {"json", "a file of messages", {".json", ".arb"}, ParseJsonMessages},
      {"srt", "a file of subtitles", {".srt"}, ParseSubtitles},
      {"vtt", "a file of subtitles", {".vtt"}, ParseSubtitles}};
  return formats;
}

const DocumentFormat& FormatCalled(const std::string& name) {
  for (const DocumentFormat& format : DocumentFormats()) {
    if (name == format.name) return format;
  }
  throw InputError("--format is '{}', but must be one of {}.", name, FormatNames());
}

const DocumentFormat* FormatOf(const std::filesystem::path& path) {
  for (const DocumentFormat& format : DocumentFormats()) {
    if (std::ranges::count(format.extensions, io::FormatExtension(path)) > 0) return &format;
  }
  return nullptr;
}

DocumentFile::DocumentFile(const std::filesystem::path& path, const DocumentOptions& options)
    : format_(&ChosenFormat(path, options.format)) {
  io::ByteSource file(path);
  std::string bytes;
  for (std::string block; !(block = file.Read()).empty();) {
    if ((bytes += block).size() > kMostBytes)
      throw InputError("{} is larger than the limit of 64 MiB for a document. Divide it.",
                       file.name());
  }
  const std::string declared =
      options.encoding.empty() ? DeclaredEncoding(bytes, format_->declares_encoding) : "";
  std::optional<io::TextDecoder> decoder;
  try {
    decoder.emplace(declared.empty() ? options.encoding : declared);
  } catch (const InputError&) {
    if (declared.empty()) throw;
    throw InputError(
        "{} declares the encoding '{:.40}', which iconv does not know. Give --encoding.",
        file.name(), declared);
  }
  Source source{"", file.name(), options.target_language};
  const bool is_decoded = (bytes.empty() || decoder->AppendBlock(bytes, source.text)) &&
                          decoder->AppendBlock({}, source.text);
  const std::vector<Line> lines = LinesOf(source.text);
  const auto bad = std::ranges::find_if(lines, [&](const Line& line) {
    const std::string_view text = line.range.In(source.text);
    return !text::IsValidUtf8(text) || text.find('\0') != std::string_view::npos;
  });
  if (!is_decoded || bad != lines.end()) {
    const int64_t line =
        bad != lines.end() ? bad - lines.begin() + 1 : std::ranges::count(source.text, '\n') + 1;
    throw InputError("{}:{}: {}", file.name(), line, decoder->Complaint());
  }
  encoding_ = decoder->encoding();
  if (!encoding_.empty()) source.encoding = encoding_;
  is_marked_ = decoder->is_marked();
  document_ = format_->parse(std::move(source));
}

std::string DocumentFile::With(const Replacements& replacements) const {
  return io::Encoded(
      (is_marked_ ? "\xef\xbb\xbf" : "") + document_->With(replacements), encoding_,
      [&](char32_t character) {
        if (format_->has_character_references)
          return fmt::format("&#{};", static_cast<uint32_t>(character));
        throw InputError(
            "the translation of {} has '{}', which its encoding {} lacks. Convert the file to UTF-8 first, as with iconv or msgconv.",
            document_->name(), text::EncodeUtf8({&character, 1}), encoding_);
      });
}

}  // namespace pentad::documents
