#include "cli/command_line.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/suggest.h"
#include "cli/sugar.h"

namespace pentad::cli {
namespace {

class CommandLine {
 public:
  explicit CommandLine(Flags& flags) : flags_(flags) {
    root_.set_version_flag("--version", "pentad " PENTAD_VERSION);
    root_.allow_extras();
    root_.option_defaults()->take_last();
    AddTrain();
    AddInferAndEval();
    AddTextCommands();
    AddConvert();
    AddBench();
    AddCommand(root_, "settings", "List every gin setting", "", RunSettings);
  }

  Command Parse(std::vector<std::string> arguments) {
    // CLI11 cannot declare a family of flags, so --gin.NAME=V becomes --gin_bindings=NAME=V.
    for (std::string& argument : arguments) {
      if (argument.starts_with("--gin.")) argument.replace(0, 6, "--gin_bindings=");
    }
    if (!arguments.empty() && arguments[0] == "help") {
      arguments.erase(arguments.begin());
      arguments.emplace_back("--help");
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
      const auto bind = [this, &sugar](const CLI::results_t& words) {
        flags_.job.bindings.push_back({BindingFor(sugar, words), sugar.flag});
        return true;
      };
      if (sugar.kind == Sugar::kSwitch) {
        command.add_flag_callback(
            sugar.flag, [bind] { bind({}); }, sugar.help);
        continue;
      }
      CLI::Option* option = command.add_option(sugar.flag, bind, sugar.help);
      if (sugar.kind == Sugar::kWords) option->delimiter(',')->take_all();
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
    AddTfdsFolder(command);
    command.add_option("--backend", job.backend, "cpu, or reference (slow and exact)")
        ->option_text("NAME");
    command.add_option("--threads", job.threads, "By default, every core that may be used")
        ->check(CLI::Range(1, 4096))
        ->option_text("N");
  }

  void AddTfdsFolder(CLI::App& command) {
    command
        .add_option("--tfds_data_dir", flags_.job.tfds_data_dir,
                    "By default, $TFDS_DATA_DIR or ~/tensorflow_datasets")
        ->option_text("DIR");
  }

  void AddModelChoice(CLI::App& command, const char* name) {
    command
        .add_option(name, flags_.model,
                    "A Pentad, Hugging Face or T5X folder, or a Hugging Face name")
        ->option_text("MODEL");
    command.add_option("--step", flags_.step, "Use this checkpoint, not the best")
        ->option_text("N");
    command
        .add_option("--vocab", flags_.vocabulary, "For a T5X checkpoint with an unusual vocabulary")
        ->option_text("FILE");
  }

  void AddConvert() {
    CLI::App& convert = AddCommand(root_, "convert", "Write a model in another format",
                                   "convert model out --to hf", RunConvert);
    AddModelChoice(convert, "model");
    convert.get_option("model")->required();
    convert.add_option("out", flags_.output, "A new folder")->required()->option_text("OUT");
    convert.add_option("--to", flags_.format, "pentad, hf or t5x")
        ->required()
        ->check(CLI::IsMember({"pentad", "hf", "t5x"}))
        ->option_text("FORMAT");
    convert.add_option("--dtype", flags_.dtype, "f32 or, for hf, bf16 or f16")
        ->check(CLI::IsMember({"f32", "bf16", "f16"}))
        ->option_text("TYPE");
  }

  void AddImport(CLI::App& data) {
    CLI::App& command = AddCommand(
        data, "import", "Write one split of a TensorFlow Datasets folder",
        "data import wmt_t2t_translate/de-en:1.0.0 --split train --columns de,en train.de train.en",
        RunDataImport);
    command.add_option("name", flags_.name, "The data set")
        ->required()
        ->option_text("NAME:VERSION");
    command.add_option("files", flags_.files, "A table, or a file for each column")
        ->required()
        ->take_all()
        ->option_text("FILE...");
    command.add_option("--split", flags_.split, "Such as train")->required()->option_text("S");
    command.add_option("--columns", flags_.columns, "Their names")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->take_all()
        ->option_text("A,B");
    AddTfdsFolder(command);
  }

  void AddPreset(CLI::App& command) {
    command.add_option("--preset", flags_.job.preset, "Such as transformer-base or t5-1.1-small")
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
    CLI::App& train = AddCommand(root_, "train", "Train or fine-tune a model, or resume",
                                 "train --data pairs.tsv --model-dir model --minutes 10", RunTrain);
    AddSugar(train, kTrainFlags);
    AddPreset(train);
    AddJobFlags(train);
    train
        .add_option_function<std::string>(
            "--seqio_additional_cache_dirs",
            [](const std::string&) {
              LogWarning(
                  "--seqio_additional_cache_dirs has no effect: Pentad reads no seqio caches");
            })
        ->group("");
  }

  void AddInferAndEval() {
    CLI::App& infer = AddCommand(root_, "infer", "Translate: one line out for each line in",
                                 "infer --model model --input spanish.txt", RunInfer);
    CLI::App& eval = AddCommand(root_, "eval", "Score a model on pairs",
                                "eval --model model --data test.tsv --json", RunEval);
    for (CLI::App* command : {&infer, &eval}) AddModelChoice(*command, "--model");
    AddInput(infer);
    infer.add_flag("--json", flags_.json, "Print JSON Lines");
    AddSugar(infer, kInferFlags);
    AddPairFiles(eval, "--data");
    eval.get_option("--data")->required(false);
    eval.add_option("--predictions", flags_.predictions,
                    "Write each output and the score of each target here")
        ->option_text("FILE");
    AddSugar(eval, kEvalFlags);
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
    AddImport(data);
    CLI::App& demo = AddCommand(data, "demo", "Print generated Spanish-English pairs",
                                "data demo --count 1000 > pairs.tsv", RunDataDemo);
    demo.add_option("--count", flags_.count, "How many")
        ->check(CLI::Range(1, 2000000))
        ->option_text("N");
    demo.add_option("--seed", flags_.seed, "Another seed gives other pairs")->option_text("N");

    CLI::App& tokenize = AddCommand(root_, "tokenize", "Turn lines into token ids, or back",
                                    "tokenize --vocab model --input spanish.txt", RunTokenize);
    tokenize.add_option("--vocab", flags_.vocabulary, "A SentencePiece model, or any MODEL")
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
