#pragma once

#include "eval/evaluator.h"
#include "metrics/words.h"
#include "plan/settings.h"
#include "serve/server_options.h"
#include "train/training_loop.h"

// One function for each job, and the plan that it takes. With several processes, every one calls
// it.
namespace pentad::jobs {

struct TrainPlan : plan::Plan {
  train::Observer observer = {};
};

// Starts the run, or resumes it if its directory has a checkpoint. A new directory is not made
// until the data and the settings have been checked.
train::Outcome Train(const TrainPlan& plan);

struct EvalPlan : plan::Plan {
  metrics::Tokenizer tokenizer = metrics::Tokenizer::kAuto;  // BLEU's.
  std::filesystem::path predictions = {};
};

struct EvalResult {
  std::string task;  // Empty for files.
  int64_t examples, step, beam;
  eval::Scores scores;           // With "loss".
  metrics::Tokenizer tokenizer;  // The one that BLEU was scored with.
};

// `report` gets the scores of each task, for each checkpoint.
void Evaluate(const EvalPlan& plan, const std::function<void(const EvalResult&)>& report);

struct InferOptions {
  // Files, folders or patterns, read in turn. If there are none, a T5X job's tasks or standard
  // input.
  io::Paths input = {};
  std::string id_column = {};
  // If it is given, the same job goes on with it after a kill.
  std::filesystem::path output = {};
  bool json = false;

  bool has_output_file() const { return !output.empty() && output != "-"; }
  bool operator==(const InferOptions&) const = default;
};

struct InferPlan : plan::Plan, InferOptions {};

// Writes one line for each row of the input, in constant memory. Without an output file, `print`
// gets whole lines as they are ready. Only the leader reads and writes.
void Infer(const InferPlan& plan, const std::function<void(std::string_view)>& print);

struct TranslateOptions {
  // A document or a folder of them, and likewise. With no output, the one document is printed.
  std::filesystem::path input = {}, output = {};
  std::string format = {}, encoding = {};
  // Files of pairs, and their columns.
  io::Paths glossary = {}, reuse = {};
  std::string source_column = {}, target_column = {};
};

struct TranslatePlan : plan::Plan, TranslateOptions {};

struct TranslateReport {
  // A segment with a reason to review it.
  struct Doubt {
    std::string file;
    int64_t line;
    std::string source, translation;
    std::vector<std::string> flags;
    double score;  // For each token.
  };

  int64_t files = 0, files_done_before = 0;
  int64_t translated = 0, reused = 0;  // Segments.
  std::vector<Doubt> doubts;           // The worst first.
  // Why files of a folder could not be translated. The others were.
  std::vector<std::string> failures;
};

// It runs in one process.
TranslateReport Translate(const TranslatePlan& plan,
                          const std::function<void(std::string_view)>& print);

struct ServePlan : plan::Plan {
  struct Adapter {
    std::string name, location;
  };

  std::string name;
  serve::ServerOptions server;
  std::vector<Adapter> adapters;
  // Those of a translator that does not know them.
  text::Languages translates = {};
};

// Serves the model until a signal asks it to stop, and returns that signal. `ready` gets the
// server's URL once it is listening.
int Serve(const ServePlan& plan, const std::function<void(const std::string& url)>& ready);

}  // namespace pentad::jobs
