#pragma once

#include <filesystem>

#include "documents/document.h"

namespace pentad::documents {

struct DocumentFormat {
  const char *name, *title;
  std::vector<std::string_view> extensions;
  std::unique_ptr<Document> (*parse)(Source);
  // What comes before the name of an encoding that the file declares.
  std::string_view declares_encoding = {};
  bool has_character_references = false;
};

const std::vector<DocumentFormat>& DocumentFormats();
// Throws InputError if there is none.
const DocumentFormat& FormatCalled(const std::string& name);
// By the extension; null if no format has it.
const DocumentFormat* FormatOf(const std::filesystem::path& path);

struct DocumentOptions {
  std::string format = {}, encoding = {}, target_language = {};
};

// A document, and the way back to the bytes of its file.
class DocumentFile {
 public:
  static constexpr size_t kMostBytes = 64 << 20;

  // The path may be "-", or that of a compressed file.
  DocumentFile(const std::filesystem::path& path, const DocumentOptions& options);

  const Document& document() const { return *document_; }
  // In the encoding that it came in.
  std::string With(const Replacements& replacements) const;

 private:
  const DocumentFormat* format_;
  std::unique_ptr<Document> document_;
  std::string encoding_;
  bool is_marked_ = false;
};

}  // namespace pentad::documents
