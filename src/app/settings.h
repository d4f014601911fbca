#pragma once

#include <optional>

#include "data/pair_reader.h"
#include "data/training_stream.h"
#include "decode/generator.h"
#include "gin/config.h"
#include "models/transformer.h"
#include "optim/adam.h"
#include "optim/schedule.h"
#include "train/training_loop.h"

// Reads and checks the settings of each part. A setting that may be chosen must have been by now.
namespace pentad::app {

models::TransformerConfig ReadModelConfig(const gin::Config& config, int64_t vocab_size);

// `parameter` is "train_files" or "valid_files". The paths may be empty.
data::PairFiles ReadPairFiles(const gin::Config& config, std::string_view parameter);
data::LengthLimits ReadLengthLimits(const gin::Config& config);
data::StreamOptions ReadStreamOptions(const gin::Config& config);

optim::AdamOptions ReadAdamOptions(const gin::Config& config);
optim::Schedule ReadSchedule(const gin::Config& config);
train::TrainerOptions ReadTrainerOptions(const gin::Config& config);

std::optional<double> ReadTimeLimit(const gin::Config& config);
// The lower of `steps` and what `epochs` comes to.
std::optional<int64_t> ReadStepLimit(const gin::Config& config, int64_t examples,
                                     int64_t batch_size);
train::LoopOptions ReadLoopOptions(const gin::Config& config, int64_t examples);

decode::GeneratorOptions ReadGeneratorOptions(const gin::Config& config);

std::optional<int64_t> OptionalInt(const gin::Value& value, int64_t least);

}  // namespace pentad::app
