#include "probe.hpp"

#include <array>

namespace crosskern::gl {

std::uint32_t measure_subgroups(const GladGLContext& gl) {
  // The extension allows 64 lanes, so this group has several subgroups.
  const char* source = R"(#version 450
    #extension GL_ARB_shader_ballot : require
    layout(local_size_x = 128) in;
    layout(std430, binding = 0) buffer Found { uint size; uint is_scattered; };
    void main() {
      size = gl_SubGroupSizeARB;
      uint lane = gl_LocalInvocationIndex % gl_SubGroupSizeARB;
      if (lane != gl_SubGroupInvocationARB ||
          readFirstInvocationARB(gl_LocalInvocationIndex) + lane != gl_LocalInvocationIndex)
        is_scattered = 1;
    })";
  const GLuint program = gl.CreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source);
  GLint linked = GL_FALSE;
  gl.GetProgramiv(program, GL_LINK_STATUS, &linked);
  std::array<std::uint32_t, 2> found{};
  if (linked == GL_TRUE) {
    GLuint buffer = 0;
    gl.CreateBuffers(1, &buffer);
    gl.NamedBufferStorage(buffer, sizeof found, found.data(), 0);
    gl.BindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    gl.UseProgram(program);
    gl.DispatchCompute(1, 1, 1);
    gl.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    gl.GetNamedBufferSubData(buffer, 0, sizeof found, found.data());
    gl.UseProgram(0);
    gl.DeleteBuffers(1, &buffer);
  }
  gl.DeleteProgram(program);
  return found[1] == 0 ? found[0] : 0;
}

}  // namespace crosskern::gl
