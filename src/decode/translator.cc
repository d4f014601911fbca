#include "decode/translator.h"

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
                                               int64_t first_id) {
  const data::LengthLimits& limits = generator_.options().limits;
  std::vector<Translation> translations(sources.size());
  std::vector<Request> requests;
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    if (text::IsBlank(sources[i])) continue;
    std::vector<int32_t> ids = vocabulary_.Encode(sources[i]);
    translations[i].source_tokens_cut = data::CutAndTerminate(ids, limits.source);
    requests.push_back({std::move(ids), limits.target, first_id + i});
  }
  auto request = requests.begin();
  for (Translation& made : Generate(requests)) {
    Translation& translation = translations[request++->id - first_id];
    made.source_tokens_cut = translation.source_tokens_cut;
    translation = std::move(made);
  }
  return translations;
}

std::vector<Translation> Translator::Generate(std::span<const Request> requests) {
  std::vector<Translation> translations;
  for (const std::vector<Hypothesis>& hypotheses : generator_.Generate(requests)) {
    Translation& translation =
        translations.emplace_back(Translation{{}, 0, !hypotheses.front().ended});
    for (const Hypothesis& hypothesis : hypotheses) {
      translation.outputs.push_back({vocabulary_.Decode(hypothesis.tokens), hypothesis.score});
    }
  }
  return translations;
}

}  // namespace pentad::decode
