#pragma once

#include <string_view>

// Each gives one input to a parser. An InputError is a right answer; any other exception, a
// sanitizer's report, a hang or a huge allocation is a finding. Files go in the working directory.
namespace pentad::fuzz {

void Gin(std::string_view input);
// The first line is the file's extension.
void Table(std::string_view input);
// Likewise.
void Document(std::string_view input);
void Parquet(std::string_view input);
// A workbook's parts with "\n--\n" between them, since no mutation passes a zip archive's
// checksums.
void Xlsx(std::string_view input);
void TfRecord(std::string_view input);
void Safetensors(std::string_view input);
void Torch(std::string_view input);
// The first line names a file under tests/golden/t5x_checkpoint, which the rest stands in for.
void T5x(std::string_view input);
// Likewise for tests/golden/tokenizers. If the line is "bundle", the rest is one.
void Tokenizer(std::string_view input);

}  // namespace pentad::fuzz
