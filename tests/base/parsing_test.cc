#include "base/parsing.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"

namespace pentad {
namespace {

TEST(Parsing, ANumberIsAllOfItsText) {
  for (const char* text : {"", "-", "1,5", "1.5x", "1 ", "1.2.3"}) {
    EXPECT_FALSE(ParseDecimal(text)) << text;
    EXPECT_FALSE(ParseWholeNumber(text)) << text;
  }
  EXPECT_FALSE(ParseDecimal({"1\0", 2}));
  EXPECT_FALSE(ParseWholeNumber<int32_t>("2147483648"));
  EXPECT_EQ(ParseWholeNumber("2147483648"), 2147483648);
}

TEST(Parsing, DecimalsComeBackAsTheyWerePrinted) {
  Random random(1, 0);
  for (int exponent = -300; exponent <= 300; ++exponent) {
    const double number = std::ldexp(static_cast<double>(random.Next()), exponent);
    EXPECT_EQ(ParseDecimal(fmt::format("{}", number)), number);
  }
}

}  // namespace
}  // namespace pentad
