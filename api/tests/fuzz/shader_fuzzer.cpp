// Takes SPIR-V, or GLSL by way of our text changes, through reflection, every pass and every check.
// An Error is a fine answer, except where one of our passes has made a valid module invalid.
#include <cstdio>

#include "../fake_backend.hpp"
#include "backend_gl/fixups.hpp"
#include "shader/dialect.hpp"
#include "spirv/tools.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern {
namespace {

void take_text(std::string_view bytes) {
  const std::string text = support::decode_text(bytes, "text");
  std::vector<std::string> texts = detail::make_units({{text}}, {.entry = "other"}, false)[0].texts;
  detail::make_initialized_uniforms_global(texts);
}

void take_module(const Shader& shader) {
  static test::FakeDriver driver;
  static const Device device =
      test::FakeBackend::open(driver, {.checks = {true, true, true, true, true}});
  try {
    (void)device.kernel(shader);
  } catch (const Error& error) {
    if (!support::contains(error.what(), "not valid SPIR-V")) throw;
    std::fputs(error.what(), stderr);
    std::abort();
  }
  spirv::Module module =
      detail::specialize(spirv::Module::parse(shader.spirv(), "module"), {}).module;
  gl::fence_ordered_atomics(module);
  gl::convert_blocks(module);
}

}  // namespace
}  // namespace crosskern

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  std::vector<std::uint32_t> words(size / 4);
  std::copy_n(data, words.size() * 4, reinterpret_cast<std::uint8_t*>(words.data()));
  if (!words.empty() && words[0] == spv::MagicNumber) {
    crosskern::take_module(crosskern::Shader::from_spirv(words));
  } else {
    crosskern::take_text({reinterpret_cast<const char*>(data), size});
  }
  return 0;
} catch (const crosskern::Error&) {
  return 0;
}
