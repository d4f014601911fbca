#include "checkpoint/json.h"

#include "base/error.h"

namespace pentad::checkpoint {

nlohmann::json ParseJsonObject(std::string_view text, int deepest) {
  // Room for the entries of 100,000 tensors.
  constexpr int kMostValues = 1'000'000;
  int depth = 0, values = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{' || c == ',') {
      if (c != ',' && ++depth > deepest) {
        throw InputError("its JSON is nested too deeply: the limit is {} levels", deepest);
      }
      if (++values > kMostValues) {
        throw InputError("its JSON is over the limit of {} values", kMostValues);
      }
    }
  }
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    throw InputError("it does not hold a JSON object: the syntax is wrong at byte {}", error.byte);
  } catch (const nlohmann::json::out_of_range&) {
    throw InputError("it does not hold a JSON object: a number is too large");
  }
  if (!json.is_object()) throw InputError("it does not hold a JSON object");
  return json;
}

}  // namespace pentad::checkpoint
