#include "text/vocabulary_trainer.h"

#include <sentencepiece_trainer.h>

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "text/unicode.h"
#include "text/vocabulary.h"

namespace pentad::text {
namespace {

constexpr int64_t kBytePieces = 256;
// Scripts without spaces make a whole paragraph one word, and SentencePiece drops long ones.
constexpr size_t kLongestWord = 64;
// Training time follows the length of the distinct words, so the rarest are left out past this.
constexpr int64_t kMostCharactersOfWords = 1'000'000;
// SentencePiece's own sign for a space.
constexpr char32_t kSpaceSign = U'\u2581';
// SentencePiece never learns these, but takes them as symbols defined by the user.
constexpr std::u32string_view kReservedCharacters = U"\t\u2585";

struct WordCount {
  std::u32string word;
  int64_t count;
};

// The distinct words, most frequent first. Pieces never span a space, so these say as much as the
// sentences do, in less time: 8,000 pieces from 115,000 Tatoeba pairs on 2 cores took 3.2 s instead
// of 4.4 s with BPE, and 5.3 s instead of 10 s with unigram.
std::vector<WordCount> CountWords(std::span<const std::string_view> sentences) {
  std::unordered_map<std::string_view, int64_t> counts;
  for (const std::string_view sentence : sentences) {
    for (size_t start = 0; start < sentence.size();) {
      const size_t end = std::min(sentence.find(' ', start), sentence.size());
      if (end > start) ++counts[sentence.substr(start, end - start)];
      start = end + 1;
    }
  }
  // Ties go by hash, so that leaving out the tail favours no script.
  std::vector<std::tuple<int64_t, uint64_t, std::string_view>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [word, count] : counts) ranked.emplace_back(-count, HashText(word), word);
  std::sort(ranked.begin(), ranked.end());

  std::vector<WordCount> words;
  words.reserve(ranked.size());
  for (const auto& [negated_count, hash, word] : ranked) {
    words.push_back({DecodeUtf8(ToNfc(std::string(word))), -negated_count});
  }
  return words;
}

// The characters that get pieces of their own.
struct Alphabet {
  // Most frequent first.
  std::u32string learned;
  std::u32string reserved;
  // Whether there are others, to be spelt in bytes.
  bool byte_fallback = false;
  int64_t corpus_length = 0;
};

Alphabet ChooseAlphabet(const std::vector<WordCount>& words, int32_t vocabulary_size) {
  std::unordered_map<char32_t, int64_t> counts;
  for (const auto& [word, count] : words) {
    for (const char32_t character : word) counts[character] += count;
  }
  Alphabet alphabet;
  for (const char32_t character : kReservedCharacters) {
    if (counts.erase(character) > 0) alphabet.reserved += character;
  }
  counts.erase(kSpaceSign);
  counts.erase(U'\0');
  if (counts.empty()) throw InputError("there is no text to train a vocabulary on.");

  std::vector<std::pair<int64_t, char32_t>> ranked;
  for (const auto& [character, count] : counts) {
    ranked.emplace_back(-count, character);
    alphabet.corpus_length += count;
  }
  std::sort(ranked.begin(), ranked.end());
  for (const auto& [negated_count, character] : ranked) alphabet.learned += character;

  // Three special ids, the space and the reserved characters.
  const int64_t fixed_pieces = 4 + std::ssize(alphabet.reserved);
  const int64_t room = vocabulary_size - fixed_pieces;
  const int64_t characters = std::ssize(alphabet.learned);
  // A quarter of the room is kept for longer pieces, where bytes can make that possible.
  const int64_t room_beside_bytes = (room - kBytePieces) * 3 / 4;
  if (room_beside_bytes > 0 && characters > room_beside_bytes + kBytePieces) {
    alphabet.learned.resize(room_beside_bytes);
    alphabet.byte_fallback = true;
  } else if (characters > room) {
    throw InputError(
        "a vocabulary of {} subwords cannot spell a text with {} different characters. Ask for at "
        "least {}.",
        vocabulary_size, characters, fixed_pieces + std::min(characters, kBytePieces + 2));
  }
  return alphabet;
}

void AddCountLines(std::u32string_view word, int64_t count, PieceModel model,
                   std::vector<std::string>& lines) {
  const std::string text = EncodeUtf8(word);
  // Unigram training ignores counts when it picks candidates, and picks only what it sees twice.
  if (model == PieceModel::kUnigram && count > 1) {
    lines.push_back(fmt::format("{0} {0}\t{1}", text, count / 2));
    count %= 2;
  }
  if (count > 0) lines.push_back(fmt::format("{}\t{}", text, count));
}

// Lines of "text<TAB>count" that use every character of the alphabet and no other.
std::vector<std::string> CountLines(const std::vector<WordCount>& words, const Alphabet& alphabet,
                                    PieceModel model) {
  const std::unordered_set<char32_t> learned(alphabet.learned.begin(), alphabet.learned.end());
  std::vector<std::string> lines;
  int64_t budget = kMostCharactersOfWords;
  for (const auto& [word, count] : words) {
    for (size_t start = 0; start < word.size() && budget > 0;) {
      size_t length = 0;
      const size_t longest = std::min(kLongestWord, word.size() - start);
      while (length < longest && learned.contains(word[start + length])) ++length;
      if (length > 0) AddCountLines(word.substr(start, length), count, model, lines);
      start += std::max<size_t>(length, 1);
      budget -= static_cast<int64_t>(length);
    }
  }
  // SentencePiece measures coverage in a float, and so loses a character rarer than 1 in 2^24.
  const int64_t least_count = 1 + (alphabet.corpus_length >> 21);
  for (const char32_t character : alphabet.learned) {
    lines.push_back(fmt::format("{}\t{}", EncodeUtf8({&character, 1}), least_count));
  }
  return lines;
}

class LineIterator final : public sentencepiece::SentenceIterator {
 public:
  explicit LineIterator(std::vector<std::string> lines) : lines_(std::move(lines)) {}

  bool done() const override { return next_ == lines_.size(); }
  void Next() override { ++next_; }
  const std::string& value() const override { return lines_[next_]; }
  // The type is SentencePiece's own up to 0.2.1, and Abseil's after.
  decltype(std::declval<SentenceIterator&>().status()) status() const override { return {}; }

 private:
  std::vector<std::string> lines_;
  size_t next_ = 0;
};

std::unordered_map<std::string, std::string> TrainerSettings(const VocabularyOptions& options,
                                                             const Alphabet& alphabet) {
  const SpecialIds special;
  std::unordered_map<std::string, std::string> settings = {
      {"model_type", options.model == PieceModel::kBpe ? "bpe" : "unigram"},
      {"vocab_size", std::to_string(options.size)},
      {"hard_vocab_limit", "false"},
      {"input_format", "tsv"},
      {"character_coverage", "1.0"},
      {"byte_fallback", alphabet.byte_fallback ? "true" : "false"},
      // The default, NFKC, would teach a model to write "1o" for "1º" and "m2" for "m²".
      {"normalization_rule_name", "identity"},
      // Lets a model copy a number that it has never seen.
      {"split_digits", "true"},
      {"pad_id", std::to_string(special.pad)},
      {"eos_id", std::to_string(special.end)},
      {"unk_id", std::to_string(special.unknown)},
      {"bos_id", "-1"},
      // Fixed, because it sets the order of floating-point sums.
      {"num_threads", "2"},
      {"minloglevel", "2"}};
  for (const char32_t character : alphabet.reserved) {
    std::string& symbols = settings["user_defined_symbols"];
    if (!symbols.empty()) symbols += ',';
    AppendUtf8(character, symbols);
  }
  return settings;
}

}  // namespace

std::string TrainSentencePiece(std::span<const std::string_view> sentences,
                               const VocabularyOptions& options) {
  const std::vector<WordCount> words = CountWords(sentences);
  const Alphabet alphabet = ChooseAlphabet(words, options.size);
  LineIterator lines(CountLines(words, alphabet, options.model));
  std::string model;
  const auto status = sentencepiece::SentencePieceTrainer::Train(TrainerSettings(options, alphabet),
                                                                 &lines, &model);
  if (!status.ok()) throw Error("SentencePiece cannot train a vocabulary: {}", status.ToString());
  return model;
}

}  // namespace pentad::text
