#pragma once

#include <string>

namespace pentad::data {

enum class Gender { kMasculine, kFeminine };

// A number from 1 to 999 as it stands before a noun: "veintiún", "doscientas una".
std::string SpanishNumber(int number, Gender gender);

// A number from 1 to 999: "twenty-one", "two hundred and one".
std::string EnglishNumber(int number);

}  // namespace pentad::data
