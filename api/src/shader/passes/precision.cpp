// Symptom: a Vulkan driver may compute `mediump` in 16 bits, and desktop OpenGL never does.
#include "shader/passes/passes.hpp"

namespace crosskern::detail {

void drop_relaxed_precision(spirv::Module& module) {
  for (const auto& entry : module.decorations) {
    module.undecorate(entry.first, spv::DecorationRelaxedPrecision);
  }
}

}  // namespace crosskern::detail
