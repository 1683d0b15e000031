#include "gl_renderer.hpp"

#define GL_GLEXT_PROTOTYPES
#define GLFW_INCLUDE_GLCOREARB
#include <GLFW/glfw3.h>

#include <iostream>

#include "point_shaders.hpp"

namespace particles {
namespace {

void on_message(GLenum /*source*/, GLenum type, GLuint /*id*/, GLenum /*severity*/,
                GLsizei /*length*/, const char* text, const void* errors) {
  if (type != GL_DEBUG_TYPE_ERROR) return;
  std::cerr << text << "\n";
  ++*static_cast<int*>(const_cast<void*>(errors));
}

void attach(GLuint program, GLenum stage, const char* text) {
  const GLuint shader = glCreateShader(stage);
  glShaderSource(shader, 1, &text, nullptr);
  glCompileShader(shader);
  glAttachShader(program, shader);
  glDeleteShader(shader);
}

}  // namespace

GlRenderer::GlRenderer(bool validate) : window(open_window(true, validate)) {
  glfwMakeContextCurrent(window.get());
  glfwSwapInterval(1);
  if (validate) {
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(on_message, &errors);
  }
  // These are set once. crosskern leaves them as they are.
  const GLuint program = glCreateProgram();
  attach(program, GL_VERTEX_SHADER, vertex_text);
  attach(program, GL_FRAGMENT_SHADER, fragment_text);
  glLinkProgram(program);
  glUseProgram(program);
  glCreateVertexArrays(1, &vertices_);
  glVertexArrayAttribFormat(vertices_, 0, 4, GL_FLOAT, GL_FALSE, 0);
  glEnableVertexArrayAttrib(vertices_, 0);
  glBindVertexArray(vertices_);
  glClearColor(0, 0, 0, 1);
}

ck::GlHost GlRenderer::host() { return {glfwGetProcAddress}; }

void GlRenderer::frame(const ck::Device& device, const Simulation& simulation) const {
  device.submit(simulation.commands());
  const ck::GlBuffer points = ck::gl_buffer(simulation.particles());
  glVertexArrayVertexBuffer(vertices_, 0, points.name, static_cast<GLintptr>(points.offset),
                            sizeof(Particle));
  glClear(GL_COLOR_BUFFER_BIT);
  glDrawArrays(GL_POINTS, 0, static_cast<GLsizei>(simulation.particles().size()));
  glfwSwapBuffers(window.get());
}

void GlRenderer::finish() { glFinish(); }

}  // namespace particles
