// Symptom: once a shader picks one texture by a variable index, llvmpipe can read zeros
// from those that it picks by a constant, and from those that are in no array. And OpenGL picks any
// descriptor only by an index that all invocations share, so in a module that allows non-uniform
// indices, those of buffers and storage images are spelled out too.
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/passes/subgroups.hpp"

namespace crosskern::spirv {
namespace {

/// The constant that stands in for the index of each access chain.
using Picks = std::map<Id, Id>;

class Speller {
 public:
  explicit Speller(Module& module) : module_(module) {
    module.for_each_instruction([&](const Instruction& in) {
      if (is_pointer_or_image(module, in)) sources_.emplace(in.result, in);
    });
  }

  bool uses_variable_index(const Instruction& in) const {
    return !sources_.contains(in.result) && in.op != spv::OpPhi && open_chain(in, {}) != nullptr;
  }

  void replace(Builder& b, const Instruction& in) {
    const Id result = in.type != 0 && module_.is_plain_data(in.type)
                          ? module_.add_variable(in.type, spv::StorageClassPrivate)
                          : 0;
    if (result != 0) b.store(result, module_.intern(spv::OpConstantNull, in.type, {}));
    choose(b, in, {}, result);
    if (result != 0) b.define(in.result, spv::OpLoad, in.type, {result});
  }

 private:
  bool picks_by_variable(const Instruction& in) const {
    if (!is_access_chain(in.op) || in.operands.size() < 2 || module_.integer(in[1]) ||
        !is_array(module_[module_.pointee(in[0])].op)) {
      return false;
    }
    // An array of textures may be a parameter, which has no binding.
    const bool is_handle = module_.storage(in[0]) == spv::StorageClassUniformConstant;
    if (!is_handle && !module_.decoration(in[0], spv::DecorationBinding)) return false;
    if (module_.capabilities.contains(spv::CapabilityShaderNonUniform)) return true;
    if (!is_handle) return false;
    const Instruction& type = module_[module_.pointee(in.result)];
    constexpr std::uint32_t storage_image = 2;
    return type.op != spv::OpTypeImage || type[5] != storage_image;
  }

  // A chain behind the instruction's operands that has no pick yet, or null.
  const Instruction* open_chain(const Instruction& in, const Picks& picks) const {
    if (picks_by_variable(in) && !picks.contains(in.result)) return &in;
    for (const std::uint16_t at : in.ids) {
      if (!sources_.contains(in[at])) continue;
      if (const Instruction* chain = open_chain(sources_.at(in[at]), picks)) return chain;
    }
    return nullptr;
  }

  void choose(Builder& b, const Instruction& in, Picks picks, Id result) {
    const Instruction* chain = open_chain(in, picks);
    if (chain == nullptr) {
      const Id value = repeat(b, in, picks);
      if (result != 0) b.store(result, value);
      return;
    }
    const Id index = (*chain)[1];
    for (std::uint32_t i = 0; i < array_length(module_, module_.pointee((*chain)[0])); ++i) {
      const Id pick = picks[chain->result] = module_.splat(module_.type_of(index), i);
      b.when(b.op(spv::OpIEqual, module_.bool_type(), {index, pick}), [&] {
        choose(b, in, picks, result);
        return Id{0};
      });
    }
  }

  Id repeat(Builder& b, Instruction in, const Picks& picks) {
    for (const std::uint16_t at : in.ids) {
      if (sources_.contains(in[at])) in.operands[at] = repeat(b, sources_.at(in[at]), picks);
    }
    if (picks.contains(in.result)) in.operands[1] = picks.at(in.result);
    return b.op(in.op, in.type, in.operands);
  }

  Module& module_;
  std::map<Id, Instruction> sources_;
};

void spell_out(Module& module, bool only_sizes) {
  std::optional<Speller> speller(module);
  const auto wanted = [&](const Instruction& in) {
    const bool measures = in.op == spv::OpArrayLength || in.op == spv::OpImageQuerySize ||
                          in.op == spv::OpImageQuerySizeLod;
    return (measures || !only_sizes) && speller->uses_variable_index(in);
  };
  bool is_needed = false;
  module.for_each_instruction([&](const Instruction& in) { is_needed = is_needed || wanted(in); });
  if (!is_needed) return;
  sink_pointers_and_images(module);  // No new branch may come between a sampled image and its use.
  module.renew_ids();
  speller.emplace(module);
  Builder::replace_each(module, wanted,
                        [&](Builder& b, const Instruction& in) { speller->replace(b, in); });
}

}  // namespace

void spell_out_texture_indices(Module& module) { spell_out(module, false); }

void pick_descriptors_by_constants(Module& module) {
  spell_out(module, false);
  for (auto& [id, list] : module.decorations) module.undecorate(id, spv::DecorationNonUniform);
  std::erase_if(module.capabilities, [](std::uint32_t each) {
    return each == spv::CapabilityShaderNonUniform ||
           (each >= spv::CapabilityUniformBufferArrayNonUniformIndexing &&
            each <= spv::CapabilityStorageTexelBufferArrayNonUniformIndexing);
  });
}

void spell_out_measured_resources(Module& module) {
  if (module.capabilities.contains(spv::CapabilityShaderNonUniform)) spell_out(module, true);
}

}  // namespace crosskern::spirv
