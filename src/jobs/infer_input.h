#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "io/record_stream.h"
#include "jobs/plans.h"

namespace pentad::jobs {

struct InferRow {
  struct Id {
    std::string text;
    // As JSON had it.
    bool is_whole_number = false;
  };

  std::string file;
  int64_t line = 0;
  // As the file has it, and as the model gets it.
  std::string text, input;
  // The texts of the template's fields, unless its one field is `text`.
  std::vector<std::string> fields;
  std::optional<Id> id;
  // Why it has no input, with its place; empty if it has one.
  std::string fault;

  // Without a template of one field.
  const std::string& bare() const { return fields.size() == 1 ? fields[0] : text; }
};

// The rows that infer translates: plain lines, unless the options choose columns.
class InferInput {
 public:
  InferInput(const InferOptions& options, const plan::Settings& settings);

  // Waits for a row and takes those that have arrived, so a file goes in large batches and a person
  // or a program that waits for each answer gets it at once. Empty at the end. A fault that ends
  // the reading is thrown only after the rows before it have been returned.
  std::vector<InferRow> NextWindow(int64_t most_rows);

  // Of every row so far.
  int64_t rows() const { return rows_read_; }
  uint64_t hash() const { return hash_; }

  const io::Paths& files() const { return rows_.files(); }

  // For a row that was read, and that the model cannot take.
  void Refuse(InferRow& row, std::string_view reason);

  // Logs what was skipped. Throws if any row had a fault.
  void Finish();

 private:
  InferRow Convert(io::Row& row);
  void Count(const std::string& fault);

  const data::Prompt prompt_;
  bool by_names_;
  bool has_id_;
  io::RecordStream rows_;
  int64_t rows_read_ = 0, faults_ = 0;
  uint64_t hash_ = 0;
  std::string first_fault_;
  std::exception_ptr failure_;
};

}  // namespace pentad::jobs
