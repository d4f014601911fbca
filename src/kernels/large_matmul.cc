#include "kernels/large_matmul.h"

#include <hwy/targets.h>

#include "base/error.h"

#ifdef PENTAD_WITH_ONEDNN
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#endif

namespace pentad::kernels {
namespace {

bool bf16_is_forced_to_onednn = false;

}  // namespace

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

class CompiledWordProduct {
 public:
  CompiledWordProduct(int64_t rows, int64_t words, int64_t columns)
      : left_({{rows, 2 * words}, Type::bf16, Layout::ab}, Engine(), nullptr),
        right_({{2 * words, columns}, Type::bf16, Layout::ba}, Engine(), nullptr),
        result_({{rows, columns}, Type::f32, Layout::ab}, Engine(), nullptr),
#if DNNL_VERSION_MAJOR >= 3
        product_({Engine(), left_.get_desc(), right_.get_desc(), result_.get_desc()})
#else
        product_({{left_.get_desc(), right_.get_desc(), result_.get_desc()}, Engine()})
#endif
  {
  }

  void Run(const float* left, const float* right, float* result) {
    left_.set_data_handle(const_cast<float*>(left));
    right_.set_data_handle(const_cast<float*>(right));
    result_.set_data_handle(result);
    product_.execute(stream_,
                     {{DNNL_ARG_SRC, left_}, {DNNL_ARG_WEIGHTS, right_}, {DNNL_ARG_DST, result_}});
    stream_.wait();
  }

 private:
  using Type = dnnl::memory::data_type;
  using Layout = dnnl::memory::format_tag;

  static const dnnl::engine& Engine() {
    static const auto& engine = *new dnnl::engine(dnnl::engine::kind::cpu, 0);
    return engine;
  }

  dnnl::memory left_, right_, result_;
  dnnl::matmul product_;
  dnnl::stream stream_{Engine()};
};

}  // namespace

bool HasOneDnn() { return true; }

bool PrefersOneDnnInBf16() {
  // Each instruction set has the bits of those that it includes.
  static const bool has_amx =
      (dnnl_get_effective_cpu_isa() & dnnl_cpu_isa_avx512_core_amx) == dnnl_cpu_isa_avx512_core_amx;
  return has_amx || bf16_is_forced_to_onednn;
}

void MultiplyWordsByOneDnn(int64_t rows, int64_t words, int64_t columns, const float* left,
                           const float* right, float* result) try {
  const OpenMpOnThisThread single_threaded;
  thread_local std::map<std::array<int64_t, 3>, CompiledWordProduct> compiled;
  compiled.try_emplace({rows, words, columns}, rows, words, columns)
      .first->second.Run(left, right, result);
} catch (const dnnl::error& error) {
  throw Error("oneDNN failed on a bf16 product of {} x {} by {} x {}: {}. Give --precision f32.",
              rows, 2 * words, 2 * words, columns, error.what());
}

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

bool PrefersOneDnnInBf16() { return false; }

void MultiplyWordsByOneDnn(int64_t, int64_t, int64_t, const float*, const float*, float*) {
  throw Error("this build has no oneDNN");
}

void MultiplyLarge(const Product& product, MatrixView right) { Multiply(product, right); }
#endif

void WithOneDnnInBf16(const std::function<void()>& action) {
  bf16_is_forced_to_onednn = true;
  action();
  bf16_is_forced_to_onednn = false;
}

bool PrefersOneDnn() { return HasOneDnn() && (hwy::SupportedTargets() & HWY_AVX3) != 0; }

}  // namespace pentad::kernels
