#include "kernels/large_matmul.h"

#include <hwy/targets.h>

#ifdef PENTAD_WITH_ONEDNN
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>

#include "base/error.h"
#endif

namespace pentad::kernels {

#ifdef PENTAD_WITH_ONEDNN
namespace {

// Our pool owns all parallelism. The setting is per thread, and is looked up by name so that it
// reaches whichever OpenMP library oneDNN was built on, if any. It is put back for the sake of a
// program that uses OpenMP itself.
class OpenMpOnThisThread {
 public:
  OpenMpOnThisThread() : before_(SetThreads(1)) {}
  ~OpenMpOnThisThread() { SetThreads(before_); }
  OpenMpOnThisThread(const OpenMpOnThisThread&) = delete;
  OpenMpOnThisThread& operator=(const OpenMpOnThisThread&) = delete;

 private:
  static int SetThreads(int threads) {
    static const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
    static const auto set =
        reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
    if (get == nullptr || set == nullptr) return threads;
    const int before = get();
    set(threads);
    return before;
  }

  int before_;
};

struct BlasOperand {
  // With one column, both strides can be 1 and only `columns` tells the layouts apart.
  BlasOperand(MatrixView view, int64_t columns)
      : transposed(view.column_stride != 1 || view.row_stride < columns),
        stride(transposed ? view.column_stride : view.row_stride) {}

  char flag() const { return transposed ? 'T' : 'N'; }

  bool transposed;
  int64_t stride;
};

}  // namespace

bool HasOneDnn() { return true; }

void MultiplyLarge(const Product& product, MatrixView right) {
  if (product.rows == 0 || product.depth == 0) return Multiply(product, right);
  const OpenMpOnThisThread single_threaded;
  const bool adds = product.addend != nullptr;
  for (int64_t row = 0; adds && product.addend != product.result && row < product.rows; ++row) {
    std::copy_n(product.addend + row * product.addend_stride, product.columns,
                product.result + row * product.result_stride);
  }
  const BlasOperand a(product.left, product.depth), b(right, product.columns);
  const dnnl_status_t status = dnnl_sgemm(
      a.flag(), b.flag(), product.rows, product.columns, product.depth, 1, product.left.data,
      a.stride, right.data, b.stride, adds ? 1 : 0, product.result, product.result_stride);
  if (status != dnnl_success) {
    throw Error("oneDNN failed with status {} on a product of {} x {} by {} x {}",
                static_cast<int>(status), product.rows, product.depth, product.depth,
                product.columns);
  }
}
#else
bool HasOneDnn() { return false; }

void MultiplyLarge(const Product& product, MatrixView right) { Multiply(product, right); }
#endif

bool PrefersOneDnn() { return HasOneDnn() && (hwy::SupportedTargets() & HWY_AVX3) != 0; }

}  // namespace pentad::kernels
