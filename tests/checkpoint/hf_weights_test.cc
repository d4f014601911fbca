#include "checkpoint/hf_weights.h"

#include <set>

#include "base/random.h"
#include "checkpoint/element_types.h"
#include "checkpoint/pickle.h"
#include "support/files.h"
#include "support/tensors.h"

namespace pentad::checkpoint {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::MessageOf;

fs::path HfGolden(std::string_view name) { return testing::GoldenFile("hf_weights") / name; }

TensorMap ReadHfWeights(const fs::path& folder) { return OpenHfWeights(folder).FetchAll(2); }

TensorMap ReadTorchFile(const fs::path& path) { return OpenTorchFile(path).FetchAll(); }

TensorMap ExpectedHfWeights() {
  return OpenSafetensors(HfGolden("expected.safetensors")).FetchAll();
}

void ExpectSameHfWeights(const TensorMap& actual, const TensorMap& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    EXPECT_EQ(actual.at(name).dtype(), tensor.dtype()) << name;
    EXPECT_TRUE(testing::SameBits(actual.at(name), tensor)) << name;
  }
}

std::set<std::string> HfFilesIn(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

TEST(TorchFile, ReadsEveryViewInEveryFormat) {
  for (const char* name : {"zip.bin", "protocol_4.bin", "legacy.bin"}) {
    SCOPED_TRACE(name);
    const testing::TempDir folder;
    fs::copy(HfGolden(name), folder.path() / "pytorch_model.bin");
    const TensorMap tensors = ReadHfWeights(folder.path());
    ExpectSameHfWeights(tensors, ExpectedHfWeights());
  }
}

TEST(TorchFile, RefusesWhatIsNotAStateDict) {
  const testing::TempDir folder;
  const std::string legacy = ReadFile(HfGolden("legacy.bin"));
  const auto changed = [](std::string bytes, std::string_view from, std::string_view to) {
    return bytes.replace(bytes.find(from), from.size(), to);
  };
  const Tensor shared = ExpectedHfWeights().at("shared");
  const std::string_view elements(reinterpret_cast<const char*>(shared.bytes().data()), 8);
  const std::pair<std::string, std::string> cases[] = {
      {ReadFile(HfGolden("module.bin")), "Python object torch.nn.modules.linear.Linear"},
      {changed(legacy, "collections\nOrderedDict", "posix\nsystem"), "Python object posix.system"},
      {ReadFile(HfGolden("i64.bin")), "'ids' is a torch.LongStorage"},
      {ReadFile(HfGolden("nested.bin")), "'model' is not a plain tensor"},
      {ReadFile(HfGolden("huge.bin")), "'w' is far larger than the file"},
      // The scalar's offset, from 299 to 300.
      {changed(legacy, "M\x2b\x01", "M\x2c\x01"), "'scalar' reaches outside its storage"},
      {changed(ReadFile(HfGolden("zip.bin")), elements, "12345678"), "damaged zip"},
      {legacy.substr(0, legacy.size() - 1), "truncated"},
      {"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"},
      {"", "torch.save did not write it"},
  };
  for (const auto& [bytes, reason] : cases) {
    const fs::path path = folder.Write("t", bytes);
    EXPECT_THAT(MessageOf([&] { ReadTorchFile(path); }),
                AllOf(HasSubstr(path.string()), HasSubstr(reason)));
  }
}

TEST(TorchFile, ReadsOrRefusesAnyDamagedFile) {
  const testing::TempDir folder;
  Random random(1);
  for (const char* name : {"zip.bin", "legacy.bin"}) {
    const std::string whole = ReadFile(HfGolden(name));
    int refused = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = whole;
      bytes[random.Below(bytes.size())] = static_cast<char>(random.Next());
      if (trial % 10 == 0) bytes.resize(random.Below(bytes.size()));
      try {
        ReadTorchFile(folder.Write("t", bytes));
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 200) << name;
  }
}

TEST(Pickle, ReadsIntegersOfEveryWidthAndAnyDepthOfNesting) {
  const std::string numbers =
      "(K\xffJ\xfe\xff\xff\xff\x8a\x05\0\0\0\0\x01\x8a\x01\x80\x8a\0t.rest"s;
  std::string_view rest = numbers;
  const Pickle pickle(rest, {});
  std::vector<int64_t> values;
  for (const PickleObject* item : pickle.root().items) values.push_back(item->number);
  EXPECT_THAT(values, ElementsAre(255, -2, int64_t{1} << 32, -128, 0));
  EXPECT_EQ(rest, "rest");

  const std::string deep = "N" + std::string(300'000, '\x85') + ".";
  rest = deep;
  EXPECT_EQ(Pickle(rest, {}).root().items.size(), 1U);
}

TEST(HfWeights, ReadsShardsAndPrefersSafetensors) {
  ExpectSameHfWeights(ReadHfWeights(HfGolden("torch_shards")), ExpectedHfWeights());
  const testing::TempDir folder;
  EXPECT_THAT(MessageOf([&] { ReadHfWeights(folder.path()); }), HasSubstr("has no weights"));
  fs::copy(HfGolden("safetensors_shards"), folder.path());
  folder.Write("pytorch_model.bin", "not read");
  ExpectSameHfWeights(ReadHfWeights(folder.path()), ExpectedHfWeights());
}

TEST(HfWeights, RefusesABadIndex) {
  const testing::TempDir folder;
  for (const char* copy : {"outside", "m/a", "m/b"}) {
    folder.Write(copy, ReadFile(HfGolden("expected.safetensors")));
  }
  const std::pair<std::string, std::string> cases[] = {
      {R"({"weight_map": {"w": "../outside"}})", "its own folder"},
      {R"({"weight_map": {"w": 1}})", "its own folder"},
      {R"({"weight_map": {"w": "a", "v": "b"}})", "also in another shard"},
      {R"({"weight_map": {"w": "gone"}})", "m/gone"},
      {"[", "no valid weight_map"},
  };
  for (const auto& [index, reason] : cases) {
    folder.Write("m/model.safetensors.index.json", index);
    EXPECT_THAT(MessageOf([&] { ReadHfWeights(folder.path() / "m"); }), HasSubstr(reason));
  }
}

TEST(HfWeights, RoundsAsPyTorchDoes) {
  const SafetensorsReader golden(HfGolden("roundings.safetensors"));
  const testing::TempDir folder;
  for (const auto& [name, precision] :
       {std::pair("f16", StoredFloat::kF16), std::pair("bf16", StoredFloat::kBf16)}) {
    WriteHfWeights(folder.path(), Lazy({{"w", golden.Read("f32")}}), precision, 1);
    const SafetensorsReader written(folder.path() / "model.safetensors");
    EXPECT_EQ(written.metadata(), (Metadata{{"format", "pt"}}));
    EXPECT_EQ(written.tensors().at("w").dtype, golden.tensors().at(name).dtype);
    EXPECT_TRUE(testing::SameBits(written.Read("w"), golden.Read(name))) << name;
  }
}

TEST(HfWeights, KeepsEveryHalfAndEveryNan) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const float half = FromF16(bits), brain = FromBf16(bits);
    ASSERT_TRUE(std::isnan(half) ? std::isnan(FromF16(ToF16(half))) : ToF16(half) == bits);
    ASSERT_TRUE(std::isnan(brain) ? std::isnan(FromBf16(ToBf16(brain))) : ToBf16(brain) == bits);
  }
  EXPECT_TRUE(std::isnan(FromBf16(ToBf16(std::bit_cast<float>(0x7f800001)))));
}

TEST(HfWeights, ShardsWhatIsTooLargeAndRefusesWhatDoesNotFitItsType) {
  const testing::TempDir single, sharded, refused;
  const TensorMap tensors = {{"a", Tensor::Of<float>({70'000}, std::vector<float>(70'000, 1.5F))},
                             {"b", Tensor::Scalar(7)},
                             {"c", Tensor::Of<float>({2}, {1, -65536})}};
  WriteHfWeights(single.path(), Lazy(ExpectedHfWeights()), StoredFloat::kF32, 1 << 20);
  EXPECT_THAT(HfFilesIn(single.path()), ElementsAre("model.safetensors"));
  ExpectSameHfWeights(ReadHfWeights(single.path()), ExpectedHfWeights());
  WriteHfWeights(sharded.path(), Lazy(tensors), StoredFloat::kBf16, 8);
  EXPECT_THAT(HfFilesIn(sharded.path()),
              ElementsAre("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors",
                          "model.safetensors.index.json"));
  ExpectSameHfWeights(ReadHfWeights(sharded.path()), tensors);
  EXPECT_THAT(
      MessageOf([&] { WriteHfWeights(refused.path(), Lazy(tensors), StoredFloat::kF16, 8); }),
      HasSubstr("'c' holds -65536, which is too large for F16"));
}

}  // namespace
}  // namespace pentad::checkpoint
