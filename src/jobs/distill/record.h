#pragma once

#include <filesystem>

#include "jobs/resumable_output.h"
#include "jobs/run_directory.h"

namespace pentad::jobs {

// What a distillation keeps in the student's directory, beside the files of its training run.
class DistillRecord {
 public:
  // Refuses a directory that holds another model, or files that the job would overwrite.
  explicit DistillRecord(std::filesystem::path directory);

  // Takes all that the labels depend on, and refuses what differs from an earlier run's.
  void Require(const ResumableOutput::Settings& settings);
  // From then on it holds the directory's lock, until it is destroyed.
  void Save();

  const std::filesystem::path& directory() const { return directory_; }
  std::filesystem::path labels() const { return directory_ / "teacher-labels.jsonl"; }
  std::filesystem::path held_out() const { return directory_ / "teacher-held-out.jsonl"; }
  std::filesystem::path cut_teacher() const { return directory_ / "cut-teacher"; }
  bool is_labelled() const;
  bool has_student() const;

  // The teacher's pace on the held-out inputs; 0 until those are labelled.
  double seconds_per_input = 0;
  // Whether the teacher gave up its beam, to label more in the time.
  bool is_greedy = false;
  // Spent before training, over all runs.
  double seconds = 0;
  // "new" or "cut", once that is chosen.
  std::string kind;

 private:
  std::filesystem::path path() const { return directory_ / "distill.json"; }

  std::filesystem::path directory_;
  RunDirectory run_directory_;
  ResumableOutput::Settings settings_;
};

}  // namespace pentad::jobs
