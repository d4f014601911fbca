#include "data/example_maker.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace pentad::data {
namespace {

// The most text that still fits the limits, and the sentinels, once it is corrupted. Less than 2 if
// none does.
int64_t LongestCorruptedPiece(const SpanCorruption& settings, const LengthLimits& limits,
                              int64_t sentinels) {
  int64_t length = PlanSpanLengths(limits.source, settings).raw;
  for (; length >= 2; --length) {
    const NoiseCounts noise = CountNoise(length, settings);
    if (length - noise.tokens + noise.spans < limits.source &&
        noise.tokens + noise.spans < limits.target && noise.spans <= sentinels) {
      break;
    }
  }
  return length;
}

}  // namespace

ExampleMaker::ExampleMaker(const Task& task, const text::Vocabulary& vocabulary,
                           const LengthLimits& limits, Layout layout)
    : task_(task), vocabulary_(vocabulary), limits_(limits), layout_(layout) {
  const int64_t least_source = !Is<PlainLm>() ? 2 : layout == Layout::kPrefixLm ? 0 : 1;
  if (limits.source < least_source || limits.target < 2) {
    throw InputError(
        "the task {} needs lengths of at least {} for its inputs and 2 for its targets, but they "
        "are {} and {}. Raise them.",
        task.name, least_source, limits.source, limits.target);
  }
  PlanObjective();
}

void ExampleMaker::PlanObjective() {
  if (const auto* spans = std::get_if<SpanCorruption>(&task_.objective)) {
    const int64_t needed = PlanSpanLengths(limits_.source, *spans).targets;
    if (needed > limits_.target) {
      throw InputError(
          "in the task {}, span corruption of inputs of {} tokens gives targets of {}, but their "
          "limit is {}. Raise it, or lower that of the inputs.",
          task_.name, limits_.source, needed, limits_.target);
    }
    plans_ = {PlanFor({"", *spans})};
  } else if (const auto* mixture = std::get_if<MixtureOfDenoisers>(&task_.objective)) {
    for (const Denoiser& denoiser : mixture->denoisers) plans_.push_back(PlanFor(denoiser));
  } else if (!Is<TextToText>()) {
    plans_ = {{{}, std::nullopt, Is<PlainLm>() ? limits_.target : limits_.source - 1}};
  }
}

ExampleMaker::Plan ExampleMaker::PlanFor(const Denoiser& denoiser) const {
  if (denoiser.spans && vocabulary_.sentinel_count() == 0) {
    throw InputError(
        "the task {} marks spans with sentinels such as <extra_id_0>, but the vocabulary has none. "
        "Use one with extra ids.",
        task_.name);
  }
  Plan plan = {vocabulary_.Encode(denoiser.prefix), denoiser.spans};
  const LengthLimits room = {limits_.source - std::ssize(plan.prefix), limits_.target};
  plan.piece_length = plan.spans
                          ? LongestCorruptedPiece(*plan.spans, room, vocabulary_.sentinel_count())
                          : std::min(room.source, 2 * (room.target - 1));
  if (plan.piece_length < 2) {
    throw InputError("lengths of {} and {} leave the task {} no room for text. Raise them.",
                     limits_.source, limits_.target, task_.name);
  }
  return plan;
}

void ExampleMaker::Divide(const std::vector<TextExample>& documents, Random& random,
                          std::vector<Example>& made) const {
  std::vector<int32_t> joined;
  for (const TextExample& text : documents) {
    const std::vector<int32_t> document = EncodeDocument(text, random);
    if (Is<PrefixLm>()) {
      DivideTokens(document, random, made);
    } else if (!document.empty()) {
      joined.insert(joined.end(), document.begin(), document.end());
      if (Is<PlainLm>()) joined.push_back(vocabulary_.special().end);
    }
  }
  DivideTokens(joined, random, made);
}

std::vector<int32_t> ExampleMaker::EncodeDocument(const TextExample& text, Random& random) const {
  std::vector<int32_t> tokens = vocabulary_.Encode(text.target);
  const int64_t most = task_.max_document_tokens;
  if (std::ssize(tokens) <= most) return tokens;
  const int64_t start =
      most * static_cast<int64_t>(random.Below(CeilDiv(std::ssize(tokens), most)));
  return {tokens.begin() + start,
          tokens.begin() + std::min<int64_t>(start + most, std::ssize(tokens))};
}

void ExampleMaker::DivideTokens(std::span<const int32_t> tokens, Random& random,
                                std::vector<Example>& made) const {
  while (!tokens.empty()) {
    const Plan& plan = plans_[random.Below(plans_.size())];
    const int64_t length = std::min<int64_t>(plan.piece_length, std::ssize(tokens));
    made.push_back(FromPiece(tokens.first(length), plan, random));
    tokens = tokens.subspan(length);
  }
}

Example ExampleMaker::FromPiece(std::span<const int32_t> piece, const Plan& plan,
                                Random& random) const {
  Example example;
  if (Is<PlainLm>()) {
    // An encoder needs something to attend to.
    if (layout_ == Layout::kEncoderDecoder) example.inputs = {vocabulary_.special().end};
    example.targets.assign(piece.begin(), piece.end());
    return example;
  }
  if (plan.spans) {
    example = CorruptSpans(piece, *plan.spans, vocabulary_, random);
  } else {
    const size_t longest_end = Is<PrefixLm>() ? piece.size() - 1 : piece.size() / 2;
    const auto split = piece.end() - 1 - static_cast<int64_t>(random.Below(longest_end));
    example = {0, {piece.begin(), split}, {split, piece.end()}};
  }
  example.inputs.insert(example.inputs.begin(), plan.prefix.begin(), plan.prefix.end());
  return example;
}

Example ExampleMaker::Finish(Example example, CutCounts& cuts) const {
  if (Is<PlainLm>()) return example;
  return Terminated(std::move(example), limits_, vocabulary_, cuts);
}

}  // namespace pentad::data
