#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

namespace pentad::checkpoint {

// A Python object as a pickle describes it. Objects may share items, and may contain themselves.
struct PickleObject {
  enum class Kind {
    kNone,
    kInteger,     // `number`; booleans too.
    kText,        // `text`.
    kSequence,    // A tuple or a list of `items`.
    kDict,        // Keys and values alternate in `items`.
    kGlobal,      // `text` is "module.name".
    kCall,        // The global named `text`, with the arguments `items`. It is never made.
    kPersistent,  // A reference to data outside the pickle, described by `items`.
    kOther,       // A float or a long integer, whose value is dropped.
  };

  Kind kind = Kind::kNone;
  int64_t number = 0;
  std::string_view text = {};
  std::vector<const PickleObject*> items = {};
};

// Parses the part of pickle protocols 2 to 5 that state dicts use. Nothing is imported or run.
class Pickle {
 public:
  // Reads one pickle from the front of `bytes` and advances past it. Both arguments' texts must
  // outlive this. A global other than collections.OrderedDict and `allowed_globals`, or any other
  // fault, throws an InputError whose message lacks only the file's name.
  Pickle(std::string_view& bytes, std::span<const std::string_view> allowed_globals);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleObject& root() const { return *root_; }

 private:
  // Flat, so that deep nesting cannot overflow the stack when it is freed.
  std::deque<PickleObject> objects_;
  const PickleObject* root_;
};

}  // namespace pentad::checkpoint
