#include "serve/openapi.h"

#include <nlohmann/json.hpp>

#include "serve/order.h"

namespace pentad::serve {
namespace {

using Json = nlohmann::ordered_json;

Json Of(const char* type) { return {{"type", type}}; }
Json Between(const char* type, Json least, Json most) {
  return {{"type", type}, {"minimum", std::move(least)}, {"maximum", std::move(most)}};
}
Json Among(const std::vector<std::string>& words) { return {{"type", "string"}, {"enum", words}}; }
Json ListOf(Json item, int least = 0) {
  return {{"type", "array"}, {"items", std::move(item)}, {"minItems", least}};
}
Json AnyOf(const std::vector<Json>& kinds) { return {{"anyOf", kinds}}; }
Json OrNull(Json schema) { return AnyOf({std::move(schema), Of("null")}); }
Json OneOrList(const Json& item) { return AnyOf({item, ListOf(item)}); }
Json Said(Json schema, const char* description) {
  schema["description"] = description;
  return schema;
}

Json Object(Json required, const Json& optional = Json::object()) {
  Json names = Json::array();
  for (const auto& field : required.items()) names.push_back(field.key());
  required.update(optional);
  return {{"type", "object"}, {"required", std::move(names)}, {"properties", std::move(required)}};
}

// In a request, null stands for a field that is left out.
Json Request(Json required, Json optional) {
  for (Json& schema : optional) {
    const Json description = schema["description"];
    schema.erase("description");
    schema = OrNull(schema);
    schema["description"] = description;
  }
  Json object = Object(std::move(required), optional);
  object["additionalProperties"] = Of("null");
  return object;
}

Json Unsupported(Json neutral) {
  return Said({{"const", std::move(neutral)}}, "Only the value that changes nothing is accepted.");
}

Json SearchFields(const ServedModel& served) {
  int64_t most_tokens = 0, longest = 0;
  for (int32_t adapter = 0; adapter <= std::ssize(served.adapters); ++adapter) {
    most_tokens = std::max(most_tokens, MostTokens(served.DecodingOf(adapter)));
    longest = std::max(longest, served.DecodingOf(adapter).limits.target);
  }
  const Json stop = {{"type", "string"}, {"minLength", 1}};
  Json stops = ListOf(stop);
  stops["maxItems"] = kMostStops;
  return {
      {"model", Said(Among(served.Names()), "The model, or one of its adapters.")},
      {"n", Said(Between("integer", 1, kMostOutputs),
                 "The number of samples, or of the beam's best outputs.")},
      {"max_tokens", Said(Between("integer", 1, most_tokens),
                          "The most tokens of an output, with the end token.")},
      {"stop", Said(AnyOf({stop, stops}), "The output ends before the first of these.")},
      {"temperature",
       Said(Between("number", 0, 100), "Above 0 it selects sampling, and 0 is greedy search.")},
      {"top_p", Said(Between("number", 0, 1),
                     "Samples from the likeliest tokens that have this much probability.")},
      {"top_k", Said(Between("integer", 1, served.vocabulary.size()),
                     "Samples from this many of the likeliest tokens.")},
      {"seed",
       Said(Between("integer", -INT64_MAX, INT64_MAX), "The same seed gives the same samples.")},
      {"no_repeat_ngram",
       Said(Between("integer", 0, 1024), "No run of this many tokens comes twice.")},
      {"repetition_penalty", Said(Between("number", 0.01, 100),
                                  "Above 1, it makes tokens that were written less likely.")},
      {"presence_penalty", Said(Between("number", -2, 2),
                                "It is subtracted from the logit of a token that was written.")},
      {"frequency_penalty",
       Said(Between("number", -2, 2),
            "It is subtracted from a token's logit for each time that it was written.")},
      {"min_length", Said(Between("integer", 0, longest), "The fewest tokens of an output.")},
      {"prefix", Said(Of("string"), "Every output starts with this text.")},
      {"truncate",
       Said(Of("boolean"), "Whether a text that is too long is truncated, and not refused.")}};
}

Json OpenAiFields(const ServedModel& served) {
  Json fields = SearchFields(served);
  fields.update(Json{
      {"stream", Said(Of("boolean"), "Whether the reply comes as server-sent events.")},
      {"stream_options", Said(Object(Json::object(), {{"include_usage", OrNull(Of("boolean"))}}),
                              "It may ask for a last event with the usage.")},
      {"user",
       Said(Of("string"), "The client's own name for its user, which the server does not keep.")},
      {"logit_bias", Unsupported(Json::object())}});
  return fields;
}

Json CompletionsRequest(const ServedModel& served) {
  const Json ids = ListOf(Between("integer", 0, served.vocabulary.size() - 1), 1);
  Json fields = OpenAiFields(served);
  fields["max_tokens"]["minimum"] = 0;
  fields.update(Json{
      {"echo", Said(Of("boolean"), "Whether the reply starts with the prompt.")},
      {"logprobs",
       Said(AnyOf({Between("integer", 0, kMostAlternatives), {{"const", false}}}),
            "Asks for log-probabilities, with this many of the likeliest tokens at each place.")},
      {"best_of", Said(Between("integer", 1, kMostOutputs), "It must equal n.")},
      {"suffix", Unsupported("")}});
  return Request({{"prompt", AnyOf({Of("string"), ListOf(Of("string"), 1), ids, ListOf(ids, 1)})}},
                 fields);
}

Json ChatRequest(const ServedModel& served) {
  const Json part = Object({{"type", Among({"text"})}, {"text", Of("string")}});
  const Json message =
      Object({{"role", Among({"system", "developer", "user", "assistant", "tool"})},
              {"content", AnyOf({Of("string"), ListOf(part)})}});
  Json fields = OpenAiFields(served);
  fields.update(
      Json{{"max_completion_tokens", Said(fields["max_tokens"], "A newer name for max_tokens.")},
           {"logprobs", Said(Of("boolean"), "Whether each token comes with its log-probability.")},
           {"top_logprobs", Said(Between("integer", 0, kMostAlternatives),
                                 "How many of the likeliest tokens come with each.")},
           {"tools", Unsupported(Json::array())},
           {"tool_choice", Unsupported("none")},
           {"response_format", Unsupported(Of("text"))},
           {"store", Unsupported(false)}});
  return Request({{"messages", ListOf(message, 1)}}, fields);
}

Json TranslateRequest(const ServedModel& served) {
  Json source = Said(Of("string"),
                     "A code from /languages, or 'auto' if the model reads only one language."),
       target = Said(Of("string"), "A code from the source's targets.");
  if (!served.languages.sources.empty()) {
    source["examples"] = Json::array({served.languages.sources.front()});
    target["examples"] = Json::array({served.languages.targets.back()});
  }
  return Request({{"q", OneOrList(Of("string"))}, {"source", source}, {"target", target}},
                 {{"format", Said(Among({"text", "html"}), "In HTML, only the words change.")},
                  {"alternatives", Said(Between("integer", 0, kMostOutputs),
                                        "The most other translations to give.")},
                  {"api_key", Said(Of("string"), "It may stand for the Authorization header.")}});
}

Json Findings() {
  return {{"input_tokens_cut", Of("integer")},
          {"flags", ListOf(Of("string"))},
          {"probabilities", {{"type", "object"}, {"additionalProperties", Of("number")}}}};
}

Json CompletionsReply(const char* object, Json choice) {
  choice.update(Json{{"index", Of("integer")}, {"finish_reason", Among({"stop", "length"})}});
  const Json usage = Object({{"prompt_tokens", Of("integer")},
                             {"completion_tokens", Of("integer")},
                             {"total_tokens", Of("integer")}});
  return Object({{"id", Of("string")},
                 {"object", Among({object})},
                 {"created", Of("integer")},
                 {"model", Of("string")},
                 {"choices", ListOf(Object(std::move(choice), Findings()))},
                 {"usage", usage}});
}

Json TextReply() {
  const Json logprobs = Object({{"tokens", ListOf(Of("string"))},
                                {"token_logprobs", ListOf(OrNull(Of("number")))},
                                {"top_logprobs", ListOf(OrNull(Of("object")))},
                                {"text_offset", ListOf(Of("integer"))}});
  return CompletionsReply("text_completion",
                          {{"text", Of("string")}, {"logprobs", OrNull(logprobs)}});
}

Json ChatReply() {
  const Json token = {
      {"token", Of("string")}, {"logprob", Of("number")}, {"bytes", OrNull(ListOf(Of("integer")))}};
  const Json logprobs =
      Object({{"content", ListOf(Object(token, {{"top_logprobs", ListOf(Object(token))}}))}});
  return CompletionsReply(
      "chat.completion",
      {{"message", Object({{"role", Among({"assistant"})}, {"content", Of("string")}})},
       {"logprobs", OrNull(logprobs)}});
}

Json GeneratedResults() {
  Json optional = Findings();
  optional.update(
      Json{{"predictions", ListOf(Of("string"))}, {"scores", ListOf(OrNull(Of("number")))}});
  return Object({{"results", ListOf(Object({{"prediction", Of("string")},
                                            {"score", OrNull(Of("number"))},
                                            {"hit_length_limit", Of("boolean")}},
                                           optional))}});
}

Json Content(Json schema, const char* type = "application/json") {
  return {{type, {{"schema", std::move(schema)}}}};
}

Json OpenAiError() {
  return Object({{"message", Of("string")},
                 {"type", Of("string")},
                 {"param", OrNull(Of("string"))},
                 {"code", Of("string")}});
}

Json Operation(const char* summary, Json reply, Json request = {},
               const Json& error = OpenAiError()) {
  Json operation = {{"summary", summary}};
  if (!request.is_null())
    operation["requestBody"] = {{"required", true}, {"content", std::move(request)}};
  operation["responses"] = {
      {"200", {{"description", "The result."}, {"content", std::move(reply)}}},
      {"default",
       {{"description", "Why there is no result."},
        {"content", Content(Object({{"error", error}}))}}}};
  return operation;
}

Json Paths(const ServedModel& served) {
  const auto or_events = [](Json reply) {
    Json content = Content(std::move(reply));
    content["text/event-stream"] = Json::object();
    return content;
  };
  const Json model = Object({{"id", Of("string")},
                             {"object", Among({"model"})},
                             {"created", Of("integer")},
                             {"owned_by", Of("string")}});
  const Json language =
      Object({{"code", Of("string")}, {"name", Of("string")}, {"targets", ListOf(Of("string"))}});
  Json paths;
  paths["/v1/chat/completions"]["post"] =
      Operation("Answer a conversation", or_events(ChatReply()), Content(ChatRequest(served)));
  paths["/v1/completions"]["post"] = Operation(
      "Give the outputs for prompts", or_events(TextReply()), Content(CompletionsRequest(served)));
  paths["/generate"]["post"] =
      Operation("Give the outputs as infer --json does", Content(GeneratedResults()),
                Content(Request({{"inputs", OneOrList(Of("string"))}}, SearchFields(served))));
  paths["/translate"]["post"] =
      Operation("Translate text or HTML. The body may also be a URL-encoded form",
                Content(Object({{"translatedText", OneOrList(Of("string"))}},
                               {{"alternatives", ListOf(OneOrList(Of("string")))}})),
                Content(TranslateRequest(served)), Of("string"));
  paths["/languages"]["get"] =
      Operation("List the languages", Content(ListOf(language)), {}, Of("string"));
  paths["/languages"]["post"] = paths["/languages"]["get"];
  paths["/v1/models"]["get"] =
      Operation("List the model and its adapters",
                Content(Object({{"object", Among({"list"})}, {"data", ListOf(model)}})));
  Json& one_model = paths["/v1/models/{model}"]["get"] =
      Operation("Describe one of them", Content(model));
  one_model["parameters"].push_back(
      {{"name", "model"}, {"in", "path"}, {"required", true}, {"schema", Among(served.Names())}});
  paths["/metrics"]["get"] =
      Operation("Give counters for Prometheus", Content(Of("string"), "text/plain"));
  paths["/health"]["get"] =
      Operation("Say whether requests are taken", Content(Object({{"status", Among({"ok"})}})));
  paths["/languages"]["get"]["security"] = Json::array();
  paths["/languages"]["post"]["security"] = Json::array();
  paths["/health"]["get"]["security"] = Json::array();
  return paths;
}

}  // namespace

std::string OpenApiDescription(const ServedModel& served, bool needs_key) {
  Json description = {{"openapi", "3.1.0"},
                      {"info", {{"title", "Pentad"}, {"version", "1"}}},
                      {"paths", Paths(served)}};
  if (needs_key) {
    description["components"]["securitySchemes"]["key"] = {{"type", "http"}, {"scheme", "bearer"}};
    description["security"].push_back({{"key", Json::array()}});
  }
  return description.dump(1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace pentad::serve
