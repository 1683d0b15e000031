// Symptoms: older drivers cannot read an image whose format the shader leaves open, and OpenGL has
// no unsized arrays of resources. Both are settled once the dispatch says what is bound.
#include <algorithm>

#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void retype(Module& module, Id variable, Id pointee) {
  Instruction moved = module[variable];
  moved.type = module.pointer_type(static_cast<spv::StorageClass>(moved[0]), pointee);
  module.move_to_end(std::move(moved));
}

void declare_formats(Module& module, const std::map<Id, spv::ImageFormat>& formats) {
  if (formats.empty()) return;
  inline_uncopied_parameters(module);  // Each caller may need another format.
  const auto with_format = [&](const auto& self, Id id, spv::ImageFormat format) -> Id {
    const Instruction type = module[id];
    Words operands = type.operands;
    if (type.op == spv::OpTypeImage) {
      operands[6] = format;
    } else {
      const std::size_t inner = type.op == spv::OpTypePointer ? 1 : 0;
      operands[inner] = self(self, type[inner], format);
    }
    return module.intern(type.op, 0, operands);
  };
  std::map<Id, spv::ImageFormat> derived = formats;
  for (const auto& [variable, format] : formats) {
    retype(module, variable, with_format(with_format, module.pointee(variable), format));
  }
  for (Function& function : module.functions) {
    for (Block& block : function.blocks) {
      for (Instruction& in : block.code) {
        const bool passes_on =
            is_access_chain(in.op) || in.op == spv::OpLoad || in.op == spv::OpCopyObject;
        if (!passes_on || !derived.contains(in[0])) continue;
        in.type = with_format(with_format, in.type, derived[in.result] = derived[in[0]]);
      }
    }
  }
  module.capabilities.insert(spv::CapabilityStorageImageExtendedFormats);
  module.capabilities.erase(spv::CapabilityStorageImageReadWithoutFormat);
  module.capabilities.erase(spv::CapabilityStorageImageWriteWithoutFormat);
}

void size_resource_arrays(Module& module, const std::map<Id, std::uint32_t>& lengths) {
  for (const auto& [variable, length] : lengths) {
    const Id element = module[module.pointee(variable)][0];
    retype(module, variable,
           module.add(spv::OpTypeArray, 0, {element, module.uint_constant(length)}));
  }
  module.capabilities.erase(spv::CapabilityRuntimeDescriptorArray);
}

}  // namespace crosskern::spirv
