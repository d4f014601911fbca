#include "decode/translation.h"

#include "base/log.h"
#include "base/wording.h"

namespace pentad::decode {

void LimitReport::Add(const Translation& translation, int64_t line) {
  if (translation.source_tokens_cut > 0 && inputs_cut_++ == 0) first_input_cut_ = line;
  tokens_cut_ += translation.source_tokens_cut;
  if (translation.best().hit_length_limit && outputs_cut_++ == 0) first_output_cut_ = line;
}

void LimitReport::Log(const data::LengthLimits& limits) const {
  if (inputs_cut_ > 0) {
    LogWarning(
        "truncated {} input(s) to {} tokens, losing {} token(s); the first is number {}. "
        "--max-source-length raises the limit.",
        WithCommas(inputs_cut_), limits.source, WithCommas(tokens_cut_), first_input_cut_);
  }
  if (outputs_cut_ > 0) {
    LogWarning(
        "{} output(s) reached the length limit without ending; the first is number {}. "
        "--max-length raises the limit.",
        WithCommas(outputs_cut_), first_output_cut_);
  }
}

}  // namespace pentad::decode
