#include "data/number_words.h"

#include <fmt/format.h>

namespace pentad::data {

std::string SpanishNumber(int number, Gender gender) {
  static constexpr const char* kBelowThirty[] = {"",
                                                 "un",
                                                 "dos",
                                                 "tres",
                                                 "cuatro",
                                                 "cinco",
                                                 "seis",
                                                 "siete",
                                                 "ocho",
                                                 "nueve",
                                                 "diez",
                                                 "once",
                                                 "doce",
                                                 "trece",
                                                 "catorce",
                                                 "quince",
                                                 "dieciséis",
                                                 "diecisiete",
                                                 "dieciocho",
                                                 "diecinueve",
                                                 "veinte",
                                                 "veintiún",
                                                 "veintidós",
                                                 "veintitrés",
                                                 "veinticuatro",
                                                 "veinticinco",
                                                 "veintiséis",
                                                 "veintisiete",
                                                 "veintiocho",
                                                 "veintinueve"};
  static constexpr const char* kTensFromThirty[] = {"treinta", "cuarenta", "cincuenta", "sesenta",
                                                    "setenta", "ochenta",  "noventa"};
  static constexpr const char* kHundredStemsFromTwo[] = {"doscient",  "trescient", "cuatrocient",
                                                         "quinient",  "seiscient", "setecient",
                                                         "ochocient", "novecient"};
  const bool feminine = gender == Gender::kFeminine;
  if (number == 100) return "cien";
  if (number > 100) {
    const std::string hundreds =
        number < 200
            ? "ciento"
            : fmt::format("{}{}", kHundredStemsFromTwo[number / 100 - 2], feminine ? "as" : "os");
    return number % 100 == 0 ? hundreds : hundreds + " " + SpanishNumber(number % 100, gender);
  }
  if (number >= 30) {
    const std::string tens = kTensFromThirty[number / 10 - 3];
    return number % 10 == 0 ? tens : tens + " y " + SpanishNumber(number % 10, gender);
  }
  if (feminine && number == 1) return "una";
  if (feminine && number == 21) return "veintiuna";
  return kBelowThirty[number];
}

std::string EnglishNumber(int number) {
  static constexpr const char* kBelowTwenty[] = {
      "",         "one",     "two",     "three",     "four",     "five",    "six",
      "seven",    "eight",   "nine",    "ten",       "eleven",   "twelve",  "thirteen",
      "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
  static constexpr const char* kTensFromTwenty[] = {"twenty", "thirty",  "forty",  "fifty",
                                                    "sixty",  "seventy", "eighty", "ninety"};
  if (number >= 100) {
    const std::string hundreds = EnglishNumber(number / 100) + " hundred";
    return number % 100 == 0 ? hundreds : hundreds + " and " + EnglishNumber(number % 100);
  }
  if (number < 20) return kBelowTwenty[number];
  const std::string tens = kTensFromTwenty[number / 10 - 2];
  return number % 10 == 0 ? tens : tens + "-" + kBelowTwenty[number % 10];
}

}  // namespace pentad::data
