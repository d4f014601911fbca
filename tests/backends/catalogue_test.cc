#include "backends/catalogue.h"

#include <set>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/reference_backend.h"
#include "graph/autodiff.h"
#include "graph/primitives.h"
#include "kernels/machine.h"
#include "support/tensors.h"

namespace pentad::testing {
namespace {

class CatalogueTest : public ::testing::TestWithParam<size_t> {
 protected:
  static const OpCase& Case() { return Catalogue()[GetParam()]; }
};

TEST_P(CatalogueTest, CpuAgreesWithReference) {
  CaseBuilder b(DType::kF32);
  BuildCase(Case(), b);
  const TensorMap expected = RunOnce(*MakeReferenceBackend(), b);
  kernels::ForEachInstructionSet([&] {
    for (const int threads : {1, 3}) {
      const auto backend = MakeCpuBackend(threads);
      const auto program = backend->Compile(b.graph, {});
      const TensorMap first = Cloned(program->Run(b.inputs));
      // The second run meets whatever the first left in the workspace.
      const TensorMap& second = program->Run(b.inputs);
      for (const auto& [name, tensor] : expected) {
        EXPECT_TRUE(Agrees(first.at(name), tensor, 3e-5))
            << name << " with " << kernels::InstructionSetName() << " on " << threads << " threads";
        EXPECT_TRUE(SameBits(first.at(name), second.at(name))) << name;
      }
    }
  });
}

class GradientTest : public CatalogueTest {};

TEST_P(GradientTest, MatchesFiniteDifferencesInF64) {
  const auto backend = MakeReferenceBackend();
  CaseBuilder backward(DType::kF64), forward(DType::kF64);
  BuildCase(Case(), backward);
  BuildCase(Case(), forward, false);
  const TensorMap gradients = RunOnce(*backend, backward);
  const auto program = backend->Compile(forward.graph, {});
  Random random(11);
  for (const auto& [name, value] : forward.reals) {
    // A random direction checks every element at once.
    const Tensor origin = forward.inputs.at(name);
    std::vector<double> direction(origin.size());
    double slope = 0;
    for (size_t i = 0; i < direction.size(); ++i) {
      direction[i] = random.Normal();
      slope += direction[i] * gradients.at(name).elements<double>()[i];
    }
    const auto objective_at = [&, &name = name](double distance) {
      TensorMap inputs = forward.inputs;
      const std::span<double> moved = (inputs[name] = origin.Clone()).elements<double>();
      for (size_t i = 0; i < direction.size(); ++i) moved[i] += distance * direction[i];
      return program->Run(inputs).at("objective").scalar<double>();
    };
    constexpr double kStep = 1e-6;
    const double scale = NormOf(gradients.at(name));
    ASSERT_GT(scale, 0) << name;
    EXPECT_NEAR((objective_at(kStep) - objective_at(-kStep)) / (2 * kStep), slope, 1e-5 * scale)
        << name;
  }
}

std::vector<size_t> CaseIndices(bool only_differentiable) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < Catalogue().size(); ++i) {
    if (Catalogue()[i].differentiable || !only_differentiable) indices.push_back(i);
  }
  return indices;
}

std::string CaseName(const ::testing::TestParamInfo<size_t>& info) {
  return Catalogue()[info.param].name;
}

INSTANTIATE_TEST_SUITE_P(Ops, CatalogueTest, ::testing::ValuesIn(CaseIndices(false)), CaseName);
INSTANTIATE_TEST_SUITE_P(Ops, GradientTest, ::testing::ValuesIn(CaseIndices(true)), CaseName);

TEST(Catalogue, CoversEveryOp) {
  // Variables are tested apart, since they outlive a run.
  std::set<OpKind> seen = {OpKind::kVariable};
  for (const OpCase& op_case : Catalogue()) {
    CaseBuilder b(DType::kF32);
    BuildCase(op_case, b);
    for (int index = 0; index < b.graph.size(); ++index) seen.insert(b.graph.node(index).kind());
  }
  for (int kind = 0; kind <= static_cast<int>(OpKind::kBackward); ++kind) {
    EXPECT_TRUE(seen.contains(static_cast<OpKind>(kind))) << NameOf(static_cast<OpKind>(kind));
  }
}

}  // namespace
}  // namespace pentad::testing
