// Files from a stranger: each is refused quickly, in little memory, and without leaving its folder.

#include <sys/wait.h>

#include <cstdlib>

#include "base/compression.h"
#include "base/crc32c.h"
#include "base/files.h"
#include "base/little_endian.h"
#include "cli/program.h"

namespace pentad::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::string Repeated(std::string_view text, size_t count) {
  std::string all;
  for (all = text; all.size() < text.size() * count;) all += all;
  all.resize(text.size() * count);
  return all;
}

class Limits : public CliTest {
 protected:
  // Allows 1 GB and 2 seconds of the processor, except under a sanitizer, which needs far more.
  std::string Refusal(const std::string& arguments = "convert m out --to pentad") const {
#if defined(__SANITIZE_ADDRESS__) || !defined(__linux__)
    const char* const limits = "";
#else
    const char* const limits = "ulimit -v 1000000; ulimit -t 2;";
#endif
    setenv("PENTAD", PENTAD_PROGRAM, 1);
    setenv("FOLDER", dir_.path().c_str(), 1);
    const int status = std::system(
        fmt::format(R"({} cd "$FOLDER" && "$PENTAD" {} 2>err)", limits, arguments).c_str());
    EXPECT_EQ(WEXITSTATUS(status), 2) << Read("err");
    EXPECT_FALSE(fs::exists(dir_.path() / "out"));
    return Read("err");
  }

  // Makes "m" a fresh copy of a sample.
  void Start(std::string_view sample) const {
    fs::remove_all(dir_.path() / "m");
    fs::copy(GoldenFile(sample), dir_.path() / "m", fs::copy_options::recursive);
  }

  void ConvertTinyT5(const fs::path& out, const char* format) const {
    Output({"train", "--data", "pairs.tsv", "--model-dir", "m", "--steps", "1", "--vocab-size",
            "300", "--batch-size", "2", "--gin.TrainingRun.architecture='t5'",
            "--gin.T5Model.embed_size=32", "--gin.PairData.validation_size=0"});
    Output({"convert", "m", out, "--to", format});
  }

  std::string RefusalOf(std::string_view sample, const std::string& file,
                        std::string_view contents) const {
    Start(sample);
    dir_.Write("m/" + file, contents);
    return Refusal();
  }

  std::string RefusalOfHuge(std::string_view sample, const std::string& file) const {
    Start(sample);
    fs::resize_file(dir_.path() / "m" / file, uint64_t{3} << 30);  // It takes no room.
    return Refusal();
  }

  std::string GinRefusal(const std::string& text) const {
    dir_.Write("a.gin", text);
    return Refusal("train --data pairs.tsv --model-dir out --gin_file=a.gin");
  }
};

TEST_F(Limits, OfGin) {
  EXPECT_THAT(GinRefusal("A = " + std::string(1'000'000, '[')), HasSubstr("nested more than"));
  EXPECT_THAT(GinRefusal(Repeated("A = 1\n", 1'000'000)), HasSubstr("over the limit"));
  EXPECT_THAT(GinRefusal("include '/dev/zero'"), HasSubstr("over the limit"));
  EXPECT_THAT(GinRefusal("include 'a.gin'"), HasSubstr("includes itself"));
  std::string chain = "M0 = 1\n";
  for (int i = 0; i < 200; ++i) {
    dir_.Write(fmt::format("{}.gin", i), Repeated(fmt::format("include '{}.gin'\n", i + 1), 2));
    chain += fmt::format("M{} = %M{}\n", i, i + 1);
  }
  EXPECT_THAT(GinRefusal(chain), HasSubstr("chained more than"));
  dir_.Write("200.gin", "");
  EXPECT_THAT(GinRefusal("include '0.gin'"), HasSubstr("nested more than 64"));
  EXPECT_THAT(GinRefusal("include '160.gin'"), HasSubstr("more than 10000 files"));
  dir_.Write("200.gin", "#" + std::string(3'000'000, ' '));
  EXPECT_THAT(GinRefusal("include '190.gin'"), HasSubstr("more than 10 MB"));
}

TEST_F(Limits, OfHuggingFaceFolders) {
  const auto header = [&](const std::string& json) {
    return RefusalOf("t5/tied", "model.safetensors", ToLittleEndian<uint64_t>(json.size()) + json);
  };
  EXPECT_THAT(header(std::string(17 << 20, ' ')), HasSubstr("over the limit"));
  EXPECT_THAT(header(std::string(1 << 20, '[')), HasSubstr("nested too deeply"));
  EXPECT_THAT(header("{\"a\":[" + Repeated("{},", 5'000'000)), HasSubstr("1000000 values"));
  EXPECT_THAT(header(R"({"a":{"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]}})"),
              HasSubstr("its header describes"));
  EXPECT_THAT(RefusalOfHuge("t5/tied", "config.json"), HasSubstr("over the limit"));

  const std::string legacy = ReadFile(GoldenFile("hf_weights/legacy.bin"));
  const auto pickle = [&](const std::string& bytes) {
    Start("t5/tied");
    fs::remove(dir_.path() / "m/model.safetensors");
    dir_.Write("m/pytorch_model.bin", bytes);
    return Refusal();
  };
  for (const char opcode : {'N', '\x94', '('}) {
    EXPECT_THAT(pickle(legacy.substr(0, 14) + std::string(15 << 20, opcode)),
                HasSubstr("instructions"));
  }
  EXPECT_THAT(pickle(ReadFile(GoldenFile("hf_weights/huge.bin"))), HasSubstr("far larger"));
}

TEST_F(Limits, OfT5xCheckpoints) {
  const std::string legacy = "t5x_checkpoint/legacy", start = "\x81\xa6target";
  const auto index = [&](const std::string& rest) {
    return RefusalOf(legacy, "checkpoint", start + rest);
  };
  EXPECT_THAT(index(std::string(1 << 20, '\x91')), HasSubstr("nested too deeply"));
  EXPECT_THAT(index("\xdd\xff\xff\xff\xff"), HasSubstr("4000000 values"));
  EXPECT_THAT(index("\x81\xda\x7f\x7f" + std::string(0x7f7f, 'a') + '\x01'),
              HasSubstr("over the limit of 1024 bytes"));

  const std::string zarray = "target.mlp.kernel/.zarray";
  std::string layout = ReadFile(GoldenFile(legacy) / zarray);
  EXPECT_THAT(RefusalOf(legacy, zarray, layout.replace(layout.find("[4,3]"), 5, "[40000,30000]")),
              HasSubstr("64 times its files"));
  EXPECT_THAT(RefusalOfHuge(legacy, zarray), HasSubstr("over the limit"));
  EXPECT_THAT(RefusalOfHuge("t5x_checkpoint/ocdbt", "state/_METADATA"),
              HasSubstr("over the limit"));
  EXPECT_THAT(RefusalOfHuge("t5x_checkpoint/ocdbt", "state/manifest.ocdbt"),
              HasSubstr("over the limit"));

  // A manifest of 200,000 names, each of which shares 4,000 bytes with the one before.
  const size_t names = 200'000;
  std::string manifest = "\x0c\xdb\x3a\x2a" + std::string(8 + 2 + 16 + 5, '\0') + "\xc0\x9a\x0c" +
                         Repeated("\xa0\x1f", names - 1) + "\xa0\x1f" +
                         std::string(2 * names - 1, '\0') + std::string(4000, 'a');
  manifest.replace(4, 8, ToLittleEndian<uint64_t>(manifest.size() + 4));
  manifest += ToLittleEndian(Crc32c(manifest));
  EXPECT_THAT(RefusalOf("t5x_checkpoint/ocdbt", "state/manifest.ocdbt", manifest),
              HasSubstr("tree of keys is over the limit"));
}

TEST_F(Limits, AFaultInOneArrayLeavesNoHalfConvertedModel) {
  ConvertTinyT5("t5x", "t5x");
  const fs::path chunk = "t5x/checkpoint_1/target.token_embedder.embedding/0.0";
  dir_.Write(chunk, Repeated(Deflate(std::string(1 << 20, '\0'), 9), 2));
  for (const char* format : {"pentad", "hf", "t5x"}) {
    EXPECT_THAT(Refusal(fmt::format("convert t5x out --to {}", format)),
                HasSubstr("expands to more than"));
  }
  fs::resize_file(dir_.path() / chunk, uint64_t{3} << 30);
  EXPECT_THAT(Refusal("convert t5x out --to hf"), HasSubstr("over the limit"));
}

TEST_F(Limits, OfPentadsOwnCheckpoints) {
  for (const std::string file : {"state.json", "config.gin", "vocabulary.model"}) {
    EXPECT_THAT(RefusalOfHuge("model_format_1/checkpoint_300", file), HasSubstr("over the limit"));
  }
  Start("model_format_1/checkpoint_300");
  dir_.Write("m/config.gin", "include 'pairs.tsv'");
  EXPECT_THAT(Refusal("infer --model m </dev/null"), HasSubstr("cannot include"));
}

TEST_F(Limits, NoLinkLeadsOutOfACheckpoint) {
  const std::pair<const char*, const char*> cases[] = {
      {"model_format_1/checkpoint_300", "weights.safetensors"},
      {"model_format_1/checkpoint_300", "vocabulary.model"},
      {"t5/tied", "model.safetensors"},
      {"t5/tied", "config.json"},
      {"t5x_checkpoint/legacy", "checkpoint"},
      {"t5x_checkpoint/legacy", "target.embedding"},
      {"t5x_checkpoint/ocdbt", "state"},
      {"t5x_checkpoint/ocdbt", "state/d"}};
  for (const auto& [sample, name] : cases) {
    Start(sample);
    fs::remove_all(dir_.path() / "m" / name);
    fs::create_symlink(GoldenFile(sample) / name, dir_.path() / "m" / name);
    EXPECT_THAT(Refusal(), HasSubstr("outside the checkpoint's folder")) << sample << name;
  }
}

TEST_F(Limits, LinksOfTheHuggingFaceCacheAndToAWholeModelAreFollowed) {
  const fs::path cache = dir_.path() / "models--a--b";
  ConvertTinyT5(cache / "blobs", "hf");
  MakeDirectories(cache / "snapshots/c");
  for (const auto& blob : fs::directory_iterator(cache / "blobs")) {
    const fs::path name = blob.path().filename();
    fs::create_symlink("../../blobs" / name, cache / "snapshots/c" / name);
  }
  fs::create_symlink(cache / "snapshots/c", dir_.path() / "latest");
  Output({"convert", "latest", "copy", "--to", "hf"});
  EXPECT_EQ(Read("copy/model.safetensors"), ReadFile(cache / "blobs/model.safetensors"));
}

}  // namespace
}  // namespace pentad::testing
