#pragma once

#include "documents/document.h"

// Each is in the file of its name, and throws InputError for a file that is not of its format.
namespace pentad::documents {

std::unique_ptr<Document> ParsePlainText(Source source);
std::unique_ptr<Document> ParseMarkdown(Source source);
std::unique_ptr<Document> ParseHtml(Source source);
std::unique_ptr<Document> ParseXliff(Source source);
std::unique_ptr<Document> ParseGettext(Source source);
std::unique_ptr<Document> ParseJsonMessages(Source source);
// SRT and WebVTT. An entry's key is its start and its end in milliseconds, with a space between.
std::unique_ptr<Document> ParseSubtitles(Source source);

}  // namespace pentad::documents
