#include "cli/command_line.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>

#include "app/configurables.h"
#include "app/presets.h"
#include "base/error.h"
#include "base/suggest.h"

namespace pentad::cli {
namespace {

// A flag that is sugar for one gin binding.
struct Sugar {
  enum Kind { kNumber, kText, kFiles };

  const char* flag;
  const char* placeholder;
  Kind kind;
  const char* configurable;
  const char* parameter;
  const char* help;
};

// clang-format off
constexpr Sugar kData = {"--data", "FILE [FILE2]", Sugar::kFiles, app::kData, "train_files", "Tab-separated pairs, or aligned source and target files"};
constexpr Sugar kSourceColumn = {"--source-column", "C", Sugar::kText, app::kData, "source_column", "A header name, or a number from 1"};
constexpr Sugar kTargetColumn = {"--target-column", "C", Sugar::kText, app::kData, "target_column", "Likewise"};
constexpr Sugar kBatchSize = {"--batch-size", "N", Sugar::kNumber, app::kRun, "batch_size", "Examples in a step"};
constexpr Sugar kVocab = {"--vocab", "FILE|MODEL", Sugar::kText, app::kVocabulary, "file", "Use this SentencePiece vocabulary instead of learning one"};
constexpr Sugar kVocabSize = {"--vocab-size", "N", Sugar::kNumber, app::kVocabulary, "size", "The most pieces in the vocabulary"};
constexpr Sugar kMaxSourceLength = {"--max-source-length", "N", Sugar::kNumber, app::kData, "max_source_length", "Cut inputs to this many tokens"};

constexpr Sugar kTrainFlags[] = {
    kData,
    {"--model-dir", "DIR", Sugar::kText, app::kRun, "model_dir", "Where the model goes; the same command resumes it"},
    {"--valid", "FILE [FILE2]", Sugar::kFiles, app::kData, "valid_files", "Validation pairs; otherwise some are held out"},
    kSourceColumn, kTargetColumn,
    {"--steps", "N", Sugar::kNumber, app::kRun, "steps", "The total for this directory"},
    {"--epochs", "N", Sugar::kNumber, app::kRun, "epochs", "Passes over the data"},
    {"--minutes", "M", Sugar::kNumber, app::kRun, "minutes", "The time to take, preparation included"},
    {"--stop-after", "N", Sugar::kNumber, app::kRun, "stop_after", "Save and stop at step N, leaving the schedule as it is"},
    kBatchSize,
    {"--micro-batches", "N", Sugar::kNumber, app::kRun, "micro_batches", "Compute each step in N parts, to save memory"},
    {"--learning-rate", "R", Sugar::kNumber, app::kSchedule, "peak_learning_rate", "The rate at the end of the warm-up"},
    {"--seed", "N", Sugar::kNumber, app::kRun, "seed", "For the weights, the order of the data and dropout"},
    {"--log-every", "N", Sugar::kNumber, app::kRun, "log_every", "Steps between lines of metrics.jsonl"},
    {"--eval-every", "N", Sugar::kNumber, app::kRun, "eval_every", "Steps between validations"},
    {"--save-every", "N", Sugar::kNumber, app::kRun, "save_every", "Steps between checkpoints"},
    {"--patience", "N", Sugar::kNumber, app::kRun, "patience", "Stop after N validations without improvement"},
    {"--best-by", "METRIC", Sugar::kText, app::kRun, "best_by", "bleu, chrf or loss"},
    kMaxSourceLength,
    {"--max-target-length", "N", Sugar::kNumber, app::kData, "max_target_length", "Cut targets to this many tokens"},
    kVocab, kVocabSize};

constexpr Sugar kDecodingFlags[] = {
    {"--beam", "N", Sugar::kNumber, app::kDecoding, "beam", "1 is greedy; the default is 4"},
    {"--batch-size", "N", Sugar::kNumber, app::kDecoding, "batch_size", "Sentences at once; it changes no output"},
    {"--max-length", "N", Sugar::kNumber, app::kDecoding, "max_length", "The most tokens in an output"},
    kMaxSourceLength};
// clang-format on

constexpr Sugar kBenchFlags[] = {kVocabSize,    kData,  kSourceColumn,
                                 kTargetColumn, kVocab, kBatchSize};

// Users' text is always quoted, so that it cannot be read as gin.
std::string GinValue(const Sugar& sugar, const std::vector<std::string>& words) {
  if (sugar.kind == Sugar::kText) return gin::Quote(words[0]);
  if (sugar.kind == Sugar::kFiles) {
    std::vector<std::string> quoted;
    std::transform(words.begin(), words.end(), std::back_inserter(quoted), gin::Quote);
    return fmt::format("[{}]", fmt::join(quoted, ", "));
  }
  const std::string& word = words[0];
  char* end = nullptr;
  errno = 0;
  const int64_t whole = std::strtoll(word.c_str(), &end, 10);
  if (!word.empty() && *end == '\0' && errno == 0) return std::to_string(whole);
  const double number = std::strtod(word.c_str(), &end);
  if (word.empty() || *end != '\0' || !std::isfinite(number)) {
    throw InputError("{} takes a number, not '{}'", sugar.flag, word);
  }
  return fmt::format("{}", number);
}

class CommandLine {
 public:
  explicit CommandLine(Flags& flags) : flags_(flags) {
    root_.set_version_flag("--version", "pentad " PENTAD_VERSION);
    root_.allow_extras();
    root_.option_defaults()->take_last();
    AddTrain();
    AddInferAndEval();
    AddTextCommands();
    AddBench();
    AddCommand(root_, "settings", "List every gin setting", "", RunSettings);
  }

  Command Parse(std::vector<std::string> arguments) {
    // CLI11 cannot declare a family of flags, so --gin.NAME=V becomes --gin_bindings=NAME=V.
    for (std::string& argument : arguments) {
      if (argument.starts_with("--gin.")) argument.replace(0, 6, "--gin_bindings=");
    }
    std::reverse(arguments.begin(), arguments.end());
    try {
      root_.parse(arguments);
    } catch (const CLI::Success& success) {
      root_.exit(success);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      RefuseLeftovers();
      throw InputError("{}. See '{} --help'.", error.what(), PathOfChosen());
    }
    RefuseLeftovers();
    const auto command = commands_.find(Chosen());
    if (command == commands_.end()) {
      throw InputError("'{}' needs a command: {}. See '{} --help'.", PathOfChosen(),
                       fmt::join(NamesIn(*Chosen(), false), ", "), PathOfChosen());
    }
    for (const std::string& text : gin_bindings_) {
      flags_.job.bindings.push_back({text, "--gin." + text.substr(0, text.find_first_of(" ="))});
    }
    return command->second;
  }

 private:
  CLI::App& AddCommand(CLI::App& parent, const char* name, const char* summary,
                       std::string_view example, Command command) {
    CLI::App& app = *parent.add_subcommand(name, summary);
    parent.require_subcommand(0, 1);
    app.footer(example.empty() ? "" : fmt::format("Example:\n  pentad {}", example));
    if (command != nullptr) commands_[&app] = command;
    return app;
  }

  void AddSugar(CLI::App& command, std::span<const Sugar> sugars) {
    for (const Sugar& sugar : sugars) {
      CLI::Option* option = command.add_option(
          sugar.flag,
          [this, &sugar](const CLI::results_t& words) {
            flags_.job.bindings.push_back({fmt::format("{}.{} = {}", sugar.configurable,
                                                       sugar.parameter, GinValue(sugar, words)),
                                           sugar.flag});
            return true;
          },
          sugar.help);
      if (sugar.kind == Sugar::kFiles) TakeFiles(*option);
      option->option_text(sugar.placeholder);
    }
  }

  static void TakeFiles(CLI::Option& option) {
    option.expected(1, 2)->allow_extra_args()->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  void AddJobFlags(CLI::App& command) {
    app::JobOptions& job = flags_.job;
    const auto repeatable = [&](const char* name, auto& values, const char* text,
                                const char* help) {
      return command.add_option(name, values, help)
          ->allow_extra_args(false)
          ->take_all()
          ->option_text(text);
    };
    repeatable("--gin_file", job.gin_files, "FILE", "A gin file; may be repeated");
    repeatable("--gin_bindings", gin_bindings_, "NAME=V",
               "A gin binding, also written --gin.NAME=V");
    repeatable("--gin_search_paths", job.gin_search_paths, "A,B",
               "Folders to look for gin files in")
        ->delimiter(',');
    command.add_option("--backend", job.backend, "cpu, or reference (slow and exact)")
        ->option_text("NAME");
    command.add_option("--threads", job.threads, "By default, every core that may be used")
        ->check(CLI::Range(1, 4096))
        ->option_text("N");
  }

  void AddPreset(CLI::App& command) {
    command
        .add_option("--preset", flags_.job.preset,
                    fmt::format("{}", fmt::join(app::PresetNames(), ", ")))
        ->option_text("NAME");
  }

  void AddPairFiles(CLI::App& command, const char* name) {
    TakeFiles(*command.add_option(name, flags_.files, kData.help)
                   ->required()
                   ->option_text(kData.placeholder));
    command.add_option(kSourceColumn.flag, flags_.source_column, kSourceColumn.help)
        ->option_text("C");
    command.add_option(kTargetColumn.flag, flags_.target_column, kTargetColumn.help)
        ->option_text("C");
  }

  void AddInput(CLI::App& command) {
    command.add_option("--input", flags_.input, "Instead of standard input")->option_text("FILE");
  }

  void AddScoreFlags(CLI::App& command) {
    command.add_option("--tokenize", flags_.tokenizer, "How BLEU splits words: 13a or intl")
        ->option_text("NAME");
    command.add_flag("--json", flags_.json, "Print one JSON object");
  }

  void AddTrain() {
    CLI::App& train = AddCommand(root_, "train", "Train a model on pairs of sentences, or resume",
                                 "train --data pairs.tsv --model-dir model --minutes 10", RunTrain);
    AddSugar(train, kTrainFlags);
    AddPreset(train);
    AddJobFlags(train);
  }

  void AddInferAndEval() {
    CLI::App& infer = AddCommand(root_, "infer", "Translate: one line out for each line in",
                                 "infer --model model --input spanish.txt", RunInfer);
    CLI::App& eval = AddCommand(root_, "eval", "Score a model on pairs: loss, BLEU and chrF",
                                "eval --model model --data test.tsv --json", RunEval);
    for (CLI::App* command : {&infer, &eval}) {
      command->add_option("--model", flags_.model, "A model directory, meaning its best checkpoint")
          ->required()
          ->option_text("MODEL");
      command->add_option("--step", flags_.step, "Use this checkpoint instead")->option_text("N");
    }
    AddInput(infer);
    infer.add_flag("--json", flags_.json, "Print JSON Lines");
    AddPairFiles(eval, "--data");
    AddScoreFlags(eval);
    for (CLI::App* command : {&infer, &eval}) {
      AddSugar(*command, kDecodingFlags);
      AddJobFlags(*command);
    }
  }

  void AddTextCommands() {
    CLI::App& metrics = AddCommand(root_, "metrics", "Score translations: BLEU and chrF",
                                   "metrics --hyp output.txt --ref english.txt", RunMetrics);
    metrics.add_option("--hyp", flags_.hypotheses, "The translations")
        ->required()
        ->option_text("FILE");
    metrics.add_option("--ref", flags_.references, "References; may be repeated")
        ->required()
        ->take_all()
        ->option_text("FILE");
    AddScoreFlags(metrics);

    CLI::App& data = AddCommand(root_, "data", "Look at data", "", nullptr);
    AddPairFiles(
        AddCommand(data, "show", "Print every example as it is read, in JSON Lines",
                   "data show spa-eng.zip --source-column 2 --target-column 1", RunDataShow),
        "files");
    CLI::App& demo = AddCommand(data, "demo", "Print generated Spanish-English pairs",
                                "data demo --count 1000 > pairs.tsv", RunDataDemo);
    demo.add_option("--count", flags_.count, "How many")
        ->check(CLI::Range(1, 2000000))
        ->option_text("N");
    demo.add_option("--seed", flags_.seed, "Another seed gives other pairs")->option_text("N");

    CLI::App& tokenize = AddCommand(root_, "tokenize", "Turn lines into token ids, or back",
                                    "tokenize --vocab model --input spanish.txt", RunTokenize);
    tokenize
        .add_option("--vocab", flags_.vocabulary, "A SentencePiece model, or a model directory")
        ->required()
        ->option_text(kVocab.placeholder);
    tokenize.add_flag("--decode", flags_.decode, "Read ids and print text");
    AddInput(tokenize);
  }

  void AddBench() {
    CLI::App& train =
        AddCommand(AddCommand(root_, "bench", "Measure speed and memory", "", nullptr), "train",
                   "Time the training step",
                   "bench train --preset transformer-tutorial --vocab-size 8000 --shape 128,16,16",
                   RunBenchTrain);
    AddPreset(train);
    train
        .add_option("--shape", flags_.shape,
                    "Random tokens with no padding; the default is 128,16,16")
        ->delimiter(',')
        ->take_all()
        ->check(CLI::Range(1, 1 << 20))
        ->option_text("BATCH,SOURCE,TARGET");
    train.add_option("--steps", flags_.steps, "Steps to time")
        ->check(CLI::Range(1, 1000000))
        ->option_text("N");
    train.add_flag("--json", flags_.json, "Print one JSON object");
    AddSugar(train, kBenchFlags);
    AddJobFlags(train);
  }

  const CLI::App* Chosen() const {
    const CLI::App* chosen = &root_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    return chosen;
  }

  std::string PathOfChosen() const {
    std::string path;
    for (const CLI::App* app = Chosen(); app != &root_; app = app->get_parent()) {
      path.insert(0, " " + app->get_name());
    }
    return "pentad" + path;
  }

  static std::vector<std::string> NamesIn(const CLI::App& command, bool flags) {
    std::vector<std::string> names;
    if (flags) {
      for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
    } else {
      for (const CLI::App* child : command.get_subcommands({})) names.push_back(child->get_name());
    }
    return names;
  }

  void RefuseLeftovers() const {
    std::vector<std::string> leftovers = root_.remaining(true);
    std::erase(leftovers, "--");
    if (leftovers.empty()) return;
    const bool is_flag = leftovers[0].starts_with('-');
    const std::string word =
        is_flag ? leftovers[0].substr(0, leftovers[0].find('=')) : leftovers[0];
    const std::vector<std::string> known = NamesIn(*Chosen(), is_flag);
    throw InputError("{} '{}' for '{}'.{} See '{} --help'.",
                     is_flag         ? "unknown flag"
                     : known.empty() ? "unexpected argument"
                                     : "unknown command",
                     word, PathOfChosen(), DidYouMean(word, known), PathOfChosen());
  }

  Flags& flags_;
  CLI::App root_{"Pentad trains and runs text-to-text Transformers.", "pentad"};
  std::map<const CLI::App*, Command> commands_;
  std::vector<std::string> gin_bindings_;
};

}  // namespace

Command ParseCommandLine(std::vector<std::string> arguments, Flags& flags) {
  return CommandLine(flags).Parse(std::move(arguments));
}

}  // namespace pentad::cli
