#include "kernels/matmul.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "base/random.h"
#include "kernels/bf16_matmul.h"
#include "kernels/elementwise.h"
#include "kernels/large_matmul.h"
#include "kernels/machine.h"
#include "kernels/narrow_weights.h"

namespace pentad::kernels {
namespace {

std::vector<float> RandomFloats(Random& random, int64_t size) {
  std::vector<float> floats(size);
  for (float& element : floats) element = static_cast<float>(2 * random.Uniform() - 1);
  return floats;
}

MatrixView ViewOf(const std::vector<float>& data, int64_t rows, int64_t columns, bool transposed) {
  return transposed ? MatrixView{data.data(), 1, rows} : MatrixView{data.data(), columns, 1};
}

// It keeps 8 significant bits.
double NearestBf16(float x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

void CheckRandomProduct(uint64_t seed) {
  constexpr int64_t kDeepestSlice = 1024;
  Random random(seed);
  const int64_t m = 1 + random.Below(20) + (seed % 50 == 7 ? kBandRows : 0),
                k = 1 + random.Below(seed % 4 == 0 ? 600 : 40) +
                    (seed % 30 == 11 ? kDeepestSlice : 0);
  const int64_t n = seed % 5 == 0 ? 16 * (1 + random.Below(9))
                                  : 1 + random.Below(150) + (seed % 50 == 9 ? kBandColumns : 0);
  const int64_t stride = n + 3;  // The gap shows a write past a row's end.
  const std::vector<float> a = RandomFloats(random, m * k), b = RandomFloats(random, k * n);
  const std::vector<float> before = RandomFloats(random, m * stride);
  const MatrixView left = ViewOf(a, m, k, random.Below(2) == 0);
  const MatrixView right = ViewOf(b, k, n, seed % 2 == 0);
  const bool accumulate = random.Below(2) == 0;
  const auto run = [&](const auto& multiply) {
    std::vector<float> c = before;
    multiply(Product{m, k, n, left, c.data(), stride, accumulate ? c.data() : nullptr, stride});
    return c;
  };

  const std::vector<float> result = run([&](const Product& p) { Multiply(p, right); });
  for (int64_t i = 0; i < m * stride; ++i) {
    const int64_t row = i / stride, column = i % stride;
    double sum = accumulate || column >= n ? before[i] : 0;
    for (int64_t d = 0; column < n && d < k; ++d)
      sum += *left.From(row, d).data * *right.From(d, column).data;
    ASSERT_NEAR(result[i], sum, 1e-4) << "seed " << seed << " with " << InstructionSetName();
  }

  const std::vector<float> by_library = run([&](const Product& p) { MultiplyLarge(p, right); });
  for (int64_t i = 0; i < m * stride; ++i)
    ASSERT_NEAR(by_library[i], result[i], 1e-4) << "seed " << seed;

  std::vector<float> bf16_scratch(kBf16ScratchSize, NAN);
  const auto multiply_in_bf16 = [&](const Product& p) {
    MultiplyInBf16(p, right, bf16_scratch.data());
  };
  const std::vector<float> in_bf16 = run(multiply_in_bf16);
  std::vector<float> as_with_amx = in_bf16;
  if (PrefersOneDnn()) WithOneDnnInBf16([&] { as_with_amx = run(multiply_in_bf16); });
  for (int64_t i = 0; i < m * stride; ++i) {
    const int64_t row = i / stride, column = i % stride;
    double sum = accumulate || column >= n ? before[i] : 0;
    for (int64_t d = 0; column < n && d < k; ++d)
      sum += NearestBf16(*left.From(row, d).data) * NearestBf16(*right.From(d, column).data);
    ASSERT_NEAR(as_with_amx[i], sum, 1e-4) << "seed " << seed;
    ASSERT_NEAR(in_bf16[i], sum, 1e-4) << "seed " << seed << " with " << InstructionSetName();
  }

  // Each of our own routes, and every split into rows, gives the same bits.
  std::vector<float> packed(PackedSize(k, n));
  Pack(right, k, n, packed.data());
  ASSERT_EQ(result, run([&](const Product& p) { MultiplyPacked(p, packed.data()); }));
  ASSERT_EQ(result, run([&](Product p) {
              for (p.rows = 1; p.left.data != left.From(m, 0).data;) {
                MultiplyPacked(p, packed.data());
                p.left = p.left.From(1, 0);
                p.result += stride;
                if (accumulate) p.addend = p.result;
              }
            }));
  std::vector<float> scratch(kBlockedScratchSize);
  ASSERT_EQ(result, run([&](const Product& p) { MultiplyBlocked(p, right, scratch.data()); }));
  if (seed % 2 != 0) {
    ASSERT_EQ(result, run([&](const Product& p) { MultiplyInPlace(p, b.data(), n); }));
  }
}

TEST(Matmul, RandomShapesOnEveryInstructionSet) {
  ForEachInstructionSet([] {
    for (uint64_t seed = 0; seed < 120; ++seed) CheckRandomProduct(seed);
  });
}

TEST(Matmul, WeightsThatFitIn16BitsGiveTheSameBitsFromHalfTheMemory) {
  ForEachInstructionSet([] {
    for (uint64_t seed = 0; seed < 40; ++seed) {
      Random random(seed);
      const int64_t m = 1 + seed % 4 * random.Below(6), k = 1 + random.Below(seed == 6 ? 2500 : 90),
                    n = 9 + random.Below(600);
      const Operands form = seed % 3 == 0 ? Operands::kBf16Weights : Operands::kF16Weights;
      const std::vector<float> a = RandomFloats(random, m * k);
      std::vector<float> b = RandomFloats(random, k * n);
      ASSERT_EQ(NarrowestForm(b.data(), k * n), Operands::kFloats);
      // Of f16's, half are subnormal.
      for (float& weight : b) {
        weight = form == Operands::kBf16Weights
                     ? static_cast<float>(NearestBf16(weight))
                     : std::ldexp(static_cast<float>(random.Below(2047)) - 1023,
                                  random.Below(2) == 0 ? -24 : -9);
      }
      ASSERT_EQ(NarrowestForm(b.data(), k * n), form);
      std::vector<float> packed(PackedSize(k, n)), narrow(packed.size() / 2), expected(m * n),
          result(m * n), column(k);
      Pack({b.data(), n, 1}, k, n, packed.data());
      Narrow(packed.data(), std::ssize(packed), form, narrow.data());
      MultiplyPacked({m, k, n, {a.data(), k, 1}, expected.data(), n}, packed.data());
      MultiplyPacked({m, k, n, {a.data(), k, 1}, result.data(), n, nullptr, 0, {}, form},
                     narrow.data());
      ASSERT_EQ(result, expected) << "seed " << seed << " with " << InstructionSetName();
      const auto chosen = static_cast<int64_t>(random.Below(n));
      UnpackColumn(narrow.data(), form, k, chosen, column.data());
      for (int64_t step = 0; step < k; ++step) ASSERT_EQ(column[step], b[step * n + chosen]);
      b.back() = 0.1F;
      ASSERT_EQ(NarrowestForm(b.data(), k * n), Operands::kFloats);
    }
  });
}

TEST(Exponentiate, IsAccurateOverItsRangeAndKeepsSpecialValues) {
  std::vector<float> x;
  for (int i = -8700; i <= 8800; i += 7) x.push_back(static_cast<float>(i) / 100);
  ForEachInstructionSet([&] {
    std::vector<float> y(x.size());
    Exponentiate(x.data(), std::ssize(x), y.data());
    for (size_t i = 0; i < x.size(); ++i)
      ASSERT_NEAR(y[i] / std::exp(double{x[i]}), 1, 4e-7) << x[i];
    float special[] = {-INFINITY, INFINITY, NAN};
    Exponentiate(special, 3, special);
    EXPECT_EQ(special[0], 0);
    EXPECT_EQ(special[1], INFINITY);
    EXPECT_TRUE(std::isnan(special[2])) << InstructionSetName();
  });
}

}  // namespace
}  // namespace pentad::kernels
