#pragma once

#include <cstdint>

#include "base/thread_pool.h"
#include "kernels/matmul.h"

// The output projection, cross-entropy and their gradients, on a chunk of tokens at a time.
namespace pentad::kernels {

struct LossProblem {
  const float* x;      // [tokens, width]
  MatrixView weights;  // [words, width], stored either way round.
  const int32_t* labels;
  int64_t tokens, width, words;
  float label_smoothing, z_loss;
  float cap = 0;                // As SoftCap's; 0 for none.
  const float* bias = nullptr;  // [words]
  bool bf16 = false;            // As in bf16_matmul.h.
};

struct LossResults {
  float* losses;
  // Null for no gradients. Otherwise the gradient of each token's loss.
  const float* loss_gradients = nullptr;
  float* x_gradient = nullptr;
  float* weights_gradient = nullptr;  // Stored as the weights are; may be null.
};

int64_t LossScratchSize(int64_t most_tokens, int64_t width, int64_t words, int threads, bool bf16);

void ComputeProjectionLoss(const LossProblem& problem, const LossResults& results, float* scratch,
                           ThreadPool& pool);

}  // namespace pentad::kernels
