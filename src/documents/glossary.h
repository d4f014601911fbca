#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "documents/characters.h"

namespace pentad::documents {

// Terms and the translations that they must get. Finding them takes the same time however many
// there are.
class Glossary {
 public:
  // False if the term has another translation already, which stays.
  bool Add(std::string_view term, std::string_view translation);
  bool empty() const { return phrases_.empty(); }

  struct Use {
    size_t begin, end;
    std::u32string translation;
  };
  // In order. Terms are whole words outside code and addresses, and the longest wins. One in small
  // letters also matches with capitals.
  std::vector<Use> UsesIn(Text text) const;

 private:
  struct Term {
    std::u32string spelling, translation;
  };

  // By the lowered text. Each start of a term that ends with a word is here too, perhaps with none.
  std::unordered_map<std::u32string, std::vector<Term>> phrases_;
};

}  // namespace pentad::documents
