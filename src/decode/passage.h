#pragma once

#include <bitset>

#include "decode/generator.h"
#include "decode/translation.h"
#include "documents/glossary.h"
#include "documents/masked_sentence.h"

namespace pentad::decode {

class PassageMaker;
// Gives the terms in a text, whose translations its own must contain.
using TermFinder = std::function<std::vector<documents::Glossary::Use>(documents::Text)>;

// One input on its way through a model: the requests that it needs, and how their hypotheses become
// its outputs. Its maker must outlive it.
class Passage {
 public:
  // None for a blank input, for one without words, and for one that is refused.
  std::vector<Request> requests;

  int64_t source_tokens_cut() const { return source_tokens_cut_; }
  // As Translation's.
  const std::string& refusal() const { return refusal_; }

  // Drops those of a request's hypotheses that lack a term. If none is left, it gives a request
  // whose search finds some. Most sentences need no such search, and are better without.
  std::optional<Request> KeepThoseWithTerms(size_t request,
                                            std::vector<Hypothesis>& hypotheses) const;

  // Takes the hypotheses of each request.
  Translation Join(std::span<const std::vector<Hypothesis>> results) const;
  // What the best output is sure to start with. Takes the results of the first requests, and the
  // tokens that the next one has settled on.
  std::string Start(std::span<const std::vector<Hypothesis>> results,
                    const std::vector<int32_t>& next) const;

 private:
  friend class PassageMaker;

  using Part = documents::MaskedText::Part;
  struct Candidate;

  explicit Passage(const PassageMaker& maker) : maker_(&maker) {}

  void RequireTerms(const TermFinder& find);
  Request WithTermsTranslated(size_t request, documents::Text translation) const;
  Translation JoinWhole(const std::vector<Hypothesis>& hypotheses) const;
  Candidate CandidateOf(const Part& part, const Hypothesis& hypothesis) const;
  std::vector<Candidate> JoinSentences(std::span<const std::vector<Hypothesis>> results) const;

  const PassageMaker* maker_;
  documents::MaskedText masked_;  // If the input was split.
  std::string prompt_, after_;    // Around each of its sentences.
  // Of each sentence, if any were required: the translations, and their places in the masked text.
  std::vector<std::vector<std::u32string>> terms_;
  std::vector<std::vector<documents::Glossary::Use>> uses_;
  std::string input_, refusal_;
  int64_t source_tokens_cut_ = 0;
  std::optional<int64_t> most_tokens_;
  bool is_split_ = false;
};

// Any number of threads may use one at once. The vocabulary must outlive it.
class PassageMaker {
 public:
  // Throws InputError for labels, bans or a prefix that the vocabulary cannot write.
  PassageMaker(const text::Vocabulary& vocabulary, GeneratorOptions options);

  // Those that it was given, with what follows from the vocabulary.
  const GeneratorOptions& options() const { return options_; }

  // The tokens that the model is made to write first, such as the code of a language.
  const std::vector<int32_t>& start() const { return start_; }

  // `input` has been through any template. `most_tokens` is for the whole output.
  Passage Make(const std::string& input, int64_t id, std::optional<int64_t> most_tokens = {},
               const TermFinder& terms = {}) const;
  // Whether the text would reach the model as it is, and could come from it.
  bool Knows(documents::Text text) const;
  // For an input that is already tokens.
  Passage Make(Request request) const;

 private:
  friend class Passage;

  std::vector<int32_t> TokensToWrite(const std::string& text, std::string_view role) const;
  void SteerToLabels();
  bool Lacks(char32_t character) const;
  void AddSentences(std::string_view prompt, std::string_view text, std::string_view after,
                    int64_t id, const TermFinder& terms, Passage& passage) const;
  void AddRequest(const std::string& input, int64_t id, Passage& passage) const;

  const text::Vocabulary& vocabulary_;
  GeneratorOptions options_;
  std::vector<int32_t> start_, prefix_;
  std::bitset<128> lacks_ascii_;
};

// Whether the text has each term as often as it is listed. A term may be part of a compound, where
// its first letter may have the other case.
bool HasTerms(documents::Text text, std::span<const std::u32string> terms);
// The beam that a search for terms gets, since its banks share it.
int64_t BeamForTerms(int64_t beam);

// The length of a start such as "translate English to German: "; 0 if there is none.
size_t TranslationPromptLength(std::string_view input);

}  // namespace pentad::decode
