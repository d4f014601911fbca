#include "serve/replies.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>
#include <utility>

#include "base/system.h"
#include "serve/logprobs.h"

namespace pentad::serve {
namespace {

using Json = nlohmann::ordered_json;

// A message may quote a client's broken bytes.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ModelObject(const std::string& name, int64_t created) {
  return {{"id", name}, {"object", "model"}, {"created", created}, {"owned_by", "pentad"}};
}

void AddFindings(const Choice& choice, Json& object) {
  object["input_tokens_cut"] = choice.input_tokens_cut;
  object["flags"] = choice.flags;
  for (const auto& [label, probability] : choice.probabilities)
    object["probabilities"][label] = probability;
}

Json ChoiceObject(const Completion& completion, size_t index, CompletionReply::Api api,
                  std::optional<size_t> bytes_sent) {
  const Choice& choice = completion.choices()[index];
  const bool is_chat = api == CompletionReply::kChat;
  const std::string text = choice.text.substr(std::min(bytes_sent.value_or(0), choice.text.size()));
  Json object = {{"index", index}};
  if (is_chat) {
    Json& message = object[bytes_sent ? "delta" : "message"];
    if (!bytes_sent) message["role"] = "assistant";
    message["content"] = text;
  } else {
    object["text"] = text;
  }
  object["logprobs"] = nullptr;
  object["finish_reason"] = nullptr;
  if (!choice.finished) return object;
  if (completion.order().alternatives)
    object["logprobs"] =
        is_chat ? ChatLogprobs(completion, index) : CompletionLogprobs(completion, index);
  object["finish_reason"] = choice.hit_length_limit ? "length" : "stop";
  AddFindings(choice, object);
  return object;
}

Json CompletionObject(const std::string& id, int64_t created, const std::string& model,
                      CompletionReply::Api api, bool is_chunk) {
  const char* const chat = is_chunk ? "chat.completion.chunk" : "chat.completion";
  return {{"id", id},
          {"object", api == CompletionReply::kChat ? chat : "text_completion"},
          {"created", created},
          {"model", model},
          {"choices", Json::array()}};
}

Json UsageObject(const Completion& completion) {
  return {{"prompt_tokens", completion.prompt_tokens()},
          {"completion_tokens", completion.generated_tokens()},
          {"total_tokens", completion.prompt_tokens() + completion.generated_tokens()}};
}

Json ScoreOf(const Choice& choice) { return choice.score ? Json(*choice.score) : Json(); }

std::string NewCompletionId() {
  std::random_device random;
  return fmt::format("cmpl-{:08x}{:08x}{:08x}", random(), random(), random());
}

}  // namespace

std::string ErrorReply(const Refusal& refusal) {
  const int status = refusal.kind().status;
  const char* type = status >= 500                     ? "server_error"
                     : status == Refusal::kBusy.status ? "rate_limit_error"
                                                       : "invalid_request_error";
  Json reply;
  reply["error"] = {{"message", refusal.what()},
                    {"type", type},
                    {"param", refusal.field().empty() ? Json() : Json(refusal.field())},
                    {"code", refusal.kind().code}};
  return Dump(reply);
}

std::string ModelReply(const std::string& name, int64_t created) {
  return Dump(ModelObject(name, created));
}

std::string ModelListReply(const std::vector<std::string>& names, int64_t created) {
  Json models = Json::array();
  for (const std::string& name : names) models.push_back(ModelObject(name, created));
  return Dump({{"object", "list"}, {"data", models}});
}

std::string GenerateReply(const Completion& completion) {
  const size_t outputs = completion.order().outputs;
  Json reply = {{"results", Json::array()}};
  for (size_t first = 0; first < completion.choices().size(); first += outputs) {
    const Choice& best = completion.choices()[first];
    Json result = {{"prediction", best.text}, {"score", ScoreOf(best)}};
    for (size_t rank = 0; outputs > 1 && rank < outputs; ++rank) {
      const Choice& choice = completion.choices()[first + rank];
      if (!choice.exists) break;
      result["predictions"].push_back(choice.text);
      result["scores"].push_back(ScoreOf(choice));
    }
    AddFindings(best, result);
    result["hit_length_limit"] = best.hit_length_limit;
    reply["results"].push_back(std::move(result));
  }
  return Dump(reply);
}

std::string ServerSentEvent(const std::string& data) { return "data: " + data + "\n\n"; }

CompletionReply::CompletionReply(const Completion& completion, std::string model, Api api)
    : completion_(completion),
      api_(api),
      model_(std::move(model)),
      id_((api == kChat ? "chat" : "") + NewCompletionId()),
      created_(static_cast<int64_t>(UnixSeconds())),
      sent_(completion.choices().size()) {}

std::string CompletionReply::Whole() const {
  Json reply = CompletionObject(id_, created_, model_, api_, false);
  for (size_t index = 0; index < completion_.choices().size(); ++index) {
    if (completion_.choices()[index].exists)
      reply["choices"].push_back(ChoiceObject(completion_, index, api_, std::nullopt));
  }
  reply["usage"] = UsageObject(completion_);
  return Dump(reply);
}

std::string CompletionReply::NextEvents() {
  std::string events;
  for (size_t index = 0; index < sent_.size(); ++index) {
    const Choice& choice = completion_.choices()[index];
    Sent& sent = sent_[index];
    if (!choice.exists || sent.finished) continue;
    if (!choice.finished && choice.text.size() <= sent.bytes) continue;
    // OpenAI's client expects the choices of a chat to open in order, each with an empty event.
    for (; api_ == kChat && opened_ <= index; ++opened_) {
      Json opening = CompletionObject(id_, created_, model_, api_, true);
      opening["choices"].push_back({{"index", opened_},
                                    {"delta", {{"role", "assistant"}, {"content", ""}}},
                                    {"logprobs", nullptr},
                                    {"finish_reason", nullptr}});
      events += ServerSentEvent(Dump(opening));
    }
    Json chunk = CompletionObject(id_, created_, model_, api_, true);
    chunk["choices"].push_back(ChoiceObject(completion_, index, api_, sent.bytes));
    events += ServerSentEvent(Dump(chunk));
    sent = {choice.text.size(), choice.finished};
  }
  if (!completion_.done()) return events;
  if (completion_.order().stream_usage) {
    Json chunk = CompletionObject(id_, created_, model_, api_, true);
    chunk["usage"] = UsageObject(completion_);
    events += ServerSentEvent(Dump(chunk));
  }
  return events + ServerSentEvent("[DONE]");
}

}  // namespace pentad::serve
