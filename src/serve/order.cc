#include "serve/order.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <utility>

#include <fmt/ranges.h>
#include "base/wording.h"
#include "serve/refusal.h"

namespace pentad::serve {
namespace {

constexpr int64_t kMostOutputs = 128, kMostStops = 16;
constexpr int64_t kLargestInteger = std::numeric_limits<int64_t>::max();

// The fields of a JSON object, in which null means absent. A client's values are never copied or
// printed, since both recurse as deep as the client cares to nest.
class Fields {
 public:
  explicit Fields(const nlohmann::json& object) : object_(object) {}

  [[noreturn]] static void Fail(const std::string& name, std::string_view rule,
                                Refusal::Kind kind = Refusal::kInvalid) {
    throw Refusal(kind, fmt::format("'{}' {}.", name, rule), name);
  }

  const nlohmann::json* Find(const std::string& name) {
    known_.push_back(name);
    const auto found = object_.find(name);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  bool Flag(const std::string& name, bool fallback = false) {
    const nlohmann::json* value = Find(name);
    if (value && !value->is_boolean()) Fail(name, "must be true or false");
    return value ? value->get<bool>() : fallback;
  }

  std::optional<std::string> Text(const std::string& name) {
    const nlohmann::json* value = Find(name);
    if (!value) return std::nullopt;
    if (!value->is_string()) Fail(name, "must be a string");
    return value->get<std::string>();
  }

  // One string counts as a list.
  std::vector<std::string> Texts(const std::string& name) {
    const nlohmann::json* value = Find(name);
    if (!value) return {};
    if (value->is_string()) return {value->get<std::string>()};
    if (!value->is_array() || !std::all_of(value->begin(), value->end(),
                                           [](const auto& item) { return item.is_string(); })) {
      Fail(name, "must be a string or a list of strings");
    }
    return value->get<std::vector<std::string>>();
  }

  std::optional<int64_t> Integer(const std::string& name, int64_t least, int64_t most) {
    const nlohmann::json* value = Find(name);
    if (!value) return std::nullopt;
    const bool fits = value->is_number_unsigned()
                          ? std::cmp_less_equal(value->get<uint64_t>(), most)
                          : value->is_number_integer();
    if (!fits || value->get<int64_t>() < least) {
      Fail(name, fmt::format("must be a whole number from {} to {}", least, most));
    }
    return value->get<int64_t>();
  }

  std::optional<double> Number(const std::string& name, double least, double most) {
    const nlohmann::json* value = Find(name);
    if (!value) return std::nullopt;
    if (!value->is_number() || value->get<double>() < least || value->get<double>() > most) {
      Fail(name, fmt::format("must be a number from {} to {}", least, most));
    }
    return value->get<double>();
  }

  // For a field that we lack, which some clients always send with the value that does nothing.
  void AllowOnly(const std::string& name, const nlohmann::json& neutral) {
    const nlohmann::json* value = Find(name);
    if (value && *value != neutral) {
      Fail(name, "is not supported; leave it out", Refusal::kUnsupported);
    }
  }

  void RefuseOthers() const {
    constexpr size_t kLongestName = 64;
    for (auto field = object_.begin(); field != object_.end(); ++field) {
      if (field->is_null() || std::ranges::count(known_, field.key()) > 0) continue;
      const std::string name = field.key().substr(0, kLongestName);
      throw Refusal(Refusal::kUnsupported,
                    fmt::format("There is no field '{}'.{}", name, DidYouMean(name, known_)), name);
    }
  }

 private:
  const nlohmann::json& object_;
  std::vector<std::string> known_;
};

nlohmann::json ParseBody(std::string_view body) {
  nlohmann::json object;
  try {
    object = nlohmann::json::parse(body);
  } catch (const nlohmann::json::parse_error& error) {
    throw Refusal(Refusal::kInvalid,
                  fmt::format("The body is not valid JSON in UTF-8, at byte {}.", error.byte));
  } catch (const nlohmann::json::out_of_range&) {
    throw Refusal(Refusal::kInvalid, "The body has a number that is too large.");
  }
  if (!object.is_object()) throw Refusal(Refusal::kInvalid, "The body must be a JSON object.");
  return object;
}

void ReadSearch(Fields& fields, const ServedModel& served, Order& order) {
  using Method = decode::SearchOptions::Method;
  const auto temperature = fields.Number("temperature", 0, 100);
  const auto top_p = fields.Number("top_p", 0, 1);
  const auto top_k = fields.Integer("top_k", 1, served.vocabulary.size());
  if (const auto seed = fields.Integer("seed", -kLargestInteger, kLargestInteger)) {
    order.seed = static_cast<uint64_t>(*seed);
  }
  decode::SearchOptions& search = order.search = served.DecodingOf(order.adapter).search;
  if (temperature == 0 || top_p == 0) {
    search = {.steering = search.steering};
  } else if (temperature || top_p || top_k) {
    search.method = Method::kSample;
    search.temperature = temperature.value_or(search.temperature);
    search.top_k = top_k.value_or(search.top_k);
    // Keeping everything is no filter, and saves sorting the vocabulary.
    search.top_p = top_p == 1 ? 0 : top_p.value_or(search.top_p);
    if (!order.seed) order.seed = std::random_device()();
  }
  decode::Steering& steering = search.steering;
  steering.no_repeat_ngram =
      fields.Integer("no_repeat_ngram", 0, 1024).value_or(steering.no_repeat_ngram);
  steering.repetition_penalty =
      fields.Number("repetition_penalty", 0.01, 100).value_or(steering.repetition_penalty);
  steering.min_length =
      fields.Integer("min_length", 0, served.DecodingOf(order.adapter).limits.target)
          .value_or(steering.min_length);
  order.prefix = fields.Text("prefix");
  if (search.method == Method::kSample) search.beam = 1;
  if (search.beam > 1 && order.outputs > search.beam) {
    Fields::Fail(
        "n", fmt::format("is more than the beam of {}; give a temperature to sample", search.beam));
  }
}

Order ReadSharedFields(Fields& fields, const std::string& prompts_field,
                       const ServedModel& served) {
  Order order;
  if (const auto name = fields.Text("model")) order.adapter = RequireModel(*name, served);
  if (!fields.Find(prompts_field)) Fields::Fail(prompts_field, "is required");
  order.prompts = fields.Texts(prompts_field);
  order.outputs = fields.Integer("n", 1, kMostOutputs).value_or(1);
  const decode::GeneratorOptions& decoding = served.DecodingOf(order.adapter);
  // A limit that came with the model ends its outputs, and is no reason to refuse a request.
  const bool is_models_own = decoding.text.most_tokens && decoding.text.limits_each_sentence;
  const int64_t most_tokens =
      std::max(decoding.limits.target, is_models_own ? data::kLongestText : 0);
  order.max_tokens = fields.Integer("max_tokens", 1, kLargestInteger);
  if (order.max_tokens > most_tokens) {
    Fields::Fail("max_tokens",
                 fmt::format("is over this server's limit of {} (--max-length)", most_tokens),
                 Refusal::kTooManyTokens);
  }
  order.stops = fields.Texts("stop");
  if (std::ssize(order.stops) > kMostStops || std::ranges::count(order.stops, "") > 0) {
    Fields::Fail("stop", fmt::format("takes up to {} strings, none of them empty", kMostStops));
  }
  ReadSearch(fields, served, order);
  return order;
}

}  // namespace

Order ReadCompletionsOrder(std::string_view body, const ServedModel& served) {
  const nlohmann::json object = ParseBody(body);
  Fields fields(object);
  Order order = ReadSharedFields(fields, "prompt", served);
  if (order.prompts.empty()) Fields::Fail("prompt", "is an empty list");
  order.truncate = fields.Flag("truncate", served.truncates_prompts);
  order.echo = fields.Flag("echo");
  order.stream = fields.Flag("stream");
  if (const nlohmann::json* options = fields.Find("stream_options")) {
    if (!options->is_object()) Fields::Fail("stream_options", "must be an object");
    order.stream_usage = Fields(*options).Flag("include_usage");
  }
  fields.Text("user");
  fields.AllowOnly("best_of", order.outputs);
  fields.AllowOnly("frequency_penalty", 0);
  fields.AllowOnly("presence_penalty", 0);
  fields.AllowOnly("logit_bias", nlohmann::json::object());
  fields.AllowOnly("logprobs", false);
  fields.AllowOnly("suffix", "");
  fields.RefuseOthers();
  return order;
}

Order ReadGenerateOrder(std::string_view body, const ServedModel& served) {
  const nlohmann::json object = ParseBody(body);
  Fields fields(object);
  Order order = ReadSharedFields(fields, "inputs", served);
  order.truncate = fields.Flag("truncate", served.DecodingOf(order.adapter).text.truncates);
  fields.RefuseOthers();
  return order;
}

int32_t RequireModel(const std::string& name, const ServedModel& served) {
  const std::vector<std::string> names = served.Names();
  if (const auto found = std::ranges::find(names, name); found != names.end())
    return static_cast<int32_t>(found - names.begin());
  throw Refusal(Refusal::kNoSuchModel,
                fmt::format("This server has no such model, only '{}'.", fmt::join(names, "', '")),
                "model");
}

}  // namespace pentad::serve
