// Runs crosskern in an OpenGL context that the program already has. See docs/engines.md.
//
// The host keeps owning its context and objects. crosskern's work and the host's behave as if they
// ran in order, and each call leaves the context's state as it was.
#pragma once

#include <crosskern/device.hpp>
#include <cstddef>
#include <cstdint>
#include <string>

namespace crosskern {

struct GlHost {
  using Function = void (*)();
  /// Such as glfwGetProcAddress or eglGetProcAddress.
  Function (*get_proc_address)(const char* name) = nullptr;
};

/// Adopts the current context, which must be OpenGL 4.5 or later. The result, and all that is made
/// from it, works only while that context is current on the calling thread. The context decides on
/// robustness and debug output, so the options must not choose a backend, a device or `validate`.
Device adopt_device(const GlHost& host, const DeviceOptions& options = {});

struct GlBuffer {
  std::uint32_t name = 0;
  std::size_t offset = 0;
  std::size_t size = 0;  ///< To wrap_buffer(), 0 means all from the offset on.
};

struct GlTexture {
  std::uint32_t name = 0;  ///< Of a texture that glTexStorage or glTextureStorage has made.
};

/// The host's memory, without a copy. It must outlive the work that uses it, and keep its size.
AnyBuffer wrap_buffer(const Device& device, const GlBuffer& buffer,
                      const std::string& label = "host_buffer");
Image wrap_image(const Device& device, const GlTexture& texture,
                 const std::string& label = "host_image");

/// An adopted device's memory, for the host to use while a handle to it lives. A view of an
/// image gives the whole texture.
GlBuffer gl_buffer(const AnyBuffer& buffer);
GlTexture gl_texture(const Image& image);

}  // namespace crosskern
