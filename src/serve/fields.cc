#include "serve/fields.h"

#include "remote/url.h"
#include "text/unicode.h"

namespace pentad::serve {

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

nlohmann::json ParseForm(std::string_view body) {
  constexpr const char* kNotAForm = "The body must be a JSON object or a URL-encoded form.";
  const bool is_multipart = body.starts_with("--");
  if (is_multipart) throw Refusal(Refusal::kInvalid, kNotAForm);
  nlohmann::json object = nlohmann::json::object();
  const auto decoded = [](std::string_view encoded) {
    std::string text(encoded);
    std::ranges::replace(text, '+', ' ');
    text = remote::UrlDecode(text);
    if (!text::IsValidUtf8(text)) throw Refusal(Refusal::kInvalid, "The form is not in UTF-8.");
    return text;
  };
  for (size_t begin = 0, end = 0; begin < body.size(); begin = end + 1) {
    end = std::min(body.find('&', begin), body.size());
    const std::string_view pair = body.substr(begin, end - begin);
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) throw Refusal(Refusal::kInvalid, kNotAForm);
    const std::string name = decoded(pair.substr(0, equals));
    if (!object.emplace(name, decoded(pair.substr(equals + 1))).second)
      throw Refusal(Refusal::kInvalid, "The form gives a field twice. Send a list as JSON.");
  }
  return object;
}

}  // namespace pentad::serve
