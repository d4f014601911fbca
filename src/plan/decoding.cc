// From the settings to the options of a search.
#include <algorithm>

#include "base/parsing.h"
#include "plan/settings.h"

namespace pentad::plan {
namespace {

using Method = decode::SearchOptions::Method;

decode::SearchOptions SearchOf(const Settings& settings, const Decoding& search) {
  if (search.samples()) {
    return {.beam = search.n_best,
            .method = Method::kSample,
            .temperature = search.temperature.value_or(1),
            .top_k = search.top_k.value_or(0),
            .top_p = search.top_p.value_or(0),
            .seed = search.seed};
  }
  if (search.shapes_samples())
    settings.Refuse(&settings.decoding.search, "a temperature, top_k or top_p needs 'sample'.");
  return {.beam = search.beam,
          .length_penalty = search.length_penalty,
          .method = search.search == "t5x"            ? Method::kT5xBeam
                    : search.search == "transformers" ? Method::kTransformersBeam
                                                      : Method::kBeam,
          .stops_early = search.stops_early};
}

std::vector<int32_t> IdsIn(const std::string& text, const Settings& settings, const void* member) {
  std::vector<int32_t> ids;
  for (const std::string_view word : SplitAt(' ', text)) {
    const int64_t id = ParseWholeNumber(word).value_or(-1);
    if (id < 0 || id > INT32_MAX)
      settings.Refuse(member, "each should be ids with spaces between.");
    ids.push_back(static_cast<int32_t>(id));
  }
  return ids;
}

decode::Steering SteeringOf(const Settings& settings, const Decoding& search) {
  decode::Steering steering{.no_repeat_ngram = search.no_repeat_ngram,
                            .repetition_penalty = search.repetition_penalty,
                            .min_length = search.min_length,
                            .forces_end = search.forces_end,
                            .renormalizes = search.renormalizes};
  for (const std::string& run : search.banned_ids)
    steering.banned.push_back(IdsIn(run, settings, &settings.decoding.banned_ids));
  for (const std::string& ids : search.end_ids)
    std::ranges::copy(IdsIn(ids, settings, &settings.decoding.end_ids),
                      std::back_inserter(steering.other_ends));
  return steering;
}

}  // namespace

decode::TextOptions Settings::TextHandling(const Decoding& search) const {
  decode::TextOptions text{.raw = search.raw || t5x,
                           .truncates = AllowsCuts(),
                           .by_sentence = search.by_sentence,
                           .reads_bytes = vocabulary.kind == text::VocabularySpec::Kind::kBytes,
                           .first_id = search.first_id,
                           .prefix = search.prefix,
                           .banned = search.banned,
                           .most_tokens = search.max_length,
                           .limits_each_sentence = !IsGiven(&decoding.max_length)};
  if (data.limits.target == LongestText()) text.least_room = search.least_room;
  const std::vector<std::string> literals = Prompt().converter().inputs.literals();
  if (literals.size() == 2) {
    text.before = literals[0];
    text.after = literals[1];
  } else {
    if (search.by_sentence.value_or(false))
      Refuse(&decoding.by_sentence,
             "the template has several fields, so there is no one text to split.");
    text.by_sentence = false;
  }
  for (const std::string& label : data.label_names.empty() ? search.labels : data.label_names) {
    if (!text.raw && std::ranges::count(text.labels, label) == 0) text.labels.push_back(label);
  }
  return text;
}

data::LengthLimits Settings::ScoringLimits() const {
  data::LengthLimits limits = Generation().limits;
  if (!IsGiven(&decoding.max_length)) limits.target = std::max(limits.target, data.limits.target);
  return limits;
}

decode::GeneratorOptions Settings::Generation(const Decoding& search) const {
  // A plain language model was trained with no room for inputs.
  decode::GeneratorOptions options{
      .search = SearchOf(*this, search),
      .batch_size = search.batch_size,
      .limits = {.source = data.limits.source > 0 ? data.limits.source : data.limits.target,
                 .target = search.max_length.value_or(data.limits.target)},
      .text = TextHandling(search),
      .drafts = search.draft};
  options.search.steering = SteeringOf(*this, search);
  if (const int64_t most = architecture().most_positions();
      most > 0 && options.limits.target > most) {
    if (IsGiven(&decoding.max_length))
      Refuse(&decoding.max_length, fmt::format("this model has only {} positions.", most));
    options.limits.target = most;
  }
  if (search.min_length > options.limits.target && IsGiven(&decoding.min_length))
    Refuse(&decoding.min_length,
           fmt::format("an output has at most {} tokens.", options.limits.target));
  const int64_t labels = std::ssize(options.text.labels);
  if (labels == 0) {
    if (search.n_best > options.search.beam)
      Refuse(&decoding.n_best, fmt::format("the beam is only {}.", search.beam));
    return options;
  }
  for (const void* const member :
       std::initializer_list<const void*>{&decoding.no_repeat_ngram, &decoding.repetition_penalty,
                                          &decoding.min_length, &decoding.banned}) {
    if (IsGiven(member)) Refuse(member, "a model with labels gives only those, except with --raw.");
  }
  // Each label takes a row of the batch.
  constexpr int64_t kRowsForOneInput = 4;
  options.batch_size =
      std::clamp<int64_t>(search.batch_size * kRowsForOneInput / labels, 1, search.batch_size);
  return options;
}

}  // namespace pentad::plan
