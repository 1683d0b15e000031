#include "state.hpp"

#include "support/fail.hpp"

namespace crosskern::gl {
namespace {

using Gl = const GladGLContext&;

// Each with the value that we need.
constexpr auto pixel_store = std::to_array<std::pair<GLenum, GLint>>({
    {GL_PACK_ALIGNMENT, 1},
    {GL_UNPACK_ALIGNMENT, 1},
    {GL_PACK_ROW_LENGTH, 0},
    {GL_UNPACK_ROW_LENGTH, 0},
    {GL_PACK_IMAGE_HEIGHT, 0},
    {GL_UNPACK_IMAGE_HEIGHT, 0},
    {GL_PACK_SKIP_PIXELS, 0},
    {GL_UNPACK_SKIP_PIXELS, 0},
    {GL_PACK_SKIP_ROWS, 0},
    {GL_UNPACK_SKIP_ROWS, 0},
    {GL_PACK_SKIP_IMAGES, 0},
    {GL_UNPACK_SKIP_IMAGES, 0},
    {GL_PACK_SWAP_BYTES, 0},
    {GL_UNPACK_SWAP_BYTES, 0},
});

// Each target with the name of its query. Binding to a numbered point changes the plain one too.
constexpr auto buffer_targets = std::to_array<std::pair<GLenum, GLenum>>({
    {GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING},
    {GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING},
    {GL_DISPATCH_INDIRECT_BUFFER, GL_DISPATCH_INDIRECT_BUFFER_BINDING},
    {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
    {GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING},
});

constexpr GLenum pack_invert = 0x8758;

constexpr std::array<GLenum, 6> stages{GL_VERTEX_SHADER,          GL_TESS_CONTROL_SHADER,
                                       GL_TESS_EVALUATION_SHADER, GL_GEOMETRY_SHADER,
                                       GL_FRAGMENT_SHADER,        GL_COMPUTE_SHADER};

GLenum texture_query(GLenum target) {
  switch (target) {
    case GL_TEXTURE_1D: return GL_TEXTURE_BINDING_1D;
    case GL_TEXTURE_1D_ARRAY: return GL_TEXTURE_BINDING_1D_ARRAY;
    case GL_TEXTURE_2D: return GL_TEXTURE_BINDING_2D;
    case GL_TEXTURE_2D_ARRAY: return GL_TEXTURE_BINDING_2D_ARRAY;
    case GL_TEXTURE_3D: return GL_TEXTURE_BINDING_3D;
    case GL_TEXTURE_CUBE_MAP: return GL_TEXTURE_BINDING_CUBE_MAP;
    case GL_TEXTURE_CUBE_MAP_ARRAY: return GL_TEXTURE_BINDING_CUBE_MAP_ARRAY;
    default: return GL_TEXTURE_BINDING_BUFFER;
  }
}

GLint get(Gl gl, GLenum name) {
  GLint value = 0;
  gl.GetIntegerv(name, &value);
  return value;
}

using Values = std::array<GLint64, 6>;

// It leaves another texture unit active.
Values read_unit(Gl gl, const Unit& unit) {
  const auto all = [&](std::initializer_list<GLenum> names) {
    Values values{};
    GLint64* next = values.data();
    for (const GLenum name : names) gl.GetInteger64i_v(name, unit.number, next++);
    return values;
  };
  switch (unit.target) {
    case Target::storage:
      return all({GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
                  GL_SHADER_STORAGE_BUFFER_SIZE});
    case Target::uniform:
      return all({GL_UNIFORM_BUFFER_BINDING, GL_UNIFORM_BUFFER_START, GL_UNIFORM_BUFFER_SIZE});
    case Target::image:
      return all({GL_IMAGE_BINDING_NAME, GL_IMAGE_BINDING_LEVEL, GL_IMAGE_BINDING_LAYERED,
                  GL_IMAGE_BINDING_LAYER, GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT});
    case Target::texture: break;
  }
  gl.ActiveTexture(GL_TEXTURE0 + unit.number);
  return {get(gl, texture_query(unit.texture_target)), get(gl, GL_SAMPLER_BINDING)};
}

void write_unit(Gl gl, const Unit& unit, const Values& values) {
  const auto word = [&](std::size_t i) { return static_cast<GLuint>(values[i]); };
  const GLenum block =
      unit.target == Target::storage ? GL_SHADER_STORAGE_BUFFER : GL_UNIFORM_BUFFER;
  if (unit.target == Target::texture) {
    gl.ActiveTexture(GL_TEXTURE0 + unit.number);
    gl.BindTexture(unit.texture_target, word(0));
    gl.BindSampler(unit.number, word(1));
  } else if (unit.target == Target::image) {
    gl.BindImageTexture(unit.number, word(0), static_cast<GLint>(values[1]),
                        values[2] != 0 ? GL_TRUE : GL_FALSE, static_cast<GLint>(values[3]), word(4),
                        word(5));
  } else if (values[2] == 0) {
    gl.BindBufferBase(block, unit.number, word(0));
  } else {
    gl.BindBufferRange(block, unit.number, word(0), values[1], values[2]);
  }
}

// glUseProgram() resets these choices (OpenGL 4.5, 7.9).
void read_subroutines(Gl gl, GLint program, GLint pipeline, GLenum stage,
                      std::vector<GLuint>& chosen) {
  if (program == 0 && pipeline != 0)
    gl.GetProgramPipelineiv(static_cast<GLuint>(pipeline), stage, &program);
  GLint count = 0;
  // Mesa gives an error for the locations of a stage that the program lacks.
  if (program != 0)
    gl.GetProgramStageiv(static_cast<GLuint>(program), stage, GL_ACTIVE_SUBROUTINE_UNIFORMS,
                         &count);
  if (count != 0) {
    gl.GetProgramStageiv(static_cast<GLuint>(program), stage,
                         GL_ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS, &count);
  }
  chosen.resize(static_cast<std::size_t>(count));
  for (GLint i = 0; i < count; ++i) gl.GetUniformSubroutineuiv(stage, i, chosen.data() + i);
}

void require_replaceable(Gl gl, GLuint program) {
  GLint is_deleted = GL_FALSE;
  if (program != 0) gl.GetProgramiv(program, GL_DELETE_STATUS, &is_deleted);
  if (is_deleted == GL_TRUE) {
    support::fail(
        Errc::invalid_argument,
        "the host has deleted its current program, which would be lost if crosskern used another");
  }
  if (get(gl, GL_TRANSFORM_FEEDBACK_ACTIVE) != 0 && get(gl, GL_TRANSFORM_FEEDBACK_PAUSED) == 0)
    support::fail(Errc::invalid_argument,
                  "no work can be submitted during the host's transform feedback");
}

}  // namespace

void set_own_state(Gl gl) {
  for (const auto& [name, value] : pixel_store) gl.PixelStorei(name, value);
  gl.Enable(GL_TEXTURE_CUBE_MAP_SEAMLESS);
}

void HostState::save(Gl gl, std::span<const Unit> units) {
  values_ = {get(gl, GL_CURRENT_PROGRAM), get(gl, GL_ACTIVE_TEXTURE)};
  require_replaceable(gl, static_cast<GLuint>(values_[0]));
  for (const auto& [target, query] : buffer_targets) values_.push_back(get(gl, query));
  for (const auto& [name, ours] : pixel_store) values_.push_back(get(gl, name));
  is_seamless_ = gl.IsEnabled(GL_TEXTURE_CUBE_MAP_SEAMLESS) == GL_TRUE;
  const GLint pipeline = get(gl, GL_PROGRAM_PIPELINE_BINDING);
  for (std::size_t i = 0; i < stages.size(); ++i)
    read_subroutines(gl, values_[0], pipeline, stages[i], subroutines_[i]);
  inverts_ = can_invert && get(gl, pack_invert) != 0;
  if (inverts_) gl.PixelStorei(pack_invert, GL_FALSE);
  bound_.clear();
  for (const Unit& unit : units) bound_.push_back({unit, read_unit(gl, unit)});
  set_own_state(gl);
  gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
}

void HostState::restore(Gl gl) const {
  for (const auto& [unit, values] : bound_) write_unit(gl, unit, values);
  auto next = values_.begin();
  gl.UseProgram(static_cast<GLuint>(*next++));
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (const std::vector<GLuint>& chosen = subroutines_[i]; !chosen.empty())
      gl.UniformSubroutinesuiv(stages[i], static_cast<GLsizei>(chosen.size()), chosen.data());
  }
  if (inverts_) gl.PixelStorei(pack_invert, GL_TRUE);
  gl.ActiveTexture(static_cast<GLenum>(*next++));
  for (const auto& [target, query] : buffer_targets)
    gl.BindBuffer(target, static_cast<GLuint>(*next++));
  for (const auto& [name, ours] : pixel_store) gl.PixelStorei(name, *next++);
  if (!is_seamless_) gl.Disable(GL_TEXTURE_CUBE_MAP_SEAMLESS);
}

}  // namespace crosskern::gl
