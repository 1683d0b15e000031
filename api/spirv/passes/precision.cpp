// Symptom: a Vulkan driver may compute `mediump` in 16 bits, and desktop OpenGL never does.
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void drop_relaxed_precision(Module& module) {
  for (const auto& entry : module.decorations) {
    module.undecorate(entry.first, spv::DecorationRelaxedPrecision);
  }
}

}  // namespace crosskern::spirv
