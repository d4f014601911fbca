#include "settings/gin_tasks.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/wording.h"
#include "data/builtin_tasks.h"
#include "gin/parser.h"

namespace pentad::settings {
namespace {

using gin::Arguments;
using ValueKind = gin::Expression::Kind;
using Strings = std::vector<std::string>;

constexpr const char* kTask = "pentad.Task";
constexpr const char* kMixture = "pentad.Mixture";

// What the factories of sources make. The flags for data are known only when a task is resolved.
using SourceMaker = std::function<data::Source(const plan::Data&)>;

data::Template TemplateOf(const gin::Value& value) {
  auto text = value.As<std::string>();
  try {
    return data::Template(std::move(text));
  } catch (const InputError& error) {
    value.Fail(error.what());
  }
}

double PositiveNumber(const gin::Value& value) {
  const auto number = value.As<double>();
  if (number <= 0) value.Fail("it should be above 0.");
  return number;
}

// The flags override what the source says.
io::ReadOptions ReadingOf(const plan::Data& flags, const Arguments& source) {
  io::ReadOptions reading = flags.reading;
  for (const auto& [name, option] : {std::pair("format", &reading.format),
                                     {"header", &reading.header},
                                     {"quotes", &reading.quotes},
                                     {"encoding", &reading.encoding}}) {
    if (option->empty()) *option = source.Get<std::optional<std::string>>(name).value_or("");
  }
  return reading;
}

bool AllowsDroppedRows(const plan::Data& flags, const Arguments& source) {
  return flags.allow_dropped_rows || source.Get<bool>("allow_dropped_rows");
}

data::SplitFiles SplitFilesOf(const Arguments& arguments) {
  const gin::Value splits = arguments["splits"];
  data::SplitFiles files;
  for (const auto& [split, paths] : splits.Entries()) {
    const Strings listed =
        paths.kind() == ValueKind::kString ? Strings{paths.As<std::string>()} : paths.As<Strings>();
    if (listed.empty()) paths.Fail("it should name a file.");
    files[split.As<std::string>()].assign(listed.begin(), listed.end());
  }
  if (files.empty()) splits.Fail("it should give the files of a split, as {'train': 'a.tsv'}.");
  return files;
}

std::vector<gin::Configurable> SourceConfigurables() {
  const gin::Parameter files = {"splits", std::nullopt,
                                "A dict from each split to a file or a list of files."};
  const gin::Parameter encoding = {"encoding", "None",
                                   "The encoding of the files, if it is not UTF-8."};
  const gin::Parameter format = {"format", "None", "As --format, such as 'csv'. Detected if None."};
  const gin::Parameter header = {"header", "None", "'yes' or 'no'. Detected if None."};
  const gin::Parameter quotes = {"quotes", "None", "'csv' or 'text'. Detected if None."};
  const gin::Parameter dropped = {"allow_dropped_rows", "False",
                                  "Lets any share of the rows be skipped."};
  return {
      {"pentad.TfdsSource",
       {{"tfds_name", std::nullopt, "Such as 'glue/sst2:1.0.0'."},
        {"splits", "{}", "A dict from the task's splits to TFDS's. If empty, they are the same."}},
       [](const Arguments& arguments) -> SourceMaker {
         return [arguments](const plan::Data& flags) {
           return data::TfdsSource(arguments.Get<std::string>("tfds_name"), flags.tfds_data_dir,
                                   arguments.Get<std::map<std::string, std::string>>("splits"));
         };
       }},
      {"pentad.TableSource",
       {files,
        {"columns", "[]", "Names for columns or aligned files that have no header."},
        encoding,
        format,
        header,
        quotes,
        dropped},
       [](const Arguments& arguments) -> SourceMaker {
         return [arguments](const plan::Data& flags) {
           return data::TableSource(SplitFilesOf(arguments),
                                    {.columns = arguments.Get<Strings>("columns"),
                                     .reading = ReadingOf(flags, arguments),
                                     .allow_dropped_rows = AllowsDroppedRows(flags, arguments)});
         };
       }},
      {"pentad.TextSource",
       {files, encoding, format, header, quotes, dropped},
       [](const Arguments& arguments) -> SourceMaker {
         return [arguments](const plan::Data& flags) {
           return data::TextSource(SplitFilesOf(arguments), ReadingOf(flags, arguments),
                                   AllowsDroppedRows(flags, arguments));
         };
       }},
      {"pentad.TfExampleSource",
       {files, {"file_type", "'tfrecord'", "'tfrecord' or 'array_record'."}},
       [](const Arguments& arguments) -> SourceMaker {
         const Strings types = {"tfrecord", "array_record"};
         return [arguments,
                 type = types[arguments["file_type"].IndexAmong(types)]](const plan::Data&) {
           return data::TfExampleSource(SplitFilesOf(arguments), type);
         };
       }}};
}

std::vector<gin::Configurable> ObjectiveConfigurables() {
  return {
      {"pentad.SpanCorruption",
       {{"noise_density", "0.15", "The share of the tokens that is removed."},
        {"mean_span_length", "3.0", "The mean length of a removed span."}},
       [](const Arguments& arguments) -> data::Objective {
         return data::SpanCorruption{arguments["noise_density"].AsDouble(0.001, 0.99),
                                     arguments["mean_span_length"].AsDouble(1, 1e6)};
       }},
      {"pentad.PrefixLm", {}, [](const Arguments&) -> data::Objective { return data::PrefixLm{}; }},
      {"pentad.PlainLm", {}, [](const Arguments&) -> data::Objective { return data::PlainLm{}; }},
      {"pentad.MixtureOfDenoisers",
       {{"regular_prefix", "'[NLU]'", "Starts the inputs of UL2's R-denoisers."},
        {"sequential_prefix", "'[S2S]'", "Starts the inputs of UL2's S-denoiser."},
        {"extreme_prefix", "'[NLG]'", "Starts the inputs of UL2's X-denoisers."}},
       [](const Arguments& arguments) -> data::Objective {
         return data::MixtureOfDenoisers{
             data::Ul2Denoisers(arguments.Get<std::string>("regular_prefix"),
                                arguments.Get<std::string>("sequential_prefix"),
                                arguments.Get<std::string>("extreme_prefix"))};
       }}};
}

data::Rate RateOf(const gin::Value& value) {
  if (value.kind() == ValueKind::kCall || value.kind() == ValueKind::kReference) {
    return value.As<data::RateBySize>();
  }
  return value.AsDouble(0);
}

Strings MetricsOf(const gin::Value& list) {
  Strings known = metrics::MetricNames();
  known.emplace_back(data::kPerplexity);
  Strings names;
  for (const gin::Value& item : list.Items()) names.push_back(known[item.IndexAmong(known)]);
  return names;
}

// Files are named after tasks, so a nested scope must not look like a path.
std::string NameOfScope(const Arguments& arguments) {
  std::string name = arguments.scope();
  std::replace(name.begin(), name.end(), '/', '_');
  return name;
}

class TaskResolver {
 public:
  TaskResolver(const gin::Config& config, const plan::Data& flags)
      : config_(config), flags_(flags) {
    for (const data::TaskOrMixture& part : data::BuiltInTasks(flags.tfds_data_dir))
      built_in_.emplace(data::NameOf(part), part);
    for (const gin::Statement& statement :
         gin::ParseStatements(config.ToText(), {"the bindings"})) {
      if (statement.kind != gin::Statement::Kind::kBlock || statement.scope.empty()) continue;
      if (statement.name == kTask || statement.name == kMixture) {
        declared_.emplace(statement.scope, statement.name);
      }
    }
  }

  data::TaskOrMixture Resolve(const gin::Value& value) {
    if (value.kind() == ValueKind::kCall || value.kind() == ValueKind::kReference) {
      return Build(value.As<Arguments>(), value.Statement());
    }
    return Resolve(value.As<std::string>(), value.Statement());
  }

  // `use` says where the name was given.
  data::TaskOrMixture Resolve(const std::string& name, const std::string& use) {
    if (declared_.count(name) > 1)
      throw InputError("{}, but that is both a task and a mixture. Rename one.", use);
    if (const auto found = declared_.find(name); found != declared_.end())
      return Build(config_.ArgumentsOf(name + "/" + found->second), use);
    if (const auto found = built_in_.find(name); found != built_in_.end()) return found->second;
    Strings names;
    for (const auto& entry : declared_) names.push_back(entry.first);
    for (const auto& entry : built_in_) names.push_back(entry.first);
    throw InputError(
        "{}, but there is no such task or mixture.{} Declare your own under a scope, as in my_task/pentad.Task.source = @pentad.TableSource(); see docs/tasks.md.",
        use, DidYouMean(name, names));
  }

 private:
  data::TaskOrMixture Build(const Arguments& arguments, const std::string& use) {
    if (arguments.name() != kTask && arguments.name() != kMixture)
      throw InputError(
          "{}, but it should be a name, @scope/pentad.Task() or @scope/pentad.Mixture().", use);
    if (arguments.scope().empty())
      throw InputError("{}, but it needs a scope as its name, as in @my_name/{}().", use,
                       arguments.name());
    if (arguments.name() == kTask) return BuildTask(arguments);
    if (std::count(open_mixtures_.begin(), open_mixtures_.end(), arguments.scope()) > 0) {
      throw InputError("{}, but that mixture would then contain itself.", use);
    }
    open_mixtures_.push_back(arguments.scope());
    data::Mixture mixture = BuildMixture(arguments);
    open_mixtures_.pop_back();
    return mixture;
  }

  data::Task BuildTask(const Arguments& arguments) const {
    const gin::Value inputs = arguments["inputs"];
    const gin::Value group = arguments["group"];
    const auto objective = arguments.Get<std::optional<data::Objective>>("objective");
    if (objective && !inputs.IsNone()) {
      inputs.Fail("the objective makes the inputs out of the targets. Remove one or the other.");
    }
    if (!objective && inputs.IsNone()) {
      gin::FailAt(arguments["source"].location(),
                  fmt::format("the task {} needs either inputs, such as 'summarize: {{text}}', or "
                              "an objective, such as @pentad.SpanCorruption().",
                              NameOfScope(arguments)));
    }
    data::Task task = data::TemplateTask(
        NameOfScope(arguments), arguments.Get<SourceMaker>("source")(flags_),
        {.inputs = objective ? data::Template("") : TemplateOf(inputs),
         .targets = TemplateOf(arguments["targets"]),
         .label_names = arguments.Get<Strings>("label_names"),
         .references = arguments.Get<std::optional<std::string>>("references"),
         .group = group.IsNone() ? std::nullopt : std::optional(TemplateOf(group))});
    task.metrics = MetricsOf(arguments["metrics"]);
    task.objective = objective.value_or(data::TextToText{});
    return task;
  }

  data::Mixture BuildMixture(const Arguments& arguments) {
    data::Mixture mixture = {NameOfScope(arguments), {}};
    const gin::Value tasks = arguments["tasks"];
    for (const gin::Value& item : tasks.Items()) {
      if (item.kind() != ValueKind::kTuple && item.kind() != ValueKind::kList) {
        mixture.members.push_back({Resolve(item), RateOf(arguments["default_rate"])});
        continue;
      }
      const std::vector<gin::Value> pair = item.Items();
      if (pair.size() != 2) item.Fail("it should be a task, or a task and its rate: ('name', 2).");
      mixture.members.push_back({Resolve(pair[0]), RateOf(pair[1])});
    }
    if (mixture.members.empty()) tasks.Fail("a mixture needs at least one task.");
    return mixture;
  }

  const gin::Config& config_;
  const plan::Data& flags_;
  std::map<std::string, data::TaskOrMixture> built_in_;
  // From a scope to kTask or kMixture.
  std::multimap<std::string, std::string> declared_;
  Strings open_mixtures_;
};

}  // namespace

std::vector<gin::Configurable> TaskConfigurables() {
  std::vector<gin::Configurable> all = {
      {kTask,
       {{"source", std::nullopt, "Where the records are, such as @pentad.TableSource()."},
        {"inputs", "None", "A template, such as 'summarize: {text}'. None with an objective."},
        {"targets", std::nullopt, "A template for the target, or for the text of an objective."},
        {"label_names", "[]", "If given, a target of 0 becomes the first name, and so on."},
        {"references", "None", "A field that lists every right answer. The target if None."},
        {"group", "None", "A template that is equal for examples that a metric takes together."},
        {"metrics", "[]", "Names of scores, such as 'accuracy', 'rouge' or 'perplexity'."},
        {"objective", "None",
         "Makes examples from plain text, as @pentad.SpanCorruption() does."}}},
      {kMixture,
       {{"tasks", std::nullopt, "A list of tasks or mixtures, each alone or as (task, rate)."},
        {"default_rate", "1.0", "For those given alone: a number, or @pentad.RateBySize()."}}},
      {"pentad.RateBySize",
       {{"scale", "1.0", "Multiplies the number of records in the split 'train'."},
        {"maximum", "None", "An upper limit on the number of records times the scale."},
        {"temperature", "1.0",
         "The scaled and limited number of records is raised to one over this, to give the rate."}},
       [](const Arguments& arguments) {
         data::RateBySize rate = {.scale = PositiveNumber(arguments["scale"]),
                                  .temperature = PositiveNumber(arguments["temperature"])};
         if (!arguments["maximum"].IsNone()) rate.maximum = PositiveNumber(arguments["maximum"]);
         return rate;
       }}};
  for (const auto& more : {SourceConfigurables(), ObjectiveConfigurables()}) {
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

data::TaskOrMixture ResolveTask(const gin::Value& name, const gin::Config& config,
                                const plan::Data& data) {
  return TaskResolver(config, data).Resolve(name);
}

data::TaskOrMixture ResolveTask(const plan::Settings& settings, const gin::Config& config) {
  return TaskResolver(config, settings.data)
      .Resolve(settings.data.task, settings.OriginOf(&settings.data.task)->statement);
}

}  // namespace pentad::settings
