// The parts of the backend contract that the public classes do not reach.
#include <cstring>

#include "backend/registry.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using namespace backend;

class Contract : public ApiTest {
 protected:
  void SetUp() override {
    ApiTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    raw = detail::driver_for(GetParam())
              .open(device().info().index, {.validate = options().validate});
    // Its levels have 4 x 2, 2 x 1 and 1 x 1 texels.
    image =
        raw->create_image({.format = Format::r32ui, .extent = {4, 2}, .levels = 3, .layers = 3});
    run(ClearImage{image.get()});
  }

  void run(const Command& command) {
    const auto batch = raw->prepare({&command, 1}, use_all);
    const Ticket ticket = raw->submit(*batch, true);
    EXPECT_EQ(raw->wait(ticket, std::chrono::minutes(5)), ticket);
    EXPECT_THAT(raw->take_messages(), IsEmpty());
  }

  void write(const ImageLayers& part, const std::vector<u32>& texels) {
    const auto upload = raw->create_buffer(256, Memory::upload);
    std::memcpy(upload->mapped, texels.data(), texels.size() * 4);
    run(CopyToImage{{upload.get(), 0, texels.size() * 4}, part});
  }

  std::vector<u32> read(const ImageLayers& part, std::size_t count) {
    const auto readback = raw->create_buffer(256, Memory::readback);
    run(CopyFromImage{part, {readback.get(), 0, count * 4}});
    std::vector<u32> texels(count);
    std::memcpy(texels.data(), readback->mapped, count * 4);
    return texels;
  }

  std::unique_ptr<backend::Device> raw;
  std::unique_ptr<backend::Image> image;
};

TEST_P(Contract, CopiesNameALevelAndLayers) {
  write({image.get(), 1, 1, 2}, {1, 2, 3, 4});
  EXPECT_THAT(read({image.get(), 1, 0, 3}, 6), ElementsAre(0, 0, 1, 2, 3, 4));
  EXPECT_THAT(read({image.get(), 0, 0, 3}, 24), Each(0));
  EXPECT_THAT(read({image.get(), 2, 0, 3}, 3), Each(0));

  const auto small = raw->create_image({.format = Format::r32ui, .extent = {2, 1}});
  run(ClearImage{small.get()});
  run(CopyImage{{image.get(), 1, 2}, {small.get()}});
  EXPECT_THAT(read({small.get()}, 2), ElementsAre(3, 4));
}

TEST_P(Contract, ShadersSeeTheLevelsAndLayersOfAView) {
  write({image.get(), 1, 1, 2}, {1, 2, 3, 4});
  write({image.get(), 2, 1, 2}, {5, 6});
  const Shader shader = glsl(R"(#version 450
    layout(set = 0, binding = 0) uniform usampler2DArray source;
    layout(set = 0, binding = 1, r32ui) uniform writeonly uimage2D target;
    void main() {
      imageStore(target, ivec2(0, 0), texelFetch(source, ivec3(1, 0, 1), 0));
      imageStore(target, ivec2(1, 0), texelFetch(source, ivec3(0, 0, 0), 1));
      imageStore(target, ivec2(2, 0), textureLod(source, vec3(0.5, 0.5, 1), 1));
      imageStore(target, ivec2(3, 0), uvec4(textureSize(source, 0).z));
    })");
  const auto kernel =
      raw->create_kernel({.name = "views",
                          .spirv = {shader.spirv().begin(), shader.spirv().end()},
                          .slots = {{ResourceKind::sampled_image}, {ResourceKind::storage_image}}});
  const ImageView source{.first_level = 1, .levels = 2, .first_layer = 1, .layers = 2};
  run(Dispatch{.kernel = kernel.get(),
               .descriptors = {{.image = image.get(), .view = source},
                               {.image = image.get(), .view = {.first_layer = 2}}},
               .groups = {1, 1, 1}});
  EXPECT_THAT(read({image.get(), 0, 2}, 8), ElementsAre(4, 5, 6, 2, 0, 0, 0, 0));
  EXPECT_THAT(read({image.get(), 0, 0, 2}, 16), Each(0));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Contract);

}  // namespace
}  // namespace crosskern::test
