#pragma once

#include "data/task.h"

namespace pentad::plan {

struct Decoding {
  std::string search;
  int64_t beam = 4, n_best = 1, batch_size = 64;
  std::optional<double> length_penalty = {}, temperature = {}, top_p = {};
  std::optional<int64_t> top_k = {}, max_length = {}, first_id = {};
  uint64_t seed = 0;
  int64_t no_repeat_ngram = 0, min_length = 0, least_room = 256;
  double repetition_penalty = 1;
  bool raw = false, stops_early = false, forces_end = false, renormalizes = false, draft = true;
  std::optional<bool> by_sentence = {};
  std::string prefix = {};
  std::vector<std::string> banned = {}, banned_ids = {}, end_ids = {}, labels = {};

  // A setting that only sampling has is enough to ask for it.
  bool shapes_samples() const { return temperature || top_k || top_p; }
  bool samples() const { return search.empty() ? shapes_samples() : search == "sample"; }
};

// What T5X's gin can say and Pentad's own settings cannot.
struct T5xJob {
  struct Evaluation {
    // If empty, the job's own.
    std::optional<data::TaskOrMixture> task;
    std::string split;
    // If empty, those of the longest example.
    std::optional<data::LengthLimits> lengths;
    int64_t batch_size = 0;
    bool pack = false;
    std::optional<int64_t> most;  // Batches for the loss, or examples for the metrics.
  };

  // Where seqio's Evaluator puts its results.
  struct Loggers {
    bool to_log = true, to_tensorboard = false, to_json = false;
    std::optional<int64_t> most_results;
  };

  struct Restore {
    enum Mode { kSpecific, kLatest, kAll };

    std::vector<std::string> paths;
    Mode mode = kSpecific;
    bool strict = true, falls_back_to_scratch = false;
    // For each pattern of the model's keys: the checkpoint's key, or none to leave it out.
    std::vector<std::pair<std::string, std::optional<std::string>>> assignments;

    bool is_partial() const { return !strict || falls_back_to_scratch || !assignments.empty(); }
  };

  Restore restore;
  std::optional<Evaluation> of_loss, of_metrics;
  Loggers loggers;
  // For config.gin in its folder: T5X's settings, and those of Pentad that override them.
  std::string record;

  // For training.
  Decoding validation_search;
  std::optional<int64_t> relative_steps;
  std::vector<int64_t> save_at;
  bool evaluates_first = false;

  // For evaluation and inference.
  std::string output_dir, mode;
  int64_t shard = 0, shards = 1, batches_in_a_chunk = 1;
  bool gives_all_outputs = false;
};

}  // namespace pentad::plan
