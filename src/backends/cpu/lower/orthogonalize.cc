#include "kernels/orthogonalize.h"

#include "backends/cpu/lower/ops.h"

namespace pentad::cpu {

// A matrix is one task, and neighbouring ops share the threads.
void LowerOrthogonalize(Builder& builder, const Site& site) {
  const Dims& dims = site.node.types[0].dims;
  const int64_t rows = dims[dims.size() - 2].size, columns = dims.back().size;
  builder.Add({.kind = Step::kTasks,
               .tasks = ElementCount(dims) / (rows * columns),
               .reads = {builder.ReadAll(site.in(0))},
               .writes = {builder.WriteAll(site.out())},
               .scratch_size = kernels::OrthogonalizeScratchSize(rows, columns),
               .run = [=](const Call& call) {
                 const int64_t start = call.task * rows * columns;
                 kernels::Orthogonalize(call.in(0) + start, rows, columns, call.out() + start,
                                        call.scratch());
               }});
}

}  // namespace pentad::cpu
