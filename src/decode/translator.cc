#include "decode/translator.h"

#include <algorithm>

#include "base/log.h"
#include "base/units.h"
#include "text/unicode.h"

namespace pentad::decode {

void LimitReport::Add(const Translation& translation, int64_t line) {
  if (translation.source_tokens_cut > 0 && inputs_cut_++ == 0) first_input_cut_ = line;
  tokens_cut_ += translation.source_tokens_cut;
  if (translation.hit_length_limit && outputs_cut_++ == 0) first_output_cut_ = line;
}

void LimitReport::Log(const data::LengthLimits& limits) const {
  if (inputs_cut_ > 0) {
    LogWarning(
        "cut {} input(s) to {} tokens, losing {} token(s); the first is number {}. "
        "--max-source-length raises the limit.",
        WithCommas(inputs_cut_), limits.source, WithCommas(tokens_cut_), first_input_cut_);
  }
  if (outputs_cut_ > 0) {
    LogWarning(
        "{} output(s) reached {} tokens without ending; the first is number {}. --max-length "
        "raises "
        "the limit.",
        WithCommas(outputs_cut_), limits.target, first_output_cut_);
  }
}

std::vector<Translation> Translator::Translate(std::span<const std::string> sources,
                                               std::span<const int64_t> max_lengths) {
  const data::LengthLimits& limits = generator_.options().limits;
  std::vector<Translation> translations(sources.size());
  std::vector<Request> requests;
  std::vector<Translation*> targets;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (text::IsBlank(sources[i])) continue;
    std::vector<int32_t> ids = vocabulary_.Encode(sources[i]);
    translations[i].source_tokens_cut = data::CutAndTerminate(ids, limits.source);
    requests.push_back({std::move(ids), max_lengths.empty()
                                            ? limits.target
                                            : std::min(max_lengths[i], limits.target)});
    targets.push_back(&translations[i]);
  }
  const std::vector<std::vector<Hypothesis>> results = generator_.Generate(requests);
  for (size_t i = 0; i < results.size(); ++i) {
    const Hypothesis& best = results[i].front();
    Translation& translation = *targets[i];
    translation.text = vocabulary_.Decode(best.tokens);
    std::ranges::replace_if(
        translation.text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    translation.score = best.score;
    translation.hit_length_limit = !best.ended;
  }
  return translations;
}

}  // namespace pentad::decode
