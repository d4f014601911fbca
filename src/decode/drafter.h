#pragma once

#include <functional>

#include "decode/copy_predictor.h"
#include "decode/search.h"
#include "models/model.h"
#include "runtime/backend.h"

namespace pentad::decode {

// A step of a few rows waits on memory, so more rows come almost free. A draft is a guess at an
// output's next tokens, each of which gets such a row. The search then takes the rows in turn, for
// as long as it chooses the tokens that were guessed. Since no row depends on the others, it finds
// the same tokens and scores as it does without drafts.
class Drafter {
 public:
  // Two blocks of the CPU's products.
  static constexpr int64_t kMostRows = 12;

  // The best candidates after these tokens by an approximate step; none if there is no telling.
  using Approximate = std::function<Candidates(const std::vector<int32_t>& output)>;

  Drafter(const models::Model& model, const Backend& backend);

  // Call it before each step. It returns the most tokens that each input's draft may have.
  int64_t StartStep(int64_t inputs);
  // `approximate` may be empty.
  std::vector<int32_t> Draft(std::span<const int32_t> input, std::vector<int32_t> output,
                             int64_t most, int32_t end_token, const Approximate& approximate) const;
  // Call it for each token that is written in a step with room for drafts.
  void Learn(std::span<const int32_t> input, std::span<const int32_t> output) {
    ++tokens_;
    copies_.Learn(input, output);
  }

 private:
  CopyPredictor copies_;
  bool could_approximate_, approximates_ = false, is_alone_ = false;
  int64_t weights_, lone_steps_ = 0, rows_ = 0, tokens_ = 0;
};

}  // namespace pentad::decode
