#include "serve/logprobs.h"

#include "text/unicode.h"

namespace pentad::serve {
namespace {

using Json = nlohmann::ordered_json;

// A token alone would lose the space before it, so it is decoded after a word.
class Speller {
 public:
  explicit Speller(const text::Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        word_(vocabulary.EncodeTarget("a")),
        word_size_(vocabulary.Decode(word_).size()) {}

  std::string operator()(int32_t token, bool is_first) const {
    if (token == vocabulary_.special().end) return "</s>";
    if (is_first) return vocabulary_.Decode({&token, 1});
    std::vector<int32_t> both = word_;
    both.push_back(token);
    const std::string text = vocabulary_.Decode(both);
    return text.substr(std::min(word_size_, text.size()));
  }

 private:
  const text::Vocabulary& vocabulary_;
  std::vector<int32_t> word_;
  size_t word_size_;
};

Json ChatToken(const std::string& token, float log_probability) {
  // A token that is part of a character decodes as U+FFFD, which has other bytes.
  const bool is_whole = token.find("\xef\xbf\xbd") == std::string::npos;
  return {{"token", token},
          {"logprob", log_probability},
          {"bytes", is_whole ? Json(std::vector<uint8_t>(token.begin(), token.end())) : Json()}};
}

}  // namespace

Json CompletionLogprobs(const Completion& completion, size_t choice) {
  const Order& order = completion.order();
  const Speller spell(completion.vocabulary());
  Json lists;
  for (const char* name : {"tokens", "token_logprobs", "top_logprobs", "text_offset"})
    lists[name] = Json::array();
  size_t offset = 0;
  const auto add = [&](int32_t token, bool is_first, Json log_probability, Json likeliest) {
    const std::string text = spell(token, is_first);
    lists["tokens"].push_back(text);
    lists["token_logprobs"].push_back(std::move(log_probability));
    lists["top_logprobs"].push_back(std::move(likeliest));
    lists["text_offset"].push_back(offset);
    if (token != completion.vocabulary().special().end) offset += text::DecodeUtf8(text).size();
  };
  if (order.echo) {
    for (bool is_first = true;
         const int32_t token : order.token_prompts[choice / order.outputs].input)
      add(token, std::exchange(is_first, false), nullptr, nullptr);
  }
  for (bool is_first = true; const decode::TokenOdds& odds : completion.choices()[choice].odds) {
    Json likeliest = Json::object();
    for (const auto& [token, log_probability] : odds.likeliest)
      likeliest.emplace(spell(token, is_first), log_probability);
    likeliest.emplace(spell(odds.token, is_first), odds.log_probability);
    add(odds.token, std::exchange(is_first, false), odds.log_probability, std::move(likeliest));
  }
  return lists;
}

Json ChatLogprobs(const Completion& completion, size_t choice) {
  const Speller spell(completion.vocabulary());
  Json content = Json::array();
  for (const decode::TokenOdds& odds : completion.choices()[choice].odds) {
    Json entry = ChatToken(spell(odds.token, content.empty()), odds.log_probability);
    entry["top_logprobs"] = Json::array();
    for (const auto& [token, log_probability] : odds.likeliest)
      entry["top_logprobs"].push_back(ChatToken(spell(token, content.empty()), log_probability));
    content.push_back(std::move(entry));
  }
  return {{"content", std::move(content)}, {"refusal", nullptr}};
}

}  // namespace pentad::serve
