// SPIRV-Cross, held to the normal form and taught what OpenGL drivers have as extensions.
#pragma once

#include <crosskern/device_info.hpp>
#include <crosskern/interface.hpp>
#include <spirv_cross/spirv_glsl.hpp>

#include "spirv/module.hpp"

namespace crosskern::gl {

class Compiler : public spirv_cross::CompilerGLSL {
 public:
  Compiler(const spirv::Module& module, const DeviceInfo& info, bool with_places);

  void place_members_explicitly(spirv::Id block);
  /// Gives the members the names that the GLSL has for them.
  void take_names(Member& member, spirv::Id type_id);

  std::set<spirv::Id> bindless;         ///< The images that get handles in place of units.
  std::set<spirv::Id> late_increments;  ///< The continue blocks to write in their loops' bodies.
  spirv::Place place;                   ///< Of the instruction in hand.

 protected:
  void emit_header() override;
  void emit_instruction(const spirv_cross::Instruction& instruction) override;
  std::string builtin_to_glsl(spv::BuiltIn built_in, spv::StorageClass storage) override;
  std::string to_qualifiers_glsl(std::uint32_t id) override;
  std::string to_function_name(const TextureFunctionNameArguments& arguments) override;
  std::string to_function_args(const TextureFunctionArguments& arguments, bool* forward) override;

 private:
  template <class Arguments>
  Arguments without_needless_level(Arguments arguments, bool compares);
  void declare_at_top(spirv_cross::SPIRFunction& function);
  void mark_impure(spirv_cross::SPIRFunction& function);
  void keep_parameters(spirv_cross::SPIRFunction& function);
  [[nodiscard]] bool is_signed(spirv::Id type) const;
  void emit_swap_loop(spv::Op op, spirv::Id type, spirv::Id result, spirv::Id pointer,
                      spirv::Id value);
  void emit_shift(spv::Op op, spirv::Id type, spirv::Id result, spirv::Id value, spirv::Id count);
  void emit_clock(spirv::Id type, spirv::Id result, std::uint32_t scope);

  bool has_subgroups_;
  std::map<spirv::Id, spirv::Id> counters_;
  std::set<spirv::Id> open_loops_;  // Their conditions are written in their bodies.
};

}  // namespace crosskern::gl
