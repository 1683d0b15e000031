// Symptom: a function called max3, or a member called row_major, is fine for glslang, but a
// driver's compiler has its own keywords and built-ins.
#include <fmt/format.h>

#include "normal_form/normal_form.hpp"

namespace crosskern::gl {

void make_names_unique(spirv::Module& module) {
  for (auto& [target, name] : module.names) {
    const auto [id, member] = target;
    if (name.empty() || module.decoration(id, spv::DecorationBuiltIn)) continue;
    // glslang adds the parameters to a function's name.
    name =
        fmt::format("{}_{}", name.substr(0, name.find('(')), member == spirv::whole ? id : member);
  }
}

}  // namespace crosskern::gl
