#pragma once

#include <string>
#include <string_view>

#include "data/record.h"

namespace pentad::data {

// Throws InputError, with a clause that does not name the file, unless given a tf.Example.
Record ParseTfExample(std::string_view message);

std::string SerializeTfExample(const Record& record);

}  // namespace pentad::data
