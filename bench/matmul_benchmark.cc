// Our matrix products beside oneDNN's, on one thread. The cpu back end chooses between them by
// these results.
#include <benchmark/benchmark.h>

#include <algorithm>

#include "base/memory.h"
#include "kernels/large_matmul.h"

namespace pentad::kernels {
namespace {

enum Method { kOwnLayer, kOneDnnLayer, kOwnWeightGradient, kOneDnnWeightGradient };

struct Matrix {
  explicit Matrix(int64_t size) : memory(size * sizeof(float)) {
    memory.PreferHugePages();
    std::fill_n(data(), size, 0.25F);
  }
  float* data() const { return reinterpret_cast<float*>(memory.data()); }

  AlignedMemory memory;
};

// A layer maps x[tokens, in] to y[tokens, out] with w[in, out].
void Layer(benchmark::State& state, Method method) {
  if (!HasOneDnn()) return state.SkipWithError("this build has no oneDNN");
  constexpr int64_t kTokens = 1152, kTileRows = 192;
  const int64_t in = state.range(0), out = state.range(1);
  const Matrix x(kTokens * in), y(kTokens * out), w(in * out), packed(PackedSize(in, out));
  const Matrix scratch(kBlockedScratchSize);
  const Product gradient{in, kTokens, out, {x.data(), 1, in}, w.data(), out};
  for ([[maybe_unused]] auto iteration : state) {
    if (method == kOwnLayer) {
      Pack({w.data(), out, 1}, in, out, packed.data());
      for (int64_t row = 0; row < kTokens; row += kTileRows) {
        MultiplyPacked(
            {kTileRows, in, out, {x.data() + row * in, in, 1}, y.data() + row * out, out},
            packed.data());
      }
    } else if (method == kOneDnnLayer) {
      MultiplyLarge({kTokens, in, out, {x.data(), in, 1}, y.data(), out}, {w.data(), out, 1});
    } else {
      const MatrixView right{y.data(), out, 1};
      method == kOwnWeightGradient ? MultiplyBlocked(gradient, right, scratch.data())
                                   : MultiplyLarge(gradient, right);
    }
  }
  state.counters["flops"] = benchmark::Counter(static_cast<double>(2 * kTokens * in * out),
                                               benchmark::Counter::kIsIterationInvariantRate);
}

void Shapes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({128, 128})
      ->Args({128, 512})
      ->Args({512, 512})
      ->Args({512, 2048})
      ->Args({4096, 1024});
}

BENCHMARK_CAPTURE(Layer, own, kOwnLayer)->Apply(Shapes);
BENCHMARK_CAPTURE(Layer, onednn, kOneDnnLayer)->Apply(Shapes);
BENCHMARK_CAPTURE(Layer, own_weight_gradient, kOwnWeightGradient)->Apply(Shapes);
BENCHMARK_CAPTURE(Layer, onednn_weight_gradient, kOneDnnWeightGradient)->Apply(Shapes);

}  // namespace
}  // namespace pentad::kernels
