#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <map>
#include "pentad/settings.h"

namespace pentad {

struct Generation {
  // The best first. There is one, unless "n-best" asks for more.
  std::vector<std::string> texts;
  std::vector<double> scores;
  int64_t input_tokens_cut = 0;
  bool hit_length_limit = false;
  // Reasons to review the best text, such as "numbers" or "repeats".
  std::vector<std::string> flags = {};
  // For a model with labels: each label's probability. They add up to 1.
  std::map<std::string, double> probabilities = {};
};

// The encoder's output for one text: a row for each token, the end token's last.
struct Encoding {
  int64_t tokens = 0, width = 0;
  std::vector<float> values;
};

// What Model::Translate did.
struct TranslationReport {
  // A segment with a reason to review it.
  struct Doubt {
    std::string file;
    int64_t line = 0;
    std::string source, translation;
    std::vector<std::string> flags;
  };

  int64_t files = 0, files_done_before = 0;
  int64_t translated = 0, reused = 0;  // Segments.
  std::vector<Doubt> review;           // The worst first.
  // Why files of a folder could not be translated. The others were.
  std::vector<std::string> failures;
};

// Called often during long work, on the caller's thread. What it throws ends the work.
using Interruption = std::function<void()>;

// A model that is ready to run. Inputs go through its template, as in `pentad infer`. Any thread
// may use it, and calls take turns.
class PENTAD_API Model {
 public:
  // `location` is a MODEL of the command line. The settings are infer's flags for the model, the
  // machine and the search.
  explicit Model(const std::string& location, const Settings& settings = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  // `search` overrides the model's settings for this call.
  std::vector<Generation> Generate(const std::vector<std::string>& inputs,
                                   const Settings& search = {},
                                   const Interruption& interruption = {});
  // As `pentad translate`, from a document or a folder to another. The settings are that command's
  // flags for the search and the languages, and glossary, reuse, format, encoding and the columns.
  TranslationReport Translate(const std::string& input, const std::string& output,
                              const Settings& settings = {}, const Interruption& interruption = {});
  // For each pair, log p(target | input), the end token included.
  std::vector<double> Score(const std::vector<std::string>& inputs,
                            const std::vector<std::string>& targets,
                            const Interruption& interruption = {});
  std::vector<Encoding> Encode(const std::vector<std::string>& inputs,
                               const Interruption& interruption = {});

  // With neither the template nor the end token.
  std::vector<int32_t> Tokenize(const std::string& text) const;
  std::string Detokenize(const std::vector<int32_t>& ids) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pentad
