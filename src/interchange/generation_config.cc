#include "interchange/generation_config.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/log.h"
#include "checkpoint/contained.h"
#include "decode/passage.h"

namespace pentad::interchange {
namespace {

using nlohmann::json;

constexpr const char* kGenerationFile = "generation_config.json";
// What transformers has no key for.
constexpr const char* kOwnKey = "pentad";
// The settings that transformers has under other names.
constexpr std::pair<const char*, const char*> kSharedSettings[] = {
    {"num_beams", "beam"},
    {"length_penalty", "length_penalty"},
    {"no_repeat_ngram_size", "no_repeat_ngram"},
    {"repetition_penalty", "repetition_penalty"},
    {"min_length", "min_length"},
    {"early_stopping", "stops_early"},
    {"renormalize_logits", "renormalizes"},
    {"max_new_tokens", "max_length"},
    {"temperature", "temperature"},
    {"top_k", "top_k"},
    {"top_p", "top_p"}};

void SetFrom(const json& value, const Field& field, std::string_view key) {
  if (value.is_string() && field.kind != Field::kText)
    throw InputError("{} is {}, but it should have no quotes", key, value.dump());
  const auto read = [&]() -> FieldValue {
    if (value.is_null() && field.takes_none) return {};
    if (field.kind == Field::kSwitch) return value.get<bool>();
    if (field.kind == Field::kInteger) return value.get<int64_t>();
    if (field.kind == Field::kReal) return value.get<double>();
    if (field.kind == Field::kText) return value.get<std::string>();
    return value.get<plan::Texts>();
  }();
  if (const std::string objection = field.Objection(read); !objection.empty())
    throw InputError("{} is {}, but {}", key, Spelled(read), objection);
  field.set(read);
}

json AsJson(const FieldValue& value) {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return json();
        } else {
          return json(held);
        }
      },
      value);
}

// Leaves each meaning under one key.
void Simplify(json& file) {
  for (auto entry = file.begin(); entry != file.end();)
    entry = entry->is_null() ? file.erase(entry) : std::next(entry);
  if (!file.value("do_sample", false)) {
    for (const char* key : {"temperature", "top_k", "top_p"}) file.erase(key);
  } else if (file.emplace("top_k", 50).first->get<int64_t>() == 0) {
    file.erase("top_k");
  }
  // transformers' plain lengths count the decoder's start, and its new tokens do not count the end.
  if (file.contains("max_length"))
    file.emplace("max_new_tokens", file["max_length"].get<int64_t>() - 1);
  if (file.value("force_bos_token_to_be_generated", false) && file.contains("bos_token_id"))
    file["forced_bos_token_id"] = file["bos_token_id"];
  // That differs only in how long the search goes on.
  if (file.value("early_stopping", json()) == "never") file["early_stopping"] = false;
  if (file.contains("min_new_tokens"))
    file["min_length"] = file["min_new_tokens"].get<int64_t>() + 1;
}

void ReadSpecialIds(const json& file, const text::Vocabulary& vocabulary,
                    plan::Settings& settings) {
  plan::Decoding& search = settings.decoding;
  const auto ids_at = [&](const char* key) {
    const json value = file.value(key, json::array());
    auto ids =
        value.is_array() ? value.get<std::vector<int32_t>>() : std::vector{value.get<int32_t>()};
    if (std::ranges::any_of(ids, [&](int32_t id) { return id < 0 || id >= vocabulary.size(); }))
      throw InputError("{} is {}, but the vocabulary has {} ids", key, value.dump(),
                       vocabulary.size());
    return ids;
  };
  for (const int32_t id : ids_at("eos_token_id")) {
    if (id != vocabulary.special().end) search.end_ids.push_back(std::to_string(id));
  }
  search.forces_end = !ids_at("forced_eos_token_id").empty();
  for (const int32_t id : ids_at("decoder_start_token_id"))
    settings.vocabulary.special.decoder_start = id;

  const std::vector<int32_t> forced = ids_at("forced_bos_token_id");
  // mBART-25 is told its language by the decoder's start, and the others by their first token.
  const std::string language = vocabulary.LanguageWithId(
      forced.empty() ? settings.vocabulary.special.decoder_start : forced[0]);
  if (!language.empty()) {
    settings.vocabulary.languages.target = language;
  } else if (vocabulary.language_ids().empty() && forced != vocabulary.frame().before_target) {
    search.first_id = forced.empty() ? -1 : forced[0];
  }
}

void ReadSearch(json file, const text::Vocabulary& vocabulary, plan::Settings& settings) {
  Simplify(file);
  ReadSpecialIds(file, vocabulary, settings);
  const Fields fields = settings.ListFields();
  plan::Decoding& search = settings.decoding;
  for (const auto& [key, name] : kSharedSettings) {
    if (file.contains(key)) SetFrom(file[key], fields.Named(std::string("Decoding.") + name), key);
  }
  if (file.value("do_sample", false)) {
    search.search = "sample";
  } else if (file.contains("num_beams") || file.contains("length_penalty")) {
    search.search = "transformers";
  }
  for (const json& id : file.value("suppress_tokens", json::array()))
    search.banned_ids.push_back(std::to_string(id.get<int32_t>()));
  for (const json& ids : file.value("bad_words_ids", json::array()))
    search.banned_ids.push_back(fmt::format("{}", fmt::join(ids.get<std::vector<int32_t>>(), " ")));

  const json lacking = {{"num_beam_groups", 1},
                        {"num_return_sequences", 1},
                        {"diversity_penalty", 0},
                        {"encoder_no_repeat_ngram_size", 0},
                        {"encoder_repetition_penalty", 1},
                        {"typical_p", 1},
                        {"min_p", 0},
                        {"penalty_alpha", 0},
                        {"begin_suppress_tokens", json::array()},
                        {"sequence_bias", nullptr},
                        {"exponential_decay_length_penalty", nullptr}};
  for (const auto& [key, neutral] : lacking.items()) {
    if (file.value(key, neutral) != neutral)
      LogInfo(
          "{} sets {}, which Pentad's searches lack, so outputs may differ from those of transformers.",
          kGenerationFile, key);
  }

  // Where the file has been edited since the export, the edit counts.
  const json own = file.value(kOwnKey, json::object());
  for (const auto& [name, entry] : own.items()) {
    const json stands_for = entry.value("written", json::object());
    const auto items = stands_for.items();
    const bool is_unedited = std::all_of(items.begin(), items.end(), [&](const auto& item) {
      return file.value(item.key(), json()) == item.value();
    });
    const auto field = std::ranges::find(fields, "Decoding." + name, &Field::full_name);
    if (is_unedited && field != fields.end()) SetFrom(entry.at("value"), *field, name);
  }
}

}  // namespace

void ReadGenerationConfig(const std::filesystem::path& folder, const text::Vocabulary& vocabulary,
                          plan::Settings& settings) {
  // Older models keep these settings among the others.
  const char* const name = exists(folder / kGenerationFile) ? kGenerationFile : "config.json";
  const std::filesystem::path path = folder / name;
  try {
    ReadSearch(json::parse(checkpoint::ReadBoundedFile(checkpoint::PathWithin(folder, name),
                                                       checkpoint::kLargestSettings)),
               vocabulary, settings);
  } catch (const json::exception& error) {
    throw InputError("{}: {}", path.string(), error.what());
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

void WriteGenerationConfig(const std::filesystem::path& folder, const plan::Settings& settings,
                           const text::Vocabulary& vocabulary) {
  const plan::Decoding& search = settings.decoding;
  const text::SpecialIds& special = vocabulary.special();
  json file = {{"decoder_start_token_id", special.decoder_start},
               {"pad_token_id", special.pad},
               {"eos_token_id", special.end}};
  const Fields fields = settings.ListFields();
  const auto value_of = [&](const std::string& name) {
    return AsJson(fields.Named("Decoding." + name).get());
  };
  for (const auto& [key, name] : kSharedSettings) {
    if (!value_of(name).is_null()) file[key] = value_of(name);
  }
  const auto keep = [&](const char* name, const std::vector<std::string>& keys = {}) {
    json& entry = file[kOwnKey][name] = {{"value", value_of(name)}};
    for (const std::string& key : keys) entry["written"][key] = file.value(key, json());
  };
  if (search.samples()) {
    file.update({{"do_sample", true}, {"num_beams", 1}, {"top_k", search.top_k.value_or(0)}});
    file.erase("length_penalty");
  } else if (search.search != "transformers") {
    // At 25 tokens, a power of the length grows as fast as our penalty does if it is 5/6 of ours.
    file["length_penalty"] = search.beam > 1 ? search.length_penalty.value_or(0.6) * 5 / 6 : 1;
    keep("search", {"length_penalty", "do_sample"});
    keep("length_penalty", {"length_penalty"});
  }
  if (!search.max_length) {
    const int64_t most = settings.architecture().most_positions();
    const int64_t new_tokens =
        std::min(std::max<int64_t>(search.least_room, 1024), most > 0 ? most - 1 : INT64_MAX);
    // As max_new_tokens, a limit that nobody asked for would override a caller's max_length.
    file["max_length"] = new_tokens + 1;
    keep("max_length");
    // That is what Simplify makes of it.
    file[kOwnKey]["max_length"]["written"]["max_new_tokens"] = new_tokens;
  }
  decode::GeneratorOptions bans = settings.Generation();
  bans.text = {.raw = search.raw, .first_id = search.first_id, .banned = search.banned};
  const decode::PassageMaker maker(vocabulary, bans);
  const decode::Steering& steering = maker.options().search.steering;
  if (!maker.start().empty()) file["forced_bos_token_id"] = maker.start()[0];
  if (steering.forces_end) file["forced_eos_token_id"] = special.end;
  if (!steering.other_ends.empty()) file["eos_token_id"] = json::array({special.end});
  for (const int32_t id : steering.other_ends) file["eos_token_id"].push_back(id);
  file["bad_words_ids"] = steering.banned;
  if (file["bad_words_ids"].empty()) file.erase("bad_words_ids");
  for (const char* name : {"banned", "banned_ids"})
    keep(name, {"bad_words_ids", "suppress_tokens"});
  for (const char* name : {"least_room", "prefix", "sentences", "labels"}) keep(name);
  if (!settings.data.label_names.empty())
    file[kOwnKey]["labels"]["value"] = settings.data.label_names;
  file[kOwnKey]["version"] = {{"value", 1}};
  WriteFileAtomically(folder / kGenerationFile, file.dump(2) + '\n');
}

}  // namespace pentad::interchange
