#include "tensor/tensor.h"

#include "support/files.h"

namespace pentad {
namespace {

TEST(Tensor, CopiesShareAndClonesDoNot) {
  const Tensor original = Tensor::Of<int32_t>({2}, {1, 2});
  const Tensor clone = original.Clone();
  Tensor(original).elements<int32_t>()[0] = 9;
  EXPECT_THAT(original.ToDoubles(), ::testing::ElementsAre(9, 2));
  EXPECT_THAT(clone.ToDoubles(), ::testing::ElementsAre(1, 2));
}

TEST(Tensor, RefusesWrongTypesAndImpossibleShapes) {
  EXPECT_EQ(testing::MessageOf<Error>([] {
              Tensor(DType::kF32, {2, 3}).elements<int32_t>();
            }),
            "f32[2, 3] was read as i32");
  EXPECT_THROW(Tensor::Of<float>({3}, {1, 2}), Error);
  EXPECT_THROW(Tensor(DType::kF32, {int64_t{1} << 40, int64_t{1} << 40}), InputError);
  EXPECT_THROW(Tensor(DType::kF32, {-1}), InputError);
}

}  // namespace
}  // namespace pentad
