#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <vector>

#include "base/random.h"
#include "kernels/machine.h"
#include "kernels/quantized_matmul.h"

namespace pentad::kernels {
namespace {

using Draw = std::function<double(Random&)>;

struct QuantizedCase {
  QuantizedCase(uint64_t seed, const Draw& draw) : random(seed) {
    rows = 1 + random.Below(14);
    depth = 1 + random.Below(300);
    columns = 1 + random.Below(140);
    for (int64_t i = 0; i < rows * depth; ++i) x.push_back(static_cast<float>(draw(random)));
    for (int64_t i = 0; i < depth * columns; ++i) w.push_back(static_cast<float>(draw(random)));
    right = seed % 2 == 0 ? MatrixView{w.data(), columns, 1} : MatrixView{w.data(), 1, depth};
  }

  // Adds the product to ones. The extra column shows a write past a row's end.
  std::vector<float> Multiply(int64_t rows_at_once) {
    blocks.resize(rows * BlockCount(depth));
    weights.resize(PackedSize(QuantizedColumnSize(depth), columns));
    QuantizeRows(x.data(), rows, depth, blocks.data());
    QuantizeWeights(right, depth, columns, weights.data());
    std::vector<float> result(rows * (columns + 1), 1);
    for (int64_t row = 0; row < rows; row += rows_at_once) {
      float* first = &result[row * (columns + 1)];
      MultiplyQuantized({std::min(rows_at_once, rows - row),
                         depth,
                         columns,
                         {},
                         first,
                         columns + 1,
                         first,
                         columns + 1},
                        &blocks[row * BlockCount(depth)], weights.data());
    }
    return result;
  }

  double Dequantized(int64_t row, int64_t step) const {
    const QuantizedBlock& block = blocks[row * BlockCount(depth) + step / kBlockDepth];
    return double{block.scale} * static_cast<int8_t>(block.words[step % kWordsInBlock] >>
                                                     (step % kBlockDepth / kWordsInBlock * 8));
  }

  Random random;
  int64_t rows, depth, columns;
  std::vector<float> x, w, weights;
  MatrixView right;
  std::vector<QuantizedBlock> blocks;
};

double DrawWithOutliers(Random& random) {
  return random.Normal() * (random.Below(40) == 0 ? 1000 : 1);
}

// Constant operands are the worst case for 16-bit sums, and sparse ones for saturating pairs.
TEST(QuantizedMatmul, SumsItsIntegersExactlyOnEveryInstructionSet) {
  const std::vector<Draw> draws = {
      [](Random& random) { return random.Normal(); },
      DrawWithOutliers,
      [](Random&) { return 3.0; },
      [](Random&) { return -3.0; },
      [](Random&) { return 0.0; },
      [](Random& random) { return random.Below(16) == 0 ? 1.0 : 0.0; }};
  ForEachInstructionSet([&] {
    for (uint64_t seed = 0; seed < 42; ++seed) {
      QuantizedCase c(seed, draws[seed / 2 % draws.size()]);
      const std::vector<float> result = c.Multiply(c.rows);
      ASSERT_EQ(c.Multiply(1), result) << seed << " with " << InstructionSetName();
      std::vector<float> column(c.depth);
      for (int64_t j = 0; j < c.columns; ++j) {
        DequantizeColumn(c.weights.data(), c.depth, j, column.data());
        for (int64_t i = 0; i < c.rows; ++i) {
          double sum = 1, size = 1;
          for (int64_t step = 0; step < c.depth; ++step) {
            const double term = c.Dequantized(i, step) * column[step];
            sum += term;
            size += std::abs(term);
          }
          ASSERT_NEAR(result[i * (c.columns + 1) + j], sum, 1e-6 * size)
              << seed << " with " << InstructionSetName();
          ASSERT_EQ(result[i * (c.columns + 1) + c.columns], 1);
        }
      }
    }
  });
}

TEST(QuantizedMatmul, IsWithinTwoPercentOfTheTrueProductAndKeepsNaN) {
  ForEachInstructionSet([] {
    for (uint64_t seed = 0; seed < 8; ++seed) {
      QuantizedCase c(seed, [](Random& random) { return random.Normal(); });
      const std::vector<float> result = c.Multiply(c.rows);
      std::vector<float> exact(result.size(), 1);
      Multiply({c.rows,
                c.depth,
                c.columns,
                {c.x.data(), c.depth, 1},
                exact.data(),
                c.columns + 1,
                exact.data(),
                c.columns + 1},
               c.right);
      double error = 0, size = 0;
      for (size_t i = 0; i < exact.size(); ++i) {
        error += std::pow(result[i] - exact[i], 2);
        size += std::pow(exact[i] - 1, 2);
      }
      EXPECT_LT(std::sqrt(error / size), 0.02) << seed << " with " << InstructionSetName();

      c.x.back() = c.w[0] = NAN;
      const std::vector<float> spoilt = c.Multiply(c.rows);
      EXPECT_TRUE(std::isnan(spoilt[0]) && std::isnan(spoilt[spoilt.size() - 2]));
    }
  });
}

}  // namespace
}  // namespace pentad::kernels
