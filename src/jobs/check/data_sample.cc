#include "jobs/check/data_sample.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "data/packing.h"
#include "tensor/feature_names.h"
#include "text/vocabulary.h"

namespace pentad::jobs {
namespace {

std::string LengthsText(std::vector<int64_t> lengths) {
  std::ranges::sort(lengths);
  return fmt::format("median {}, 99% within {}, longest {}", lengths[lengths.size() / 2],
                     lengths[lengths.size() * 99 / 100], lengths.back());
}

double Percent(int64_t part, int64_t whole) {
  return 100.0 * static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

}  // namespace

std::vector<std::string> DescribeSample(std::span<const data::GlobalBatch> steps,
                                        int32_t unknown_id) {
  if (steps.empty()) return {};
  std::vector<int64_t> sources, targets;
  int64_t unknown = 0, tokens = 0;
  for (const data::GlobalBatch& step : steps) {
    tokens += step.source_tokens + step.target_tokens;
    for (const data::Batch& batch : step.micro_batches) {
      const bool has_source = batch.features.contains(feature::kEncoderInputTokens);
      for (const data::Placement& placement : batch.placements) {
        const auto target = data::TargetRange(batch, placement);
        const auto source = has_source ? data::SourceRange(batch, placement) : decltype(target){};
        targets.push_back(target.second - target.first);
        sources.push_back(source.second - source.first);
        // Padding is 0, which is also MADLAD's unknown id.
        const auto count = [&](const char* name, const auto& range) {
          const std::span<int32_t> ids = batch.features.at(name).elements<int32_t>();
          return std::count(ids.begin() + range.first, ids.begin() + range.second, unknown_id);
        };
        unknown += count(feature::kDecoderTargetTokens, target);
        if (has_source) unknown += count(feature::kEncoderInputTokens, source);
      }
    }
  }
  return {
      fmt::format("Data:     of the first {} examples, {:.1f}% are truncated, and {:.2f}% of their "
                  "subwords are unknown.",
                  WithCommas(std::ssize(targets)),
                  Percent(steps.back().cuts.examples, std::ssize(targets)),
                  Percent(unknown, tokens)),
      fmt::format("Lengths:  inputs {}; targets {}.", LengthsText(sources), LengthsText(targets))};
}

double FillOf(std::span<const data::GlobalBatch> steps, const models::BatchShape& shape) {
  int64_t tokens = 0;
  for (const data::GlobalBatch& step : steps) tokens += step.source_tokens + step.target_tokens;
  return steps.empty() ? 1
                       : Percent(tokens, std::ssize(steps) * shape.rows *
                                             (shape.source_length + shape.target_length)) /
                             100;
}

}  // namespace pentad::jobs
