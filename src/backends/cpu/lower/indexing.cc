#include "graph/primitives/indexing.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/lower/copies.h"
#include "backends/cpu/lower/ops.h"
#include "backends/cpu/packing.h"
#include "base/arithmetic.h"
#include "graph/axes.h"
#include "kernels/reduce.h"

namespace pentad::cpu {

void LowerIota(Builder& builder, const Site& site) {
  const Rows rows = builder.RowsOver(site.node.types[0].dims);
  builder.Add({.rows = rows, .writes = {builder.Write(site.out(), rows)}, .run = [](const Call& c) {
                 std::iota(c.out<int32_t>(), c.out<int32_t>() + c.rows, c.first_row);
               }});
}

void LowerBroadcast(Builder& builder, const Site& site) {
  const Dims& from = builder.dims(site.in(0));
  const Dims& to = site.node.types[0].dims;
  const Rows rows = builder.RowsOver(to);
  const auto row_start = to.begin() + (rows.are_tokens() ? 2 : to.empty() ? 0 : 1);
  const Dims across(to.begin(), row_start), within(row_start, to.end());
  const Dims from_within = Without(from, AxesOf(across));
  if (from_within == from || StartsWith(from, across)) {
    const Access source =
        from_within == from ? builder.ReadAll(site.in(0)) : builder.Read(site.in(0), rows);
    builder.Add(BroadcastStep(rows, source, from_within, builder.Write(site.out(), rows), within));
  } else {
    const Access source = builder.ReadAll(site.in(0));
    builder.Add(DenseBroadcastStep(source, from, builder.WriteAll(site.out()).buffer, to));
  }
}

void LowerReshape(Builder& builder, const Site& site) {
  const Rows rows = builder.RowsOver(site.node.types[0].dims);
  const bool keeps_rows = rows == builder.RowsOver(builder.dims(site.in(0)));
  builder.Alias(site.out(), site.in(0), keeps_rows ? rows : Rows{});
}

void LowerGather(Builder& builder, const Site& site) {
  const int64_t table_rows = builder.dims(site.in(0))[0].size;
  const int64_t width = ElementCount(builder.dims(site.in(0))) / table_rows;
  const Rows rows = builder.RowsOver(builder.dims(site.in(1)));
  // An embedding table is often the output projection too, and then one packed form serves both.
  constexpr int64_t kLeastWords = 1024;
  const bool packed = table_rows >= kLeastWords && builder.dims(site.in(0)).size() == 2 &&
                      builder.dims(site.in(0))[0].axis != axis::kPosition &&
                      builder.KeepsPacked(site.in(0));
  builder.Add({.rows = rows,
               .reads = {packed ? builder.ReadTable(site.in(0), table_rows, width)
                                : builder.ReadAll(site.in(0)),
                         builder.Read(site.in(1), rows)},
               .writes = {builder.Write(site.out(), rows)},
               .run = [=](const Call& call) {
                 const auto* indices = call.in<int32_t>(1);
                 for (int64_t i = 0; i < call.in_size(1); ++i) {
                   float* to = call.out() + i * width;
                   if (indices[i] < 0 || indices[i] >= table_rows) {
                     std::fill_n(to, width, 0.0F);
                   } else if (const Packing* packing = call.PackingOf(0)) {
                     UnpackColumn(*packing, call.in(0), indices[i], to);
                   } else {
                     std::copy_n(call.in(0) + indices[i] * width, width, to);
                   }
                 }
               }});
}

void LowerScatter(Builder& builder, const Site& site) {
  const int64_t table_rows = builder.dims(site.in(0))[0].size;
  const int64_t width = ElementCount(builder.dims(site.in(0))) / table_rows;
  const Rows rows = builder.RowsOver(builder.dims(site.in(1)));
  const int64_t indices_per_row = ElementCount(builder.dims(site.in(1))) / rows.capacity;
  const bool add = site.node.as<ScatterOp>().mode == ScatterMode::kAdd;
  // Each row of the table has one task for its owner, so sums keep the order of the indices. They
  // take turns, since the rows in use, of a cache above all, lie close together.
  constexpr int64_t kRowsInTurn = 8;
  const int64_t tasks = std::min<int64_t>(builder.threads(), CeilDiv(table_rows, kRowsInTurn));
  builder.Add({.kind = Step::kTasks,
               .tasks = tasks,
               .reads = {builder.ReadAll(site.in(0)), builder.ReadAll(site.in(1), rows),
                         builder.ReadAll(site.in(2), rows)},
               .writes = {builder.WriteAll(site.out())},
               .overwrites = {{0, 0}},
               .run = [=](const Call& call) {
                 float* table = call.out();
                 for (int64_t row = call.task * kRowsInTurn;
                      table != call.in(0) && row < table_rows; row += tasks * kRowsInTurn)
                   std::copy_n(call.in(0) + row * width,
                               std::min(kRowsInTurn, table_rows - row) * width,
                               table + row * width);
                 const auto* indices = call.in<int32_t>(1);
                 for (int64_t i = 0; i < call.frame.Count(rows) * indices_per_row; ++i) {
                   if (indices[i] < 0 || indices[i] >= table_rows ||
                       indices[i] / kRowsInTurn % tasks != call.task)
                     continue;
                   const float* from = call.in(2) + i * width;
                   if (add) {
                     kernels::AddRows(from, 1, width, table + indices[i] * width);
                   } else {
                     std::copy_n(from, width, table + indices[i] * width);
                   }
                 }
               }});
}

}  // namespace pentad::cpu
