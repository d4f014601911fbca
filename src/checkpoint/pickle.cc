#include "checkpoint/pickle.h"

#include <map>

#include "base/error.h"

namespace pentad::checkpoint {
namespace {

constexpr std::string_view kOrderedDict = "collections.OrderedDict";
// A tensor takes about thirty. Each makes at most one object or one entry of the memo.
constexpr size_t kMostPickleSteps = 2'000'000;

// Under the names that Python's pickletools documents.
enum class Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

class PickleMachine {
 public:
  PickleMachine(std::string_view& bytes, std::span<const std::string_view> allowed_globals,
                std::deque<PickleObject>& objects)
      : bytes_(bytes), allowed_globals_(allowed_globals), objects_(objects) {}

  const PickleObject* Run() {
    for (size_t step = 0; step < kMostPickleSteps; ++step) {
      const auto opcode = static_cast<Opcode>(TakeUnsigned(1));
      if (opcode == Opcode::kStop) return &Top();
      Step(opcode);
    }
    throw InputError("its pickle is over the limit of {} instructions", kMostPickleSteps);
  }

 private:
  using Kind = PickleObject::Kind;
  using Items = std::vector<const PickleObject*>;

  void Step(Opcode opcode) {
    // clang-format off
    switch (opcode) {
      case Opcode::kProto: Take(1); break;
      case Opcode::kFrame: Take(8); break;
      case Opcode::kMark: marks_.push_back(stack_.size()); break;

      case Opcode::kNone: Push({}); break;
      case Opcode::kNewFalse: PushInteger(0); break;
      case Opcode::kNewTrue: PushInteger(1); break;
      case Opcode::kBinInt1: PushInteger(TakeUnsigned(1)); break;
      case Opcode::kBinInt2: PushInteger(TakeUnsigned(2)); break;
      case Opcode::kBinInt: PushSigned(4); break;
      case Opcode::kLong1: PushSigned(TakeUnsigned(1)); break;
      case Opcode::kBinFloat: Take(8); Push({Kind::kOther}); break;
      case Opcode::kShortBinString: case Opcode::kShortBinUnicode: PushText(1); break;
      case Opcode::kBinString: case Opcode::kBinUnicode: PushText(4); break;

      case Opcode::kEmptyTuple: case Opcode::kEmptyList: PushSequence(0); break;
      case Opcode::kTuple1: PushSequence(1); break;
      case Opcode::kTuple2: PushSequence(2); break;
      case Opcode::kTuple3: PushSequence(3); break;
      case Opcode::kTuple: PushSequence(CountToMark()); break;
      case Opcode::kEmptyDict: Push({Kind::kDict}); break;
      case Opcode::kAppend: Extend(Kind::kSequence, 1); break;
      case Opcode::kAppends: Extend(Kind::kSequence, CountToMark()); break;
      case Opcode::kSetItem: Extend(Kind::kDict, 2); break;
      case Opcode::kSetItems: Extend(Kind::kDict, CountToMark()); break;

      case Opcode::kBinPut: Remember(TakeUnsigned(1)); break;
      case Opcode::kLongBinPut: Remember(TakeUnsigned(4)); break;
      case Opcode::kMemoize: Remember(std::ssize(memo_)); break;
      case Opcode::kBinGet: Recall(TakeUnsigned(1)); break;
      case Opcode::kLongBinGet: Recall(TakeUnsigned(4)); break;

      case Opcode::kGlobal: PushGlobalFromLines(); break;
      case Opcode::kStackGlobal: PushGlobalFromStack(); break;
      case Opcode::kReduce: PushCall(); break;
      case Opcode::kBinPersId: Push({.kind = Kind::kPersistent, .items = PopArguments()}); break;
      // A state dict's attributes hold only the versions of its modules.
      case Opcode::kBuild: Pop(1); Require(Top().kind == Kind::kDict); break;

      default:
        throw InputError("its pickle has the opcode {:#04x}, which a state dict does not need",
                         static_cast<int>(opcode));
    }
    // clang-format on
  }

  static void Require(bool valid) {
    if (!valid) throw InputError("its pickle is malformed");
  }

  std::string_view Take(size_t count) {
    if (count > bytes_.size()) throw InputError("its pickle is truncated");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  std::string_view TakeLine() {
    const std::string_view line = Take(bytes_.find('\n'));
    Take(1);
    return line;
  }

  int64_t TakeUnsigned(size_t width) {
    uint64_t number = 0;
    const std::string_view bytes = Take(width);
    for (size_t i = width; i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
    return static_cast<int64_t>(number);
  }

  PickleObject& Top() {
    Require(!stack_.empty());
    return *stack_.back();
  }

  Items Pop(size_t count) {
    Require(count <= stack_.size());
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  // The limit keeps a remembered tuple from being copied into far more memory than the file has.
  Items PopArguments() {
    constexpr size_t kMostArguments = 8;
    const PickleObject& tuple = *Pop(1)[0];
    Require(tuple.kind == Kind::kSequence && tuple.items.size() <= kMostArguments);
    return tuple.items;
  }

  size_t CountToMark() {
    Require(!marks_.empty() && marks_.back() <= stack_.size());
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void Push(PickleObject object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }

  void PushInteger(int64_t number) { Push({Kind::kInteger, number}); }

  void PushSigned(size_t width) {
    if (width > sizeof(int64_t)) {
      Take(width);
      return Push({Kind::kOther});
    }
    const size_t unused_bits = width == 0 ? 0 : 64 - 8 * width;
    PushInteger(TakeUnsigned(width) << unused_bits >> unused_bits);
  }

  void PushText(size_t length_width) {
    Push({.kind = Kind::kText, .text = Take(TakeUnsigned(length_width))});
  }

  void PushSequence(size_t count) { Push({.kind = Kind::kSequence, .items = Pop(count)}); }

  void Extend(Kind kind, size_t count) {
    const Items items = Pop(count);
    Require(Top().kind == kind && (kind != Kind::kDict || count % 2 == 0));
    Top().items.insert(Top().items.end(), items.begin(), items.end());
  }

  void Remember(int64_t index) { memo_[index] = &Top(); }

  void Recall(int64_t index) {
    Require(memo_.contains(index));
    stack_.push_back(memo_[index]);
  }

  void PushGlobalFromLines() {
    const std::string_view module = TakeLine();
    PushGlobal(module, TakeLine());
  }

  void PushGlobalFromStack() {
    const Items parts = Pop(2);
    Require(parts[0]->kind == Kind::kText && parts[1]->kind == Kind::kText);
    PushGlobal(parts[0]->text, parts[1]->text);
  }

  void PushGlobal(std::string_view module, std::string_view name) {
    constexpr size_t kLongestPart = 100;  // Longer than any that is allowed.
    const std::string global =
        fmt::format("{}.{}", module.substr(0, kLongestPart), name.substr(0, kLongestPart));
    if (global == kOrderedDict) return Push({.kind = Kind::kGlobal, .text = kOrderedDict});
    for (const std::string_view allowed : allowed_globals_) {
      if (global == allowed) return Push({.kind = Kind::kGlobal, .text = allowed});
    }
    throw InputError("it refers to the Python object {}, which a state dict does not need", global);
  }

  void PushCall() {
    Items arguments = PopArguments();
    const PickleObject& function = *Pop(1)[0];
    Require(function.kind == Kind::kGlobal);
    if (function.text != kOrderedDict) {
      return Push({.kind = Kind::kCall, .text = function.text, .items = std::move(arguments)});
    }
    Require(arguments.empty());  // The entries are added afterwards.
    Push({Kind::kDict});
  }

  std::string_view& bytes_;
  std::span<const std::string_view> allowed_globals_;
  std::deque<PickleObject>& objects_;
  std::vector<PickleObject*> stack_;
  std::vector<size_t> marks_;
  std::map<int64_t, PickleObject*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view& bytes, std::span<const std::string_view> allowed_globals)
    : root_(PickleMachine(bytes, allowed_globals, objects_).Run()) {}

}  // namespace pentad::checkpoint
