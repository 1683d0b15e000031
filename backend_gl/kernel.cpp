#include "kernel.hpp"

#include <cctype>
#include <charconv>
#include <cstring>

#include "backend/quirks.hpp"
#include "emulate/emulation.hpp"
#include "fixups.hpp"
#include "layout_guard.hpp"
#include "spirv/passes/passes.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::gl {
namespace {

constexpr GLsizei longest_text = 4096;

bool is_linked(const Context& gl, GLuint program) {
  GLint status = GL_FALSE;
  gl->GetProgramiv(program, GL_LINK_STATUS, &status);
  return status == GL_TRUE;
}

// Returns the driver's log if it fails.
std::optional<std::string> link(const Context& gl, GLuint program, const std::string& glsl) {
  const GLuint shader = gl->CreateShader(GL_COMPUTE_SHADER);
  const char* text = glsl.c_str();
  gl->ShaderSource(shader, 1, &text, nullptr);
  gl->CompileShader(shader);
  GLint compiled = GL_FALSE;
  gl->GetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  std::array<char, longest_text> log{};
  if (compiled == GL_TRUE) {
    gl->ProgramParameteri(program, GL_PROGRAM_BINARY_RETRIEVABLE_HINT,
                          gl.cache ? GL_TRUE : GL_FALSE);
    gl->AttachShader(program, shader);
    gl->LinkProgram(program);
    gl->DetachShader(program, shader);
    gl->GetProgramInfoLog(program, longest_text, nullptr, log.data());
  } else {
    gl->GetShaderInfoLog(shader, longest_text, nullptr, log.data());
  }
  gl->DeleteShader(shader);
  gl.check("compiling a shader");
  if (compiled == GL_TRUE && is_linked(gl, program)) return std::nullopt;
  return log.data();
}

// Drivers write "0:12(5): error: ..." or "0(12) : error ...".
std::pair<std::size_t, std::string> first_error(const std::string& log) {
  const std::size_t word = log.find("error");
  const std::size_t start = word == std::string::npos ? 0 : log.rfind('\n', word) + 1;
  const std::string line = log.substr(start, log.find('\n', start) - start);
  std::size_t number = 0;
  if (line.starts_with("0:") || line.starts_with("0("))
    std::from_chars(line.data() + 2, line.data() + line.size(), number);
  return {number, number == 0 ? line : line.substr(std::min(line.find("error"), line.size()))};
}

std::optional<std::string> find_layout_fault(const Context& gl, GLuint program,
                                             const Translation& translation) {
  const auto name_of = [&](GLenum kind, GLuint index) {
    std::array<char, longest_text> name{};
    gl->GetProgramResourceName(program, kind, index, longest_text, nullptr, name.data());
    return std::string(name.data());
  };
  for (const bool storage : {false, true}) {
    const GLenum kind = storage ? GL_BUFFER_VARIABLE : GL_UNIFORM;
    GLint count = 0;
    gl->GetProgramInterfaceiv(program, kind, GL_ACTIVE_RESOURCES, &count);
    for (GLuint i = 0; i < static_cast<GLuint>(count); ++i) {
      const std::array<GLenum, 6> questions{GL_BLOCK_INDEX,  GL_OFFSET,
                                            GL_ARRAY_STRIDE, GL_MATRIX_STRIDE,
                                            GL_IS_ROW_MAJOR, GL_TOP_LEVEL_ARRAY_STRIDE};
      std::array<GLint, 6> answers{};
      gl->GetProgramResourceiv(program, kind, i, storage ? 6 : 5, questions.data(), 6, nullptr,
                               answers.data());
      if (answers[0] < 0) continue;
      std::string block = name_of(storage ? GL_SHADER_STORAGE_BLOCK : GL_UNIFORM_BLOCK,
                                  static_cast<GLuint>(answers[0]));
      block = block.substr(0, block.find('['));
      if (!translation.blocks.contains(block))
        return fmt::format("block '{}' is not in the SPIR-V", block);
      LinkedVariable linked{name_of(kind, i), answers[1], answers[2], answers[3], answers[4] != 0};
      if (linked.name.ends_with(padding_member)) continue;
      if (storage) linked.top_level_stride = answers[5];
      if (auto fault = layout_fault(block, translation.blocks.at(block), linked)) return fault;
    }
  }
  return std::nullopt;
}

// A stored binary is its format, and then the driver's bytes.
bool load_binary(const Context& gl, GLuint program, const std::string& stored) {
  GLenum format = 0;
  GLint formats = 0;
  gl->GetIntegerv(GL_NUM_PROGRAM_BINARY_FORMATS, &formats);
  if (formats == 0 || stored.size() <= sizeof format) return false;
  std::memcpy(&format, stored.data(), sizeof format);
  gl->ProgramBinary(program, format, stored.data() + sizeof format,
                    static_cast<GLsizei>(stored.size() - sizeof format));
  return gl.take_error() == GL_NO_ERROR && is_linked(gl, program);
}

std::string save_binary(const Context& gl, GLuint program) {
  GLint size = 0;
  gl->GetProgramiv(program, GL_PROGRAM_BINARY_LENGTH, &size);
  if (size <= 0) return "";
  GLenum format = 0;
  std::string stored(sizeof format + static_cast<std::size_t>(size), '\0');
  gl->GetProgramBinary(program, size, nullptr, &format, stored.data() + sizeof format);
  std::memcpy(stored.data(), &format, sizeof format);
  return gl.take_error() == GL_NO_ERROR ? stored : "";
}

}  // namespace

Kernel::~Kernel() {
  gl.worker.post([&gl = gl, name = program] { gl->DeleteProgram(name); });
}

std::optional<std::string> Kernel::try_to_build(const backend::KernelDescription& description,
                                                const backend::Traits& traits) {
  const DeviceInfo& info = traits.info;
  const Translation translation = translate(description, traits);
  placements = translation.placements;
  push = translation.push;
  emulated = translation.emulated;
  const std::string key =
      fmt::format("{} {} {}\n{}", info.name, info.driver, gl.robust, translation.glsl);
  const std::string cached = gl.cache ? support::cache_load("gl", key).value_or("") : "";
  std::string binary;
  std::optional<std::string> log;
  gl.worker.call([&] {
    if (program == 0) program = gl->CreateProgram();
    const bool loaded = load_binary(gl, program, cached);
    if (!loaded) log = link(gl, program, translation.glsl);
    if (log) return;
    if (const auto fault = find_layout_fault(gl, program, translation)) {
      support::fail_internally(description.name, "{} (gl) lays a block out differently: {}",
                               info.name, *fault);
    }
    sizes = gl->GetUniformLocation(program, std::string(sizes_uniform).c_str());
    image_locations.clear();
    for (const std::string& uniform : translation.image_uniforms)
      image_locations.push_back(gl->GetUniformLocation(program, uniform.c_str()));
    if (gl.cache && !loaded) binary = save_binary(gl, program);
  });
  if (!binary.empty()) support::cache_store("gl", key, binary);
  return log;
}

void Kernel::build(const backend::KernelDescription& description) {
  const DeviceInfo& info = gl.traits.info;
  std::optional<std::string> log = try_to_build(description, gl.traits);
  if (!log) return;

  backend::Traits traits = gl.traits;
  if (has_quirk(info, backend::Quirk::partial_small_types) &&
      keeps_narrow_types(spirv::Module::parse(description.spirv, description.name), traits)) {
    emulate_narrow_types(traits);
    log = try_to_build(description, traits);
  }
  // Only the driver knows which indices it folds, and hiding them makes a shader slower.
  if (log && has_quirk(info, backend::Quirk::folded_indices) &&
      (support::contains(*log, "out of bounds") || support::contains(*log, "cannot index"))) {
    spirv::Module module = spirv::Module::parse(description.spirv, description.name);
    run_passes(module, {{"hide_variable_indices", spirv::hide_variable_indices}});
    backend::KernelDescription hidden = description;
    hidden.spirv = module.write();
    log = try_to_build(hidden, traits);
  }
  if (!log) return;

  const Translation traced = translate(description, traits, true);
  gl.worker.call([&] { log = link(gl, program, traced.glsl).value_or(*log); });
  const auto [line, cause] = first_error(*log);
  support::fail_internally(
      line >= 1 && line <= traced.places.size() ? traced.places[line - 1] : description.name,
      "{} (gl) rejects the GLSL that it becomes: {}", info.name, cause);
}

}  // namespace crosskern::gl
