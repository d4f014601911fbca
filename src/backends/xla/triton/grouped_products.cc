#include "backends/xla/triton/grouped_products.h"

#include "backends/xla/triton/kernel.h"
#include "base/arithmetic.h"

namespace pentad::xla::triton {
namespace {

// They compile for an H100, and have not been timed on one.
constexpr int64_t kSide = 128, kDepth = 64;
constexpr int kWarps = 8, kStages = 3;

// A block of places along an axis.
struct Run {
  Run(const Tile& start, int64_t size, int64_t length)
      : places(start + start.kernel->Counting(size)),
        exists(length % size != 0 ? Below(places, length) : Tile()) {}

  Tile places, exists;
};

int64_t SideFor(int64_t length, int64_t most) { return std::min(TileSide(length), most); }

}  // namespace

HloValue WriteGroupedDot(HloWriter& hlo, const HloValue& x, const HloValue& weights, int contracted,
                         const RowGroups& groups) {
  const int64_t height = x.type.shape[0], depth = x.type.shape[1];
  const int64_t count = weights.type.shape[0], width = weights.type.shape[3 - contracted];
  const int64_t tall = SideFor(height, kSide), wide = SideFor(width, kSide),
                deep = SideFor(depth, kDepth);
  Kernel kernel("grouped_dot", {.grid = {CeilDiv(height, tall), CeilDiv(width, wide), 1},
                                .warps = kWarps,
                                .stages = kStages});
  const Run sorted(kernel.Place(0) * tall, tall, height),
      columns(kernel.Place(1) * wide, wide, width);
  const Tile rows = Down(Load(kernel.Reads(groups.rows) + sorted.places, sorted.exists));
  const Tile own =
      Load(kernel.Reads(groups.groups) + sorted.places, sorted.exists, static_cast<double>(count));
  const Tile inputs = kernel.Reads(x), matrices = kernel.Reads(weights);

  // Most blocks lie within one group. One that straddles takes each in turn, with the others' rows
  // as zeros.
  const Tile first = 0 - LargestAlong(0 - own, 0),
             end = LargestAlong(Where(Below(own, count), own + 1, 0), 0);
  const Tiles sums = kernel.Loop(
      first, end, 1, {kernel.Filled("f32", {tall, wide}, 0)},
      [&](const Tile& group, const Tiles& before) {
        const Tile belongs = Down(Below(own - group, 1)),
                   matrix = matrices + group * (depth * width);
        return kernel.Loop(
            kernel.Filled("i32", {}, 0), kernel.Filled("i32", {}, static_cast<double>(depth)), deep,
            before, [&](const Tile& start, const Tiles& so_far) -> Tiles {
              const Run inner(start, deep, depth);
              const Tile offsets = contracted == 1
                                       ? Down(inner.places) * width + Across(columns.places)
                                       : Down(inner.places) + Across(columns.places) * depth;
              return {
                  Product(Load(inputs + (rows * depth + Across(inner.places)),
                               Both(belongs, Across(inner.exists))),
                          Load(matrix + offsets, Both(Down(inner.exists), Across(columns.exists))),
                          so_far[0])};
            });
      });
  Store(kernel.Writes({"bf16", {height, width}}) + (rows * width + Across(columns.places)), sums[0],
        Both(Down(sorted.exists), Across(columns.exists)));
  return kernel.Call(hlo)[0];
}

HloValue WriteGroupedOuter(HloWriter& hlo, const HloValue& left, const HloValue& right,
                           const RowGroups& groups) {
  const int64_t count = groups.starts.type.shape[0] - 1, height = left.type.shape[1],
                width = right.type.shape[1];
  const int64_t tall = SideFor(height, kSide), wide = SideFor(width, kSide);
  Kernel kernel("grouped_outer", {.grid = {CeilDiv(height, tall), CeilDiv(width, wide), count},
                                  .warps = kWarps,
                                  .stages = kStages});
  const Run down(kernel.Place(0) * tall, tall, height), across(kernel.Place(1) * wide, wide, width);
  const Tile group = kernel.Place(2), bounds = kernel.Reads(groups.starts) + group,
             end = Load(bounds + 1);
  const Tile order = kernel.Reads(groups.rows), lefts = kernel.Reads(left),
             rights = kernel.Reads(right);
  const Tiles sums =
      kernel.Loop(Load(bounds), end, kDepth, {kernel.Filled("f32", {tall, wide}, 0)},
                  [&](const Tile& start, const Tiles& so_far) -> Tiles {
                    const Tile places = start + kernel.Counting(kDepth), used = Below(places, end);
                    const Tile rows = Down(Load(order + places, used));
                    const auto block = [&](const Tile& matrix, int64_t length, const Run& columns) {
                      return Load(matrix + (rows * length + Across(columns.places)),
                                  Both(Down(used), Across(columns.exists)));
                    };
                    return {Product(Transposed(block(lefts, height, down)),
                                    block(rights, width, across), so_far[0])};
                  });
  Store(kernel.Writes({"f32", {count, height, width}}) + group * (height * width) +
            (Down(down.places) * width + Across(across.places)),
        sums[0], Both(Down(down.exists), Across(across.exists)));
  return kernel.Call(hlo)[0];
}

}  // namespace pentad::xla::triton
