#pragma once

#include <optional>

#include "documents/document.h"
#include "io/file_patterns.h"
#include "io/read_options.h"
#include "io/reading_report.h"

namespace pentad::datasets {

struct DocumentPair {
  std::string source, target, file;
  int64_t line;
};

// Whether a JSON file has an application's messages, and not records.
bool HoldsMessages(const std::filesystem::path& path, const std::string& encoding);

// The pairs of gettext catalogues, or of documents and their translations, which are joined by key,
// by cue or in order. Empty if the files are of other kinds.
std::optional<std::vector<DocumentPair>> ReadDocumentPairs(const io::Paths& inputs,
                                                           const io::ReadOptions& options,
                                                           std::span<const io::Column> columns,
                                                           io::ReadingReport& report);

}  // namespace pentad::datasets
