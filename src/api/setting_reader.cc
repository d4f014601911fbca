#include "api/setting_reader.h"

#include <algorithm>

#include "base/log.h"
#include "base/wording.h"
#include "comm/world.h"

namespace pentad {

const char* Version() { return PENTAD_VERSION; }

namespace api {
namespace {

std::string WithUnderscores(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

Jobs JobOf(Accepted accepted) { return accepted == Accepted::kTraining ? kTraining : kInferring; }

bool IsAmong(const Field& field, Accepted accepted) {
  if (accepted == Accepted::kDevices) {
    const std::vector<std::string> names = {"backend",
                                            "threads",
                                            "plugin",
                                            "devices",
                                            "process_count",
                                            "process_index",
                                            "coordinator_address"};
    return std::ranges::count(names, field.name) > 0;
  }
  // A model takes its texts from the caller, and reads no files.
  const bool reads_files = field.group == "PairData" && field.name != "truncate" &&
                           (field.role == About::kOfData || field.role == About::kLocation);
  return accepted == Accepted::kTraining ||
         (!reads_files && (accepted == Accepted::kModel || !field.group.empty()));
}

const std::string& TextOf(const Setting& setting) {
  if (setting.words.size() != 1)
    throw InputError("{} takes one value, not {}", setting.name, setting.words.size());
  return setting.words[0];
}

}  // namespace

settings::Request RequestOf(const Settings& given, Accepted accepted) {
  settings::Request request;
  std::map<std::string, std::function<void(const Setting&)>> takers;
  for (const Field* field : settings::FlagsOf(JobOf(accepted))) {
    if (!IsAmong(*field, accepted)) continue;
    takers[WithUnderscores(field->flag_name().substr(2))] = [&, field](const Setting& one) {
      request.Give(*field, one.words, one.name);
    };
  }
  if (accepted == Accepted::kModel || accepted == Accepted::kTraining) {
    takers["gin_file"] = [&](const Setting& one) {
      std::ranges::copy(one.words, std::back_inserter(request.gin_files));
    };
    takers["gin_search_paths"] = [&](const Setting& one) {
      std::ranges::copy(one.words, std::back_inserter(request.gin_search_paths));
    };
  }
  if (accepted == Accepted::kTraining)
    takers["preset"] = [&](const Setting& one) { request.preset = TextOf(one); };

  constexpr std::string_view kGin = "gin.";
  for (const Setting& setting : given) {
    const std::string name = WithUnderscores(setting.name);
    if (accepted != Accepted::kDevices && name.starts_with(kGin)) {
      request.bindings.push_back(
          {.text = setting.name.substr(kGin.size()) + " = " + TextOf(setting),
           .origin = setting.name});
    } else if (const auto taker = takers.find(name); taker != takers.end()) {
      taker->second(setting);
    } else {
      std::vector<std::string> known;
      for (const auto& [other, take] : takers) known.push_back(other);
      throw InputError("there is no setting '{}' here.{}", setting.name, DidYouMean(name, known));
    }
  }
  return request;
}

Settings WithoutTranslateOptions(const Settings& given, jobs::TranslateOptions& options) {
  const std::map<std::string, std::string*> texts = {{"format", &options.format},
                                                     {"encoding", &options.encoding},
                                                     {"source_column", &options.source_column},
                                                     {"target_column", &options.target_column}};
  Settings rest;
  for (const Setting& setting : given) {
    if (const auto text = texts.find(WithUnderscores(setting.name)); text != texts.end()) {
      *text->second = TextOf(setting);
    } else if (setting.name == "glossary" || setting.name == "reuse") {
      (setting.name == "reuse" ? options.reuse : options.glossary)
          .assign(setting.words.begin(), setting.words.end());
    } else {
      rest.push_back(setting);
    }
  }
  return rest;
}

plan::Plan PlanOf(const Settings& given, Accepted accepted) {
  plan::Plan plan = settings::ReadPlan(RequestOf(given, accepted), JobOf(accepted));
  if (!comm::World().is_leader()) SilenceLog();
  return plan;
}

}  // namespace api
}  // namespace pentad
