#pragma once

#include <filesystem>
#include <memory>

#include "data/records/record_file.h"

namespace pentad::data {

// Holds the file's index and the chunk last read.
std::unique_ptr<RecordFile> OpenArrayRecordFile(const std::filesystem::path& path);

}  // namespace pentad::data
