#include "serve/order.h"

#include <algorithm>
#include <limits>
#include <random>
#include <utility>

#include <fmt/ranges.h>
#include "io/chat.h"
#include "io/column_names.h"
#include "serve/fields.h"

namespace pentad::serve {
namespace {

constexpr int64_t kLargestInteger = std::numeric_limits<int64_t>::max();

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
  if (!served.DecodingOf(order.adapter).text.labels.empty()) {
    for (const char* name :
         {"no_repeat_ngram", "min_length", "presence_penalty", "frequency_penalty"})
      fields.AllowOnly(name, 0);
    fields.AllowOnly("repetition_penalty", 1);
  }
  decode::Steering& steering = search.steering;
  steering.no_repeat_ngram =
      fields.Integer("no_repeat_ngram", 0, 1024).value_or(steering.no_repeat_ngram);
  steering.repetition_penalty =
      fields.Number("repetition_penalty", 0.01, 100).value_or(steering.repetition_penalty);
  steering.min_length =
      fields.Integer("min_length", 0, served.DecodingOf(order.adapter).limits.target)
          .value_or(steering.min_length);
  steering.presence_penalty = fields.Number("presence_penalty", -2, 2).value_or(0);
  steering.frequency_penalty = fields.Number("frequency_penalty", -2, 2).value_or(0);
  order.prefix = fields.Text("prefix");
  if (search.method == Method::kSample) search.beam = 1;
  if (search.beam > 1 && order.outputs > search.beam) {
    Fields::Fail(
        "n", fmt::format("is more than the beam of {}; give a temperature to sample", search.beam));
  }
}

void ReadLengthLimit(Fields& fields, const std::string& name, int64_t least,
                     const ServedModel& served, Order& order) {
  const std::optional<int64_t> limit = fields.Integer(name, least, kLargestInteger);
  const int64_t most = MostTokens(served.DecodingOf(order.adapter));
  if (limit > most) {
    Fields::Fail(name, fmt::format("is over this server's limit of {} (--max-length)", most),
                 Refusal::kTooManyTokens);
  }
  if (limit && order.max_tokens && limit != order.max_tokens)
    Fields::Fail(name, "differs from 'max_tokens'");
  if (limit) order.max_tokens = limit;
}

// All but the prompts, which must be in the field of that name.
Order ReadSharedFields(Fields& fields, const std::string& prompts_field,
                       const ServedModel& served) {
  Order order;
  if (const auto name = fields.Text("model")) order.adapter = RequireModel(*name, served);
  if (!fields.Find(prompts_field)) Fields::Fail(prompts_field, "is required");
  order.outputs = fields.Integer("n", 1, kMostOutputs).value_or(1);
  order.stops = fields.Texts("stop");
  if (std::ssize(order.stops) > kMostStops || std::ranges::count(order.stops, "") > 0) {
    Fields::Fail("stop", fmt::format("takes up to {} strings, none of them empty", kMostStops));
  }
  ReadSearch(fields, served, order);
  return order;
}

void ReadOpenAiFields(Fields& fields, const ServedModel& served, Order& order) {
  order.truncate = fields.Flag("truncate", served.truncates_prompts);
  order.stream = fields.Flag("stream");
  if (const nlohmann::json* options = fields.Find("stream_options")) {
    if (!options->is_object()) Fields::Fail("stream_options", "must be an object");
    Fields own(*options);
    order.stream_usage = own.Flag("include_usage");
    own.AllowOnly("include_obfuscation", false);
    own.RefuseOthers();
  }
  fields.Text("user");
  fields.AllowOnly("logit_bias", nlohmann::json::object());
}

// A list of ids is one prompt.
std::vector<std::vector<int32_t>> TokenPromptsIn(const nlohmann::json& prompt,
                                                 int32_t vocabulary_size) {
  std::vector<std::vector<int32_t>> prompts;
  const auto add = [&](const nlohmann::json& ids) {
    const auto is_id = [&](const nlohmann::json& id) {
      return id.is_number_unsigned() && std::cmp_less(id.get<uint64_t>(), vocabulary_size);
    };
    if (!ids.is_array() || ids.empty() || !std::all_of(ids.begin(), ids.end(), is_id))
      Fields::Fail("prompt",
                   fmt::format("must be text, or token ids from 0 to {}", vocabulary_size - 1));
    prompts.push_back(ids.get<std::vector<int32_t>>());
  };
  if (!prompt[0].is_array()) add(prompt);
  if (prompt[0].is_array()) std::for_each(prompt.begin(), prompt.end(), add);
  return prompts;
}

void ReadPrompts(Fields& fields, const text::Vocabulary& vocabulary, Order& order) {
  const nlohmann::json& prompt = *fields.Find("prompt");
  if (prompt.is_array() && prompt.empty()) Fields::Fail("prompt", "is an empty list");
  const int32_t end = vocabulary.special().end;
  const auto refuse_to_score = [&] {
    Fields::Fail(
        "prompt",
        fmt::format(
            "cannot be scored, since the model gives probabilities only for outputs. Send token ids: the input, the end token ({}), and then the output to score",
            end));
  };
  const bool scores = order.echo && order.alternatives;
  if (!prompt.is_array() || prompt[0].is_string()) {
    if (scores) refuse_to_score();
    order.prompts = fields.Texts("prompt");
    return;
  }
  for (const std::vector<int32_t>& ids : TokenPromptsIn(prompt, vocabulary.size())) {
    auto last = std::ranges::find(ids, end);
    if (last == ids.end() && scores) refuse_to_score();
    const bool is_framed = last != ids.end();
    const std::vector<int32_t>& after = vocabulary.frame().after_source;
    if (is_framed) last = std::mismatch(last + 1, ids.end(), after.begin(), after.end()).first;
    if (last != ids.end() && (!order.echo || order.prefix || !order.stops.empty()))
      Fields::Fail(
          "prompt",
          "has tokens after the end token, which needs 'echo' and neither 'prefix' nor 'stop'");
    if (last != ids.end() && std::find(last, ids.end() - 1, end) != ids.end() - 1)
      Fields::Fail("prompt", "has an end token in the middle of the output to score");
    order.token_prompts.push_back({{ids.begin(), last}, {last, ids.end()}, is_framed});
    order.prompts.push_back(vocabulary.Decode(ids));
  }
}

std::string ContentOf(const nlohmann::json* content) {
  if (content != nullptr && content->is_string()) return content->get<std::string>();
  if (content == nullptr || !content->is_array())
    Fields::Fail("messages", "must each have a 'content' that is text or a list of parts");
  std::string text;
  for (const nlohmann::json& part : *content) {
    if (!part.is_object() || !part.contains("text") || !part["text"].is_string() ||
        Fields(part).Text("type") != "text")
      Fields::Fail("messages", "may have only parts of the type 'text'", Refusal::kUnsupported);
    io::AppendToInstruction(part["text"].get_ref<const std::string&>(), text);
  }
  return text;
}

std::string PromptOf(const nlohmann::json& messages) {
  if (!messages.is_array() || messages.empty())
    Fields::Fail("messages", "must be a list of messages");
  std::vector<io::Turn> turns;
  for (const nlohmann::json& message : messages) {
    if (!message.is_object()) Fields::Fail("messages", "must be a list of objects");
    Fields fields(message);
    const std::string role = fields.Text("role").value_or("");
    if (!io::IsOneOf(role, {"system", "developer", "user", "assistant", "tool"}))
      Fields::Fail("messages",
                   "must each have the role system, developer, user, assistant or tool");
    fields.AllowOnly("tool_calls", nlohmann::json::array());
    fields.AllowOnly("function_call", nullptr);
    turns.push_back({role == "developer" ? "system" : role, ContentOf(fields.Find("content"))});
  }
  if (turns.back().role == "assistant")
    Fields::Fail("messages",
                 "ends with the assistant's turn. Give the start of a reply as 'prefix'");
  return io::RenderTurns(turns);
}

}  // namespace

int64_t MostTokens(const decode::GeneratorOptions& decoding) {
  // A limit that came with the model ends its outputs, and is no reason to refuse a request.
  const bool is_models_own = decoding.text.most_tokens && decoding.text.limits_each_sentence;
  return std::max(decoding.limits.target, is_models_own ? data::kLongestText : 0);
}

Order ReadCompletionsOrder(std::string_view body, const ServedModel& served) {
  const nlohmann::json object = ParseBody(body);
  Fields fields(object);
  Order order = ReadSharedFields(fields, "prompt", served);
  ReadOpenAiFields(fields, served, order);
  order.echo = fields.Flag("echo");
  if (const nlohmann::json* asked = fields.Find("logprobs"); asked != nullptr && *asked != false)
    order.alternatives = fields.Integer("logprobs", 0, kMostAlternatives);
  ReadPrompts(fields, served.VocabularyOf(order.adapter), order);
  const int64_t scored = std::ranges::count_if(
      order.token_prompts, [](const Order::Tokens& one) { return !one.output.empty(); });
  if (scored > 0 && !served.DecodingOf(order.adapter).text.labels.empty())
    Fields::Fail(
        "prompt",
        "has an output to score, but this model has labels, and gives their 'probabilities'");
  const bool scores_all = scored > 0 && scored == std::ssize(order.prompts);
  ReadLengthLimit(fields, "max_tokens", scores_all ? 0 : 1, served, order);
  fields.AllowOnly("best_of", order.outputs);
  fields.AllowOnly("suffix", "");
  fields.RefuseOthers();
  return order;
}

Order ReadChatOrder(std::string_view body, const ServedModel& served) {
  const nlohmann::json object = ParseBody(body);
  Fields fields(object);
  Order order = ReadSharedFields(fields, "messages", served);
  ReadOpenAiFields(fields, served, order);
  order.prompts = {PromptOf(*fields.Find("messages"))};
  for (const char* name : {"max_tokens", "max_completion_tokens"})
    ReadLengthLimit(fields, name, 1, served, order);
  const std::optional<int64_t> alternatives = fields.Integer("top_logprobs", 0, kMostAlternatives);
  if (fields.Flag("logprobs")) order.alternatives = alternatives.value_or(0);
  if (alternatives > 0 && !order.alternatives) Fields::Fail("top_logprobs", "needs 'logprobs'");
  fields.AllowOnly("tools", nlohmann::json::array());
  fields.AllowOnly("tool_choice", "none");
  fields.AllowOnly("response_format", {{"type", "text"}});
  fields.AllowOnly("store", false);
  fields.RefuseOthers();
  return order;
}

Order ReadGenerateOrder(std::string_view body, const ServedModel& served) {
  const nlohmann::json object = ParseBody(body);
  Fields fields(object);
  Order order = ReadSharedFields(fields, "inputs", served);
  order.prompts = fields.Texts("inputs");
  ReadLengthLimit(fields, "max_tokens", 1, served, order);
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
