#include "app/interchange/averaging.h"

#include <memory>
#include <vector>

#include "base/log.h"

namespace pentad::app {

LazyModel OpenAverage(const std::string& location, OpenOptions options, int64_t count) {
  auto found = CheckpointsIn(location);
  std::erase_if(found,
                [&](const auto& entry) { return options.step && entry.first > *options.step; });
  if (std::ssize(found) < count) {
    throw InputError(
        "--average needs {} checkpoints, but {} has {}. Average fewer, or keep more while training "
        "(TrainingRun.keep_checkpoints).",
        count, location, found.size());
  }
  found.erase(found.begin(), found.end() - count);
  options.with_optimizer = false;
  LazyModel mean;
  const auto parts = std::make_shared<std::vector<LazyTensors>>();
  for (const auto& [step, folder] : found) {
    options.step = step;
    mean = OpenLazyModel(location, options);
    parts->push_back(mean.checkpoint.weights);
  }
  LogInfo("Averaging {} checkpoints, from step {} to {}", count, found.front().first,
          found.back().first);
  mean.checkpoint.weights.fetch = [parts, location](const std::string& name) {
    const TensorSpec& spec = parts->back().specs.at(name);
    std::vector<double> means(ElementCount(spec.shape));
    for (const LazyTensors& part : *parts) {
      if (!part.contains(name) || part.specs.at(name).shape != spec.shape) {
        throw InputError("the checkpoints of {} are of different models: see {}", location, name);
      }
      const std::vector<double> own = part.Fetch(name).ToDoubles();
      for (size_t i = 0; i < own.size(); ++i)
        means[i] += own[i] / static_cast<double>(parts->size());
    }
    return Tensor::FromDoubles(spec.dtype, spec.shape, means);
  };
  return mean;
}

}  // namespace pentad::app
