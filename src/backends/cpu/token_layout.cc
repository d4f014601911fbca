#include "backends/cpu/token_layout.h"

#include "base/error.h"

namespace pentad::cpu {

TokenLayout::TokenLayout(std::string name, int64_t rows, int64_t length)
    : name_(std::move(name)), length_(length), first_segment_of_row_(rows) {
  slots_.reserve(rows * length);
  segments_.reserve(rows * length);
}

void TokenLayout::Update(std::span<const int32_t> segment_ids) {
  slots_.clear();
  segments_.clear();
  for (int32_t row = 0; row < std::ssize(first_segment_of_row_); ++row) {
    first_segment_of_row_[row] = static_cast<int32_t>(segments_.size());
    int32_t previous = 0, highest = 0;
    for (int64_t slot = row * length_; slot < (row + 1) * length_; ++slot) {
      const int32_t id = segment_ids[slot];
      if (id > 0 && id != previous) {
        const Segment segment{row, id, static_cast<int32_t>(count()), 0};
        if (id <= highest && Counterpart(segment) != nullptr) {
          throw Error("{}: segment {} of row {} is not one run of tokens", name_, id, row);
        }
        segments_.push_back(segment);
        highest = std::max(highest, id);
      }
      if (id > 0) {
        slots_.push_back(static_cast<int32_t>(slot));
        ++segments_.back().size;
      }
      previous = id;
    }
  }
}

const TokenLayout::Segment* TokenLayout::Counterpart(const Segment& other) const {
  for (size_t i = first_segment_of_row_[other.row];
       i < segments_.size() && segments_[i].row == other.row; ++i) {
    if (segments_[i].id == other.id) return &segments_[i];
  }
  return nullptr;
}

}  // namespace pentad::cpu
