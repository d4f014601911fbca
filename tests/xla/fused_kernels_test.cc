// With no GPU, the kernels are run by interpret.py. On one, the probe runs them at each start.
#include <cstdlib>

#include "backends/catalogue.h"
#include "backends/reference/reference_backend.h"
#include "backends/xla/hlo/module.h"
#include "backends/xla/kernel_probe.h"
#include "base/files.h"
#include "base/wording.h"
#include "support/files.h"
#include "support/tensors.h"

namespace pentad::xla {
namespace {

TensorMap Interpreted(const Graph& graph, const TensorMap& inputs, bool for_tpu = false) {
  const Module module = WriteModule(
      graph, {.precision = Precision::kBf16, .fused_kernels = !for_tpu, .for_tpu = for_tpu});
  EXPECT_THAT(module.text,
              ::testing::HasSubstr(for_tpu ? "chlo.ragged_dot" : "__gpu$xla.gpu.triton"));
  const testing::TempDir folder;
  folder.Write("module.mlir", module.text);
  for (size_t i = 0; i < module.arguments.size(); ++i) {
    const std::span<std::byte> bytes = inputs.at(module.arguments[i].name).bytes();
    folder.Write(fmt::format("argument_{}", i),
                 {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  const std::string command = fmt::format(
      "{} {} {}", QuotedForShell(testing::SourceFile(".venv-python/bin/python").string()),
      QuotedForShell(testing::SourceFile("tests/xla/interpret.py").string()),
      QuotedForShell(folder.path().string()));
  if (std::system(command.c_str()) != 0) throw Error("the interpreter failed");
  TensorMap outputs;
  for (size_t i = 0; i < module.results.size(); ++i) {
    const Module::Slot& slot = module.results[i];
    const Tensor& output = outputs[slot.name] = Tensor(slot.type.dtype, ShapeOf(slot.type.dims));
    File::Open(folder.path() / fmt::format("result_{}", i))
        .ReadAt(0, output.bytes().data(), output.bytes().size());
  }
  return outputs;
}

TEST(FusedKernels, PassesTheCatalogue) {
  int cases = 0;
  for (const testing::OpCase& op_case : testing::Catalogue()) {
    // The kernels leave groups, caps and windows to the compiler.
    const std::string& title = op_case.name;
    if ((title.find("Attention") == std::string::npos && title != "RoutedDot") ||
        title.starts_with("Grouped") || title.ends_with("Window"))
      continue;
    ++cases;
    testing::CaseBuilder b(DType::kF32);
    BuildCase(op_case, b);
    const TensorMap actual = Interpreted(b.graph, b.inputs);
    for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b)) {
      // The objective is a sum of terms that cancel, so its own size is no scale for its error.
      if (name == "objective") continue;
      EXPECT_LT(testing::Distance(actual.at(name), tensor), 0.01 * testing::NormOf(tensor))
          << op_case.name << ": " << name;
    }
  }
  EXPECT_GE(cases, 9);
}

// No CPU's compiler takes them.
TEST(RaggedProducts, GiveTheReferencesResults) {
  testing::CaseBuilder b(DType::kF32);
  BuildCase(*std::ranges::find(testing::Catalogue(), "RoutedDot", &testing::OpCase::name), b);
  const TensorMap actual = Interpreted(b.graph, b.inputs, true);
  for (const auto& [name, tensor] : RunOnce(*MakeReferenceBackend(), b)) {
    if (name == "objective") continue;
    EXPECT_LT(testing::Distance(actual.at(name), tensor), 0.01 * testing::NormOf(tensor)) << name;
  }
}

TEST(FusedKernels, PassesItsProbe) {
  EXPECT_EQ(ProbeFusedKernels([](const Graph& graph, const TensorMap& inputs, bool fused) {
              return fused
                         ? Interpreted(graph, inputs)
                         : testing::Cloned(MakeReferenceBackend()->Compile(graph, {})->Run(inputs));
            }),
            "");
}

}  // namespace
}  // namespace pentad::xla
