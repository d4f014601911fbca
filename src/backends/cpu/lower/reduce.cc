#include "kernels/reduce.h"
#include "kernels/top_k.h"

#include <cmath>

#include "backends/cpu/lower/ops.h"

namespace pentad::cpu {
namespace {

using RunReducer = float (*)(const float* x, int64_t size);

float LargestOf(const float* x, int64_t size) {
  float largest = x[0];
  for (int64_t i = 1; i < size; ++i) {
    if (x[i] > largest || std::isnan(x[i])) largest = x[i];
  }
  return largest;
}

// Reduces each run of the input that belongs to one element of the result.
void ReduceRuns(Builder& builder, const Site& site, RunReducer reducer) {
  const Dims& dims = builder.dims(site.in(0));
  const Dims& kept = site.node.types[0].dims;
  const Dims ordered = Union(kept, dims);
  Rows rows = builder.RowsOver(kept);
  if (ordered != dims && !kept.empty()) rows = {Rows::kFixed, kept[0].size};
  const int64_t run = ElementCount(dims) / ElementCount(kept);
  builder.Add({.rows = rows,
               .reads = {builder.ReadRearranged(site.in(0), ordered, rows)},
               .writes = {builder.Write(site.out(), rows)},
               .run = [=](const Call& call) {
                 for (int64_t i = 0; i < call.out_size(); ++i) {
                   call.out()[i] = reducer(call.in(0) + i * run, run);
                 }
               }});
}

void SumLeadingAxes(Builder& builder, const Site& site) {
  const Dims& kept = site.node.types[0].dims;
  const Rows rows = builder.RowsOver(Without(builder.dims(site.in(0)), AxesOf(kept)));
  const int64_t width = ElementCount(kept);
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(0), rows)},
               .sums = {builder.WriteAll(site.out()).buffer},
               .run = [width](const Call& call) {
                 if (width == 1) {
                   *call.sum() += kernels::Sum(call.in(0), call.in_size());
                 } else {
                   kernels::AddRows(call.in(0), call.in_size() / width, width, call.sum());
                 }
               }});
}

}  // namespace

void LowerReduce(Builder& builder, const Site& site) {
  if (site.node.kind() == OpKind::kReduceMax) return ReduceRuns(builder, site, LargestOf);
  if (EndsWith(builder.dims(site.in(0)), site.node.types[0].dims)) {
    return SumLeadingAxes(builder, site);
  }
  ReduceRuns(builder, site, kernels::Sum);
}

void LowerLogSumExp(Builder& builder, const Site& site) {
  ReduceRuns(builder, site,
             [](const float* x, int64_t size) { return kernels::LogSumExp(x, size); });
}

void LowerTopK(Builder& builder, const Site& site) {
  const int64_t width = builder.dims(site.in(0)).back().size;
  const int64_t best = site.node.types[0].dims.back().size;
  const Rows rows = builder.RowsOver(OuterDims(builder.dims(site.in(0))));
  builder.Add({.rows = rows,
               .reads = {builder.Read(site.in(0), rows)},
               .writes = {builder.Write(site.out(0), rows), builder.Write(site.out(1), rows)},
               .scratch_size = kernels::TopKScratchSize(width, best),
               .run = [=](const Call& call) {
                 for (int64_t i = 0; i < call.in_size() / width; ++i) {
                   kernels::TopK(call.in(0) + i * width, width,
                                 {call.out(0) + i * best, call.out<int32_t>(1) + i * best, best},
                                 call.scratch());
                 }
               }});
}

}  // namespace pentad::cpu
