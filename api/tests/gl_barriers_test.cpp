// Software drivers run one command at a time, so a missing barrier bit changes no result there.
// These tests record the calls instead, and hold them against OpenGL 4.5, section 7.12.2.
#include <map>

#include "backend_gl/resources.hpp"
#include "helpers.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

GladGLContext real;
GLbitfield since_dispatch = 0;
/// For the latest call of each kind, the barrier bits between it and the dispatch before it.
std::map<std::string, GLbitfield> bits_before;

template <auto Function, const char* Kind, class... Arguments>
void record(Arguments... arguments) {
  bits_before[Kind] = since_dispatch;
  if (std::string_view(Kind) == "dispatch") since_dispatch = 0;
  (real.*Function)(arguments...);
}

constexpr char dispatch[] = "dispatch";
constexpr char indirect[] = "indirect";
constexpr char buffer_copy[] = "buffer copy";
constexpr char image_read[] = "image read";

void start_recording(const AnyBuffer& any) {
  auto& context = static_cast<gl::Buffer&>(*detail::Handles::state(any)->region.storage->buffer).gl;
  context.worker.call([&] {
    auto& table = const_cast<GladGLContext&>(*context.operator->());
    real = table;
    table.MemoryBarrier = [](GLbitfield bits) {
      since_dispatch |= bits;
      real.MemoryBarrier(bits);
    };
    table.DispatchCompute = record<&GladGLContext::DispatchCompute, dispatch>;
    table.DispatchComputeIndirect = record<&GladGLContext::DispatchComputeIndirect, indirect>;
    table.CopyNamedBufferSubData = record<&GladGLContext::CopyNamedBufferSubData, buffer_copy>;
    table.GetTextureSubImage = record<&GladGLContext::GetTextureSubImage, image_read>;
  });
}

using GlBarriers = ApiTest;

TEST_P(GlBarriers, NameEachWayThatAShadersWritesAreUsed) {
  const Device own = open_device(options());
  const auto words = own.buffer<u32>(4);
  const auto out = own.buffer<u32>(4);
  const Image image = own.image(Format::r32ui, {4, 1});
  start_recording(words);
  const auto writer = own.kernel(glsl(R"(
    buffer Words { uvec4 words; };
    layout(r32ui) uniform uimage2D image;
    void main() { words = uvec4(1); imageStore(image, ivec2(0), uvec4(1)); })"));

  using Use = std::function<void(Commands&)>;
  const auto reader = [&](const std::string& declared, const std::string& value,
                          const Binding& given, const Grid& grid = Groups{}) -> Use {
    const auto kernel =
        own.kernel(glsl(declared + "; buffer Out { uint o; }; void main() { o = " + value + "; }"));
    return [=](Commands& commands) {
      commands.dispatch(kernel, grid, Arguments().bind("x", given).bind("Out", out));
    };
  };
  const std::vector<std::tuple<Use, std::string, GLbitfield>> uses{
      {reader("buffer X { uint x; }", "x", words), dispatch, GL_SHADER_STORAGE_BARRIER_BIT},
      {reader("uniform X { uint x; }", "x", words), dispatch, GL_UNIFORM_BARRIER_BIT},
      {reader("layout(r32ui) uniform uimage2D x", "imageLoad(x, ivec2(0)).x", image), dispatch,
       GL_SHADER_IMAGE_ACCESS_BARRIER_BIT},
      {reader("uniform usampler2D x", "texelFetch(x, ivec2(0), 0).x", image), dispatch,
       GL_TEXTURE_FETCH_BARRIER_BIT},
      {reader("uniform usamplerBuffer x", "texelFetch(x, 0).x", Texels{words, Format::r32ui}),
       dispatch, GL_TEXTURE_FETCH_BARRIER_BIT},
      {reader("buffer X { uint x; }", "x", words, Indirect{words}), indirect,
       GL_COMMAND_BARRIER_BIT},
      {[&](Commands& commands) { commands.copy(words, out); }, buffer_copy,
       GL_BUFFER_UPDATE_BARRIER_BIT},
      {[&](Commands& commands) { commands.copy(image, out); }, image_read,
       GL_TEXTURE_UPDATE_BARRIER_BIT | GL_PIXEL_BUFFER_BARRIER_BIT}};

  for (const bool in_one_list : {true, false}) {
    for (const auto& [use, call, needed] : uses) {
      own.wait();
      bits_before.clear();
      Commands commands = own.commands().dispatch(
          writer, Groups{}, Arguments().bind("Words", words).bind("image", image));
      if (!in_one_list) own.submit(std::exchange(commands, own.commands()));
      use(commands);
      own.submit(commands).wait();
      EXPECT_EQ(bits_before[call] & needed, needed) << call << ", in one list: " << in_one_list;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, GlBarriers, ::testing::Values(Backend::gl));

}  // namespace
}  // namespace crosskern::test
