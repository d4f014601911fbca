#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/wording.h"
#include "serve/refusal.h"

namespace pentad::serve {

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

// These throw a Refusal unless the body is a JSON object, or an HTML form.
nlohmann::json ParseBody(std::string_view body);
nlohmann::json ParseForm(std::string_view body);

}  // namespace pentad::serve
