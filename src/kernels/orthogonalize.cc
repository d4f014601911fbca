#include "kernels/orthogonalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/newton_schulz.h"
#include "kernels/elementwise.h"
#include "kernels/matmul.h"
#include "kernels/reduce.h"

namespace pentad::kernels {
namespace {

// Symmetric matrices of one size. The extra line keeps a column out of a few cache sets.
struct Squares {
  explicit Squares(int64_t size) : side(size), stride(RoundUp(size, 16) + 16) {}

  int64_t size() const { return side * stride; }
  MatrixView View(const float* square) const { return {square, stride, 1}; }

  // For a product that is symmetric: the blocks below the diagonal are copied from those above.
  void SetToProduct(float* square, MatrixView left, MatrixView right, int64_t depth) const {
    for (int64_t column = 0; column < side; column += kColumnMultiple) {
      const int64_t width = std::min(kColumnMultiple, side - column);
      Multiply({column + width, depth, width, left, square + column, stride},
               right.From(0, column));
      CopyMatrix(View(square).From(0, column).Transposed(), width, column, square + column * stride,
                 stride);
    }
  }
  void SetToProduct(float* square, const float* left, const float* right) const {
    SetToProduct(square, View(left), View(right), side);
  }
  void Scale(float* square, double factor) const {
    CombineWithScalar(Arithmetic::kMultiply, square, static_cast<float>(factor), size(), square);
  }
  void AddToDiagonal(float* square, double amount) const {
    for (int64_t i = 0; i < side; ++i) square[i * stride + i] += static_cast<float>(amount);
  }

  int64_t side, stride;
};

constexpr int kSquaresAtOnce = 4;

}  // namespace

int64_t OrthogonalizeScratchSize(int64_t rows, int64_t columns) {
  return kSquaresAtOnce * Squares(std::min(rows, columns)).size();
}

// Each step multiplies x by a polynomial of its Gram matrix. Those all commute, so their product
// is built on the short side alone and meets x once. For a feed-forward block that nearly halves
// the work.
void Orthogonalize(const float* x, int64_t rows, int64_t columns, float* result, float* scratch) {
  const Squares squares(std::min(rows, columns));
  const int64_t size = squares.size();
  std::fill_n(scratch, kSquaresAtOnce * size, 0.0F);
  float *const gram = scratch, *step = gram + size, *all_steps = step + size,
               *spare = all_steps + size;

  const MatrixView stored{x, columns, 1};
  const bool is_wide = rows <= columns;
  const MatrixView wide = is_wide ? stored : stored.Transposed();
  squares.SetToProduct(gram, wide, wide.Transposed(), std::max(rows, columns));
  double squared_norm = kLeastSquaredNorm;
  for (int64_t i = 0; i < squares.side; ++i) squared_norm += gram[i * squares.stride + i];
  squares.Scale(gram, 1 / squared_norm);
  const double gram_norm = std::sqrt(SumOfProducts(gram, gram, size)) + kLeastGramNorm;
  squares.Scale(gram, 1 / gram_norm);

  for (size_t index = 0; index < kNewtonSchulzSteps.size(); ++index) {
    const auto [a, b, c] = kNewtonSchulzSteps[index];
    CombineWithScalar(Arithmetic::kMultiply, gram, static_cast<float>(c), size, spare);
    squares.AddToDiagonal(spare, b);
    squares.SetToProduct(step, gram, spare);
    squares.AddToDiagonal(step, a);
    if (index + 1 < kNewtonSchulzSteps.size()) {
      squares.SetToProduct(spare, gram, step);
      squares.SetToProduct(gram, step, spare);
    }
    if (index > 0) squares.SetToProduct(spare, step, all_steps);
    std::swap(all_steps, index > 0 ? spare : step);
  }
  squares.Scale(all_steps, 1 / std::sqrt(squared_norm * gram_norm));
  const MatrixView factor = squares.View(all_steps);
  Multiply({rows, squares.side, columns, is_wide ? factor : stored, result, columns},
           is_wide ? stored : factor);
}

}  // namespace pentad::kernels
