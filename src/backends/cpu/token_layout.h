#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace pentad::cpu {

// The real tokens of a padded [rows, length] batch, numbered without gaps.
class TokenLayout {
 public:
  struct Segment {
    int32_t row, id;
    int32_t first_token, size;
  };

  TokenLayout(std::string name, int64_t rows, int64_t length);

  // Allocates nothing.
  void Update(std::span<const int32_t> segment_ids);

  int64_t count() const { return std::ssize(slots_); }
  // Where each token is in the padded batch.
  const std::vector<int32_t>& slots() const { return slots_; }
  const std::vector<Segment>& segments() const { return segments_; }
  // The segment here with the row and id of one from another layout; null if there is none.
  const Segment* Counterpart(const Segment& other) const;

 private:
  std::string name_;
  int64_t length_;
  std::vector<int32_t> slots_;
  std::vector<Segment> segments_;
  std::vector<int32_t> first_segment_of_row_;
};

}  // namespace pentad::cpu
