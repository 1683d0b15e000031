#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <crosskern/gtest.hpp>
#include <fstream>
#include <iterator>

#include "conformance/kernels/tests/refusal.hpp"
#include "examples/resnet/network.hpp"
#include "support/file.hpp"

namespace examples {
namespace {

namespace ck = crosskern;
using ck::conformance::is_invalid;
using ck::conformance::refusal;

// CROSSKERN_RESNET18 names the folder that fetch.py made for timm/resnet18.a1_in1k.
class Pretrained : public ck::DeviceTest {
 protected:
  void SetUp() override {
    if (std::getenv("CROSSKERN_RESNET18") == nullptr) GTEST_SKIP() << "needs CROSSKERN_RESNET18";
    DeviceTest::SetUp();
  }

  static std::vector<float> logits(bool half) {
    const std::filesystem::path folder = std::getenv("CROSSKERN_RESNET18");
    const Network network =
        build_resnet(device(), read_safetensors(folder / "model.safetensors"), half);
    network.input.write(network_input(read_photo("examples/photo/astronaut.png")));
    ck::Commands commands = device().commands();
    network.record(commands);
    device().submit(commands);
    return network.read_logits();
  }

  std::ifstream file{"examples/resnet/tests/resnet18_logits.txt"};
  const std::vector<float> pytorch{std::istream_iterator<float>(file), {}};
};

TEST_P(Pretrained, GivesPyTorchsLogits) {
  ASSERT_EQ(pytorch.size(), 1000);
  const float largest = std::abs(std::ranges::max(pytorch));
  EXPECT_THAT(logits(false), ::testing::Pointwise(::testing::FloatNear(1e-3F * largest), pytorch));
}

TEST_P(Pretrained, GivesTheSameTopClassInHalf) {
  const std::vector<float> ours = logits(true);
  EXPECT_EQ(std::ranges::max_element(ours) - ours.begin(),
            std::ranges::max_element(pytorch) - pytorch.begin());
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Pretrained);

class Safetensors : public ::testing::Test {
 protected:
  ~Safetensors() override { std::filesystem::remove(path); }

  Tensors read(const std::string& index, std::string_view data) {
    std::string length(8, '\0');
    length[0] = static_cast<char>(index.size());
    ck::support::write_file(path, length + index + std::string(data));
    return read_safetensors(path);
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("crosskern-weights-" + std::to_string(getpid()));
};

TEST_F(Safetensors, ReadsHalves) {
  const Tensors tensors =
      read(R"({"w":{"dtype":"F16","shape":[2],"data_offsets":[0,4]}})", {"\x00\x3c\x00\xc0", 4});
  EXPECT_THAT(tensors.at("w").values, ::testing::ElementsAre(1, -2));
}

TEST_F(Safetensors, NamesWhatIsWrong) {
  const auto reading = [&](const std::string& index) {
    return refusal([&] { read(index, "1234"); });
  };
  EXPECT_THAT(reading(R"({"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})"),
              is_invalid("'w'"));
  EXPECT_THAT(reading(R"({"w":{"dtype":"BF16"}})"), is_invalid("BF16"));
  EXPECT_THAT(reading("<html>"), is_invalid(path.string()));
}

}  // namespace
}  // namespace examples
