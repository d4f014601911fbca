#include "serve/libretranslate.h"

#include <fmt/ranges.h>

#include "documents/document_file.h"
#include "serve/fields.h"
#include "text/language_names.h"
#include "text/languages.h"
#include "text/unicode.h"

namespace pentad::serve {
namespace {

nlohmann::json ParseEither(std::string_view body) {
  if (text::TrimSpace(body).starts_with('{')) return ParseBody(body);
  nlohmann::json form = ParseForm(body);
  if (const auto count = form.find("alternatives"); count != form.end())
    *count =
        nlohmann::json::parse(count->get_ref<const std::string&>().substr(0, 32), nullptr, false);
  return form;
}

// "pt-BR" stays as it is, for a model that knows the difference.
std::string LanguageIn(Fields& fields, const std::string& name,
                       const std::vector<std::string>& known) {
  const std::optional<std::string> given = fields.Text(name);
  if (!given) Fields::Fail(name, "is required");
  if (name == "source" && given == "auto") {
    if (known.size() > 1)
      Fields::Fail(name, "cannot be 'auto', since this server detects no language");
    return known[0];
  }
  constexpr size_t kLongestCode = 16;
  const auto is_meant = [&](const std::string& code) {
    return text::PlainLanguageCode(code) == text::PlainLanguageCode(*given);
  };
  if (given->size() > kLongestCode || std::ranges::none_of(known, is_meant))
    Fields::Fail(name,
                 fmt::format("must be one of the model's languages: {}", fmt::join(known, ", ")));
  return *given;
}

}  // namespace

TranslationRequest::TranslationRequest(
    std::string_view body, const ServedModel& served,
    const std::function<void(const std::string& key)>& check_key) {
  const nlohmann::json object = ParseEither(body);
  Fields fields(object);
  check_key(fields.Text("api_key").value_or(""));
  const ServedLanguages& languages = served.languages;
  if (languages.sources.empty())
    throw Refusal(
        Refusal::kInvalid,
        "The model's languages are not known. Start the server with --translates FROM:TO.");
  const nlohmann::json* const given = fields.Find("q");
  if (given == nullptr) Fields::Fail("q", "is required");
  is_list_ = given->is_array();
  std::vector<std::string> texts = fields.Texts("q");
  texts_ = texts.size();
  const text::Languages pair = {LanguageIn(fields, "source", languages.sources),
                                LanguageIn(fields, "target", languages.targets)};
  const std::string format = fields.Text("format").value_or("text");
  if (format != "text" && format != "html") Fields::Fail("format", "must be 'text' or 'html'");
  alternatives_ = fields.Integer("alternatives", 0, kMostOutputs).value_or(0);
  fields.RefuseOthers();

  order_.search = served.decoding.search;
  order_.outputs = std::min(static_cast<int64_t>(alternatives_) + 1, order_.search.beam);
  order_.truncate = served.truncates_prompts;
  order_.direction = languages.direction(pair);
  if (format == "text") {
    order_.prompts = std::move(texts);
    return;
  }
  for (std::string& page : texts) {
    pages_.push_back(documents::FormatOf("q.html")->parse({std::move(page), "q", pair.target}));
    for (const documents::Segment& segment : pages_.back()->segments())
      order_.prompts.push_back(text::EncodeUtf8(segment.text));
  }
}

std::optional<std::string> TranslationRequest::TextOf(const Completion& completion, size_t text,
                                                      size_t first_prompt, size_t rank) const {
  const auto choice = [&](size_t prompt) -> const Choice& {
    return completion.choices()[(first_prompt + prompt) * order_.outputs + rank];
  };
  if (pages_.empty()) return choice(0).exists ? std::optional(choice(0).text) : std::nullopt;
  const documents::Document& page = *pages_[text];
  documents::Replacements replacements;
  for (size_t index = 0; index < page.segments().size(); ++index) {
    if (!choice(index).exists) return std::nullopt;
    if (choice(index).text.empty()) continue;
    if (const auto fitted = page.Fitted(index, text::DecodeUtf8(choice(index).text)))
      replacements[index] = {*fitted};
  }
  return page.With(replacements);
}

std::string TranslationRequest::Reply(const Completion& completion) const {
  nlohmann::json best = nlohmann::json::array(), others = nlohmann::json::array();
  for (size_t text = 0, prompt = 0; text < texts_; ++text) {
    std::vector<std::string> found;
    for (size_t rank = 0; rank < static_cast<size_t>(order_.outputs); ++rank) {
      const std::optional<std::string> one = TextOf(completion, text, prompt, rank);
      if (one && std::ranges::count(found, *one) == 0) found.push_back(*one);
    }
    best.push_back(found.at(0));
    others.push_back(std::vector(found.begin() + 1, found.end()));
    prompt += pages_.empty() ? 1 : pages_[text]->segments().size();
  }
  nlohmann::json reply = {{"translatedText", is_list_ ? best : best[0]}};
  if (alternatives_ > 0) reply["alternatives"] = is_list_ ? others : others[0];
  return reply.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string LanguagesReply(const ServedLanguages& languages) {
  std::map<std::string, std::vector<std::string>> targets;
  for (const std::string& source : languages.sources) {
    for (const std::string& target : languages.targets) {
      targets[target];
      if (target != source) targets[source].push_back(target);
    }
  }
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [code, own] : targets) {
    const std::string name = text::EnglishNameOf(code);
    list.push_back({{"code", code}, {"name", name.empty() ? code : name}, {"targets", own}});
  }
  return list.dump();
}

std::string AsTranslationError(const std::string& error_reply) {
  return nlohmann::json{{"error", nlohmann::json::parse(error_reply)["error"]["message"]}}.dump();
}

}  // namespace pentad::serve
