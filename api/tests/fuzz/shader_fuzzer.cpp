// Takes SPIR-V, or GLSL by way of our text changes, through reflection, every pass, every check
// and the translation for OpenGL. An Error is a fine answer, except one that says that the fault is
// ours.
#include <cstdio>

#include "../fake_backend.hpp"
#include "backend_gl/translate.hpp"
#include "frontend/dialect.hpp"
#include "spirv/tools.hpp"
#include "support/file.hpp"

namespace crosskern {
namespace {

void take_text(std::string_view bytes) {
  const std::string text = support::decode_text(bytes, "text");
  std::vector<std::string> texts = detail::make_units({{text}}, {.entry = "other"}, false)[0].texts;
  detail::make_initialized_uniforms_global(texts);
}

class TranslatingBackend : public test::FakeBackend {
 public:
  using FakeBackend::FakeBackend;
  std::unique_ptr<backend::Kernel> create_kernel(
      const backend::KernelDescription& description) override {
    gl::translate(description, traits());
    return FakeBackend::create_kernel(description);
  }
};

Device open_translating(const Checks& checks) {
  static test::FakeDriver driver;
  return detail::Handles::make<Device>(std::make_shared<detail::DeviceState>(
      std::make_unique<TranslatingBackend>(driver), DeviceOptions{.checks = checks}));
}

// Binds the same memory everywhere, which asks for the variant that keeps aliases in order.
Arguments overlapping(const Device& device, const Interface& interface) {
  const auto buffer = device.buffer<std::uint32_t>(256);
  Arguments arguments;
  for (const Resource& each : interface.resources) {
    Binding binding = buffer;
    if (each.kind == ResourceKind::sampler) binding = Sampler{};
    if (each.dimensions != 0) {
      Extent extent{1};
      extent.dimensions = each.dimensions;
      binding = device.image(each.format.value_or(Format::r32f), extent);
    }
    arguments.bind(each.name, std::vector(std::clamp(each.count, 1U, 8U), binding));
  }
  if (const auto& block = interface.push_constants)
    arguments.set_push_constants(std::vector<std::byte>(block->size));
  return arguments;
}

void take_module(const Shader& shader) {
  static const std::array devices{open_translating({}),
                                  open_translating({true, true, true, true, true})};
  try {
    for (const Device& device : devices) (void)device.kernel(shader);
    const auto kernel = devices[0].kernel(shader);
    devices[0].commands().dispatch(kernel, Groups{1}, overlapping(devices[0], kernel.reflect()));
  } catch (const Error& error) {
    if (error.code() != Errc::internal) throw;
    std::fputs(error.what(), stderr);
    std::abort();
  }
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
