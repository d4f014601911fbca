#include "text/tokenizer/vocabulary_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "text/tokenizer/bundle.h"

namespace pentad::text {
namespace {

using nlohmann::json;

// Builds the tree of a file, apart from the lists that it diverts.
class DivertingParser final : public json::json_sax_t {
 public:
  enum class Layout : uint8_t { kPlain, kTokenizer, kVocab };

  DivertingParser(Layout layout, PieceLists& lists) : layout_(layout), lists_(lists) {}

  json Parse(std::string_view contents) {
    json root;
    root_ = &root;
    json::sax_parse(contents, this);
    if (!root.is_object()) throw InputError("it is not a JSON object");
    return root;
  }

  bool null() override { return Store(nullptr); }
  bool boolean(bool value) override { return Store(value); }
  bool binary(binary_t& /*value*/) override { return Store(nullptr); }
  bool number_integer(int64_t value) override { return Number(value); }
  bool number_unsigned(uint64_t value) override { return Number(value); }
  bool number_float(double value, const std::string& /*text*/) override { return Number(value); }

  bool string(std::string& text) override {
    if (list_ == List::kMerges && list_depth_ == 1) {
      lists_.AddMerge(text);
    } else if (list_ == List::kMerges) {
      lists_.AddMergedPiece(text);
    } else if (list_ == List::kScored && list_depth_ == 2 && lists_.tokens.size() < kMostTokens) {
      lists_.tokens.push_back(text);
    } else {
      Store(text);
    }
    return true;
  }

  bool key(std::string& text) override {
    key_ = text;
    if (open_.size() == 1) is_in_model_ = text == "model";
    return true;
  }

  bool start_object(size_t /*size*/) override { return Open(json::value_t::object); }
  bool start_array(size_t /*size*/) override { return Open(json::value_t::array); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    constexpr size_t kLongestMessage = 200;
    throw InputError("{}", std::string_view(error.what()).substr(0, kLongestMessage));
  }

 private:
  enum class List : uint8_t { kNone, kNumbered, kScored, kMerges };

  // The real files nest six deep, and have a few thousand values beside the lists.
  static constexpr size_t kDeepest = 32, kMostValues = 1 << 20;

  [[noreturn]] void RefuseEntry() const {
    throw InputError("an entry of its {} is malformed, or there are too many",
                     list_ == List::kMerges ? "merges" : "vocabulary");
  }

  json& Place(json value) {
    if (list_ != List::kNone) RefuseEntry();
    if (++values_ > kMostValues) throw InputError("it has over {} values", kMostValues);
    if (open_.empty()) return *root_ = std::move(value);
    json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[key_] = std::move(value);
  }

  bool Store(json value) {
    Place(std::move(value));
    return true;
  }

  template <typename T>
  bool Number(T value) {
    const auto number = static_cast<double>(value);
    if (list_ == List::kScored && lists_.scores.size() < lists_.tokens.size()) {
      lists_.scores.push_back(number);
      return true;
    }
    if (list_ != List::kNumbered) return Store(value);
    if (!std::is_integral_v<T> || number < 0 || number >= kMostTokens)
      throw InputError("it gives {:?} the id {}, which is out of range", key_, value);
    const auto id = static_cast<size_t>(value);
    lists_.tokens.resize(std::max(lists_.tokens.size(), id + 1));
    if (!lists_.tokens[id].empty())
      throw InputError("it gives both {:?} and {:?} the id {}", lists_.tokens[id], key_, id);
    lists_.tokens[id] = key_;
    return true;
  }

  List ListThatStarts(bool is_array) const {
    if (layout_ == Layout::kVocab && open_.empty() && !is_array) return List::kNumbered;
    if (layout_ != Layout::kTokenizer || open_.size() != 2 || !is_in_model_) return List::kNone;
    if (key_ == "vocab") return is_array ? List::kScored : List::kNumbered;
    return key_ == "merges" && is_array ? List::kMerges : List::kNone;
  }

  bool Open(json::value_t type) {
    const bool is_array = type == json::value_t::array;
    if (list_ != List::kNone) {
      if (list_ == List::kNumbered || !is_array || ++list_depth_ > 2) RefuseEntry();
      return true;
    }
    if (open_.size() == kDeepest) throw InputError("it is nested too deeply");
    json& opened = Place(type);
    list_ = ListThatStarts(is_array);
    if (list_ == List::kNone) {
      open_.push_back(&opened);
    } else {
      list_depth_ = 1;
    }
    return true;
  }

  bool Close() {
    if (list_ == List::kNone) {
      open_.pop_back();
      return true;
    }
    const bool lacks_score = list_ == List::kScored && lists_.scores.size() != lists_.tokens.size();
    if (lacks_score || lists_.merged_ends.size() % 2 != 0) RefuseEntry();
    if (--list_depth_ == 0) list_ = List::kNone;
    return true;
  }

  Layout layout_;
  PieceLists& lists_;
  json* root_ = nullptr;
  std::vector<json*> open_;
  std::string key_;
  size_t values_ = 0;
  bool is_in_model_ = false;
  List list_ = List::kNone;
  int list_depth_ = 0;
};

}  // namespace

void PieceLists::AddMerge(std::string_view line) {
  if (std::ranges::count(line, ' ') != 1)
    throw InputError("its merge {} is not two subwords", merged_ends.size() / 2 + 1);
  AddMergedPiece(line.substr(0, line.find(' ')));
  AddMergedPiece(line.substr(line.find(' ') + 1));
}

void PieceLists::AddMergedPiece(std::string_view piece) {
  merged += piece;
  merged_ends.push_back(static_cast<uint32_t>(merged.size()));
}

json ParseShallowJson(std::string_view contents) {
  PieceLists none;
  return DivertingParser(DivertingParser::Layout::kPlain, none).Parse(contents);
}

json ParseTokenizerWithLists(std::string_view contents, PieceLists& lists) {
  return DivertingParser(DivertingParser::Layout::kTokenizer, lists).Parse(contents);
}

std::vector<std::string> ParseVocabJson(std::string_view contents) {
  PieceLists lists;
  DivertingParser(DivertingParser::Layout::kVocab, lists).Parse(contents);
  return std::move(lists.tokens);
}

}  // namespace pentad::text
