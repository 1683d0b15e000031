// Stands in for the Vulkan loader, and miscompiles one instruction of every shader, as a faulty
// driver would. Put its folder on LD_LIBRARY_PATH, and set PLANTED_FAULT="LINE N" to spoil the Nth
// operation, from 0, of that source line. PLANTED_FAULT="all OPCODE" spoils every operation of one
// kind, by its number in SPIR-V.
#include <dlfcn.h>
#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string_view>
#include <vector>

namespace {

PFN_vkGetDeviceProcAddr real_device_function = nullptr;

void spoil(std::span<std::uint32_t> words) {
  using namespace spv;
  static const std::map<std::uint32_t, std::uint32_t> mistakes{
      {OpFAdd, OpFSub},
      {OpFSub, OpFAdd},
      {OpFMul, OpFAdd},
      {OpFDiv, OpFMul},
      {OpIAdd, OpISub},
      {OpISub, OpIAdd},
      {OpIMul, OpIAdd},
      {OpUDiv, OpUMod},
      {OpUMod, OpUDiv},
      {OpBitwiseAnd, OpBitwiseOr},
      {OpBitwiseOr, OpBitwiseAnd},
      {OpBitwiseXor, OpBitwiseOr},
      {OpShiftLeftLogical, OpShiftRightLogical},
      {OpShiftRightLogical, OpShiftLeftLogical},
      {OpULessThan, OpULessThanEqual},
      {OpUGreaterThan, OpUGreaterThanEqual},
      {OpUGreaterThanEqual, OpUGreaterThan},
      {OpFOrdLessThan, OpFOrdGreaterThan},
      {OpFOrdGreaterThan, OpFOrdLessThan},
      {OpAtomicIAdd, OpAtomicUMax},
      {OpGroupNonUniformFAdd, OpGroupNonUniformFMax}};
  const char* fault = std::getenv("PLANTED_FAULT");
  unsigned wanted_line = 0;
  unsigned left = 0;
  unsigned wanted_op = 0;
  if (fault == nullptr || (std::sscanf(fault, "all %u", &wanted_op) != 1 &&
                           std::sscanf(fault, "%u %u", &wanted_line, &left) != 2)) {
    return;
  }
  std::uint32_t line = 0;
  for (std::size_t at = 5; at < words.size(); at += words[at] >> 16U) {
    const std::uint32_t op = words[at] & 0xffffU;
    if (op == OpLine) line = words[at + 2];
    if (op == OpNoLine || op == OpFunctionEnd) line = 0;
    if (!mistakes.contains(op)) continue;
    if (wanted_op != 0 ? op == wanted_op : line == wanted_line && left-- == 0)
      words[at] += mistakes.at(op) - op;
  }
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* given,
                       const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  std::vector words(given->pCode, given->pCode + given->codeSize / 4);
  spoil(words);
  VkShaderModuleCreateInfo info = *given;
  info.pCode = words.data();
  return reinterpret_cast<PFN_vkCreateShaderModule>(
      real_device_function(device, "vkCreateShaderModule"))(device, &info, allocator, module);
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
  return std::string_view(name) == "vkCreateShaderModule"
             ? reinterpret_cast<PFN_vkVoidFunction>(create_module)
             : real_device_function(device, name);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is Vulkan's.
PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  static const auto real = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(REAL_LOADER, RTLD_NOW | RTLD_LOCAL), "vkGetInstanceProcAddr"));
  const PFN_vkVoidFunction function = real(instance, name);
  if (std::string_view(name) != "vkGetDeviceProcAddr") return function;
  real_device_function = reinterpret_cast<PFN_vkGetDeviceProcAddr>(function);
  return reinterpret_cast<PFN_vkVoidFunction>(device_function);
}
