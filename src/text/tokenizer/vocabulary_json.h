#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

// Reads JSON from strangers. Errors are InputErrors with a clause that does not name the file.
namespace pentad::text {

// The long lists of a tokenizer, which as a tree of values would take several times the memory.
struct PieceLists {
  // By id, and empty where an id has none.
  std::vector<std::string> tokens;
  std::vector<double> scores;
  // The left and the right piece of each merge, all in one string, and where each piece ends.
  std::string merged;
  std::vector<uint32_t> merged_ends;

  // As merges.txt has it: two pieces with a space between them.
  void AddMerge(std::string_view line);
  void AddMergedPiece(std::string_view piece);
};

// An object that is not nested so deeply that copying it could overflow the stack.
nlohmann::json ParseShallowJson(std::string_view contents);

// Returns tokenizer.json without its model's vocab and merges, which go to `lists`.
nlohmann::json ParseTokenizerWithLists(std::string_view contents, PieceLists& lists);

// The tokens of a vocab.json, by id.
std::vector<std::string> ParseVocabJson(std::string_view contents);

}  // namespace pentad::text
