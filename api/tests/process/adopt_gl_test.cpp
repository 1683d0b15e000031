// crosskern as a guest in a context of the host's.
#include <crosskern/gl.hpp>
#include <thread>

#include "../helpers.hpp"

#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>

namespace crosskern::test {
namespace {

class HostGl : public ::testing::Test {
 protected:
  void SetUp() override {
    EGLDeviceEXT first = nullptr;
    EGLint count = 0;
    reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"))(1, &first,
                                                                                         &count);
    display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, first, nullptr);
    ASSERT_TRUE(eglInitialize(display, nullptr, nullptr));
    eglBindAPI(EGL_OPENGL_API);
    open_context();
  }
  void TearDown() override { close_context(); }

  void open_context() {
    const std::array attributes{EGL_CONTEXT_MAJOR_VERSION, 4, EGL_CONTEXT_MINOR_VERSION, 5,
                                EGL_NONE};
    context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes.data());
    ASSERT_TRUE(eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context));
  }
  void close_context() const {
    EXPECT_EQ(glGetError(), GL_NO_ERROR);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(display, context);
  }

  static Device adopt(const DeviceOptions& options = {}) {
    return adopt_device(GlHost{eglGetProcAddress}, options);
  }
  static GLuint make_buffer(const std::vector<u32>& words) {
    GLuint name = 0;
    glCreateBuffers(1, &name);
    glNamedBufferData(name, std::ssize(words) * 4, words.data(), GL_DYNAMIC_DRAW);
    return name;
  }
  static std::vector<u32> words_of(GLuint buffer, GLsizeiptr count) {
    std::vector<u32> words(count);
    glGetNamedBufferSubData(buffer, 0, count * 4, words.data());
    return words;
  }
  static GLuint make_texture(GLenum format) {
    GLuint name = 0;
    glCreateTextures(GL_TEXTURE_2D, 1, &name);
    glTextureStorage2D(name, 2, format, 3, 2);
    return name;
  }

  EGLDisplay display = nullptr;
  EGLContext context = nullptr;
};

// Whatever any plain or numbered query gives, so that no state can be forgotten here.
std::map<std::array<GLuint, 3>, GLint64> all_state() {
  std::map<std::array<GLuint, 3>, GLint64> state;
  GLint active = 0;
  glGetIntegerv(GL_ACTIVE_TEXTURE, &active);
  state[{}] = active;
  std::array<GLint64, 1024> values{};
  for (GLuint unit = 0; unit < 3; ++unit) {
    glActiveTexture(GL_TEXTURE0 + unit);
    for (GLenum name = 0x0B00; name < 0x9400; name = name == 0x0E00 ? 0x8000 : name + 1) {
      const bool is_no_state = name == GL_TIMESTAMP || (name >= 0x9047 && name <= 0x904B) ||
                               (name >= 0x87FB && name <= 0x87FD);
      for (const GLuint numbered : {0U, 1U}) {  // The clock and the free memory are left out.
        numbered != 0 ? glGetInteger64i_v(name, unit, values.data())
                      : glGetInteger64v(name, values.data());
        if (glGetError() == GL_NO_ERROR && !is_no_state) state[{name, unit, numbered}] = values[0];
      }
    }
  }
  glActiveTexture(static_cast<GLenum>(active));
  return state;
}

void use_everything(const Device& device) {
  const Image picture = device.image(Format::r8ui, {3, 2});
  picture.write(std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
  const Image target = device.image(Format::r32ui, {1, 1});
  const auto sum = device.buffer<u32>(1);
  const auto kernel = device.kernel(glsl(R"(#version 450
    layout(binding = 0) uniform usampler2D picture;
    layout(binding = 1, r32ui) uniform writeonly uimage2D target;
    layout(binding = 2) buffer Sum { uint sum; };
    layout(binding = 3) uniform usamplerBuffer texels;
    layout(push_constant) uniform Push { uint more; };
    void main() {
      sum = texelFetch(picture, ivec2(1), 0).x + texelFetch(texels, 0).x + more;
      imageStore(target, ivec2(0), uvec4(sum));
    })"));
  const Texels texels{device.buffer<u32>({100}), Format::r32ui};
  device.run(kernel, Indirect{device.buffer<u32>({1, 1, 1})},
             Arguments()
                 .bind("picture", picture)
                 .bind("target", target)
                 .bind("Sum", sum)
                 .bind("texels", texels)
                 .set("more", 10));
  EXPECT_THAT(target.read<u32>(), ElementsAre(115));
  EXPECT_THAT(picture.read<std::uint8_t>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(HostGl, StateIsUnchangedAndDoesNotDisturbUs) {
  const GLuint buffer = make_buffer(std::vector<u32>(1024, 7));
  const GLuint texture = make_texture(GL_RGBA8);
  const char* source =
      "#version 450\nlayout(local_size_x = 1) in; layout(binding = 0) buffer B { uint v; }; void "
      "main() { ++v; }";
  glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
  GLuint sampler = 0;
  glCreateSamplers(1, &sampler);
  for (GLuint unit = 0; unit < 2; ++unit) {
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, unit, buffer, GLintptr{256} * unit, 64);
    glBindBufferBase(GL_UNIFORM_BUFFER, unit, buffer);
    glBindImageTexture(unit, texture, 1, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    glBindTextureUnit(unit, texture);
    glBindSampler(unit, sampler);
  }
  for (const GLenum target :
       {GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER, GL_DISPATCH_INDIRECT_BUFFER})
    glBindBuffer(target, buffer);
  glBindBuffer(GL_SHADER_STORAGE_BUFFER, 0);
  for (const GLenum name :
       {GL_PACK_ROW_LENGTH, GL_UNPACK_ALIGNMENT, GL_UNPACK_SKIP_ROWS, GL_PACK_SWAP_BYTES})
    glPixelStorei(name, 8);
  glActiveTexture(GL_TEXTURE5);
  const auto before = all_state();
  ASSERT_GT(before.size(), 600);

  glEnable(0);  // An error that the host has yet to read.
  for (const bool checked : {false, true})
    use_everything(adopt({.checks = checked ? Checks::standard() : Checks{}}));
  EXPECT_EQ(glGetError(), GL_INVALID_ENUM);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
  for (const auto& [key, value] : all_state())
    EXPECT_EQ(value, before.at(key)) << std::hex << key[0] << " " << key[1];

  glDispatchCompute(1, 1, 1);
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  EXPECT_THAT(words_of(buffer, 2), ElementsAre(8, 7));
}

TEST_F(HostGl, MemoryGoesBothWaysWithoutACopy) {
  const GLuint buffer = make_buffer({1, 2, 3, 4});
  const GLuint texture = make_texture(GL_R32F);
  GLuint ours = 0;
  {
    const Device device = adopt();
    const auto all = wrap_buffer(device, GlBuffer{buffer}).as<u32>();
    const auto tail = wrap_buffer(device, GlBuffer{buffer, 8}).as<u32>();
    const auto copy = device.buffer<u32>(4);
    device.submit(device.commands().fill(tail, 9).copy(all, copy));
    EXPECT_THAT(words_of(ours = gl_buffer(copy).name, 4), ElementsAre(1, 2, 9, 9));
    EXPECT_THAT(error_of([&] { device.commands().copy(all.slice(1, 2), tail); }),
                refused(Errc::invalid_argument, "overlap"));

    const Image image = wrap_image(device, GlTexture{texture});
    EXPECT_EQ(image.format(), Format::r32f);
    image.level(1).write(std::vector{2.5F});
    const Image texel = device.image(Format::r32f, {1, 1});
    device.submit(device.commands().copy(image.level(1), texel));
    for (const auto& [name, level] :
         {std::pair(texture, 1), std::pair(gl_texture(texel).name, 0)}) {
      float value = 0;
      glGetTextureImage(name, level, GL_RED, GL_FLOAT, 4, &value);
      EXPECT_EQ(value, 2.5F);
    }
  }
  EXPECT_THAT(words_of(buffer, 4), ElementsAre(1, 2, 9, 9));
  EXPECT_TRUE(glIsTexture(texture));
  EXPECT_FALSE(glIsBuffer(ours));
}

TEST_F(HostGl, RareStateIsKeptAndDoesNotDisturbUs) {
  const char* source = R"(#version 450
    out gl_PerVertex { vec4 gl_Position; };
    subroutine float Kind();
    layout(index = 0) subroutine(Kind) float one() { return 1; }
    layout(index = 1) subroutine(Kind) float two() { return 2; }
    subroutine uniform Kind kind;
    void main() { gl_Position = vec4(kind()); })";
  glUseProgram(glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source));
  GLuint chosen = 1;
  glUniformSubroutinesuiv(GL_VERTEX_SHADER, 1, &chosen);
  glBindBuffer(GL_QUERY_BUFFER, make_buffer({0, 0}));
  ASSERT_EQ(glGetError(), GL_NO_ERROR);
  const Device device = adopt();
  if (device.info().extensions.contains("GL_MESA_pack_invert")) glPixelStorei(0x8758, GL_TRUE);
  use_everything(device);
  device.submit(device.commands().timestamp().timestamp()).wait();
  glGetUniformSubroutineuiv(GL_VERTEX_SHADER, 0, &chosen);
  EXPECT_EQ(chosen, 1);
  EXPECT_EQ(glGetError(), GL_NO_ERROR);
}

TEST_F(HostGl, ABufferThatTheHostHasMappedOrDeletedIsRefused) {
  const Device device = adopt();
  GLuint name = 0;
  glCreateBuffers(1, &name);
  glNamedBufferData(name, 8, nullptr, GL_DYNAMIC_COPY);
  const auto wrapped = wrap_buffer(device, GlBuffer{name}).as<u32>();
  const auto read = [&] { return error_of([&] { (void)wrapped.read(); }); };
  glMapNamedBuffer(name, GL_READ_ONLY);
  EXPECT_THAT(read(), refused(Errc::invalid_argument, "is mapped"));
  glNamedBufferData(name, 4, nullptr, GL_DYNAMIC_COPY);
  EXPECT_THAT(read(), refused(Errc::invalid_argument, "has 4"));
  glDeleteBuffers(1, &name);
  EXPECT_THAT(error_of([&] { device.submit(device.commands().fill(wrapped, 1U)); }),
              refused(Errc::invalid_argument, "no buffer"));
}

TEST_F(HostGl, BadHandlesAreRefused) {
  const Device device = adopt();
  EXPECT_THAT(error_of([] { adopt_device(GlHost{}); }), refused(Errc::invalid_argument, "is null"));
  EXPECT_THAT(error_of([] { adopt({.validate = true}); }),
              refused(Errc::invalid_argument, "`validate`"));
  EXPECT_THAT(error_of([&] { wrap_buffer(device, GlBuffer{}); }),
              refused(Errc::invalid_argument, "no buffer 0"));
  EXPECT_THAT(error_of([&] {
                wrap_buffer(device, {make_buffer({1}), 0, 8});
              }),
              refused(Errc::invalid_argument, "has 4"));
  EXPECT_THAT(error_of([&] { wrap_image(device, GlTexture{99}); }),
              refused(Errc::invalid_argument, "no texture 99"));
  EXPECT_THAT(error_of([&] { wrap_image(device, {make_texture(GL_RGB8)}); }),
              refused(Errc::unsupported, "0x8051"));
  EXPECT_THAT(error_of([] { gl_buffer(open_device({.backend = Backend::gl}).buffer<u32>(1)); }),
              refused(Errc::invalid_argument, "adopt_device()"));
}

TEST_F(HostGl, AnotherThreadOrContextIsRefusedAndUnharmed) {
  std::optional buffer = adopt().buffer<u32>({5});
  const auto not_current = refused(Errc::invalid_argument, "not current");
  std::jthread([&] {
    EXPECT_THAT(error_of([&] { (void)buffer->read(); }), not_current);
    EXPECT_THAT(error_of([] { adopt(); }), refused(Errc::invalid_argument, "no OpenGL context"));
  }).join();
  EXPECT_THAT(buffer->read(), ElementsAre(5));

  close_context();
  open_context();
  GLuint vertices = 0;
  glCreateVertexArrays(1, &vertices);
  const std::array names{make_buffer({1}), make_buffer({2}), make_buffer({3})};
  EXPECT_THAT(error_of([&] { (void)buffer->read(); }), not_current);
  buffer.reset();
  for (const GLuint name : names) EXPECT_TRUE(glIsBuffer(name));
  EXPECT_TRUE(glIsVertexArray(vertices));
}

}  // namespace
}  // namespace crosskern::test
