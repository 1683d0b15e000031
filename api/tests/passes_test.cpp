// Each pass before and after, and the pipeline that runs them. No driver is involved.
#include "spirv/passes/passes.hpp"

#include <regex>

#include "backend_gl/aliases.hpp"
#include "backend_gl/bitcasts.hpp"
#include "backend_gl/copies.hpp"
#include "backend_gl/elements.hpp"
#include "backend_gl/emulate/passes.hpp"
#include "backend_gl/fixups.hpp"
#include "backend_gl/flat_arrays.hpp"
#include "backend_gl/modifiers.hpp"
#include "backend_gl/normal_form/normal_form.hpp"
#include "backend_gl/operands.hpp"
#include "backend_gl/own_halves.hpp"
#include "backend_gl/repeated_bools.hpp"
#include "backend_gl/rewrites.hpp"
#include "backend_gl/signedness.hpp"
#include "backend_gl/stored_elements.hpp"
#include "backend_gl/swizzles.hpp"
#include "backend_gl/unset_arrays.hpp"
#include "backend_gl/wide_integers.hpp"
#include "frontend/glsl.hpp"
#include "helpers.hpp"
#include "instrument/passes.hpp"
#include "support/guarded.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the linker gives it this name.
extern "C" void __wrap___assert_fail(const char*, const char*, unsigned, const char*);

namespace crosskern::test {
namespace {

using spirv::Module;
using Change = std::function<void(Module&)>;

Module from_glsl(const std::string& code) {
  const Shader shader = glsl(R"(
    #extension GL_EXT_shader_explicit_arithmetic_types : enable
    #extension GL_EXT_nonuniform_qualifier : enable
    #extension GL_EXT_null_initializer : enable
    #extension GL_EXT_shader_image_load_formatted : enable
    #extension GL_KHR_memory_scope_semantics : enable
    #extension GL_KHR_shader_subgroup_arithmetic : enable
    #extension GL_KHR_shader_subgroup_ballot : enable
    #extension GL_AMD_shader_trinary_minmax : enable
    buffer B { int i; float f; int64_t wide; int list[]; } b;
    )" + code);
  return Module::parse(shader.spirv(), "test.comp");
}

/// `body` may use the pointer %p to a shared int, and its value %v.
Module from_assembly(const std::string& decorations, const std::string& globals,
                     const std::string& body) {
  const std::string text = R"(OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    )" + decorations + R"(
    %void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 1 %two = OpConstant %int 2
    %ptr = OpTypePointer Workgroup %int %p = OpVariable %ptr Workgroup
    )" + globals + R"(
    %main = OpFunction %void None %fn %entry = OpLabel %v = OpLoad %int %p
    )" + body + " OpReturn OpFunctionEnd";
  Module module = Module::parse(spirv::assemble(text, "test", 1), "test");
  module.version = spirv::version_1_3;
  return module;
}

spirv::Id named(const Module& module, const std::string& name) {
  for (const spirv::Instruction& global : module.globals()) {
    if (module.name_of(global.result) == name) return global.result;
  }
  throw std::logic_error("no " + name);
}

/// Whether the disassembly matches before the passes and after them.
std::pair<bool, bool> matches(Module module, const std::vector<spirv::Pass>& passes,
                              const std::string& pattern) {
  const auto found = [&] {
    return std::regex_search(spirv::disassemble(module.write(false)), std::regex(pattern));
  };
  const bool before = found();
  spirv::apply_passes(module, passes);
  EXPECT_EQ(find_violation(module, spirv::Rules::core).value_or(spirv::Violation{}).message, "");
  return {before, found()};
}

void removes(const Change& pass, const std::string& pattern, const Module& module) {
  EXPECT_EQ(matches(module, {{"", pass}}, pattern), std::pair(true, false)) << pattern;
}
void adds(const Change& pass, const std::string& pattern, const Module& module) {
  EXPECT_EQ(matches(module, {{"", pass}}, pattern), std::pair(false, true)) << pattern;
}
Module in_main(const std::string& code) { return from_glsl("void main() {" + code + "}"); }

TEST(Passes, Arithmetic) {
  using namespace spirv;
  removes(use_truncated_remainder, "OpSMod", in_main("b.i %= 3;"));
  removes(expand_remainders, "OpSMod", in_main("b.i %= 3;"));
  removes(expand_trinary_min_max, "Mid3", in_main("b.i = mid3(b.i, 1, 5);"));
  removes(drop_relaxed_precision, "RelaxedPrecision", in_main("mediump int m = b.i; b.i = m * m;"));
  adds(resize_shift_counts, "OpUConvert", in_main("b.i <<= b.wide;"));
  adds(resize_exponents, "OpSConvert",
       in_main("b.wide = int64_t(ldexp(float16_t(b.f), int16_t(2)));"));
  removes(fold_constants, "OpSpecConstantOp",
          from_assembly("", "%four = OpSpecConstantOp %int IAdd %two %two", "OpStore %p %four"));
  removes(widen_small_integers, "OpUDiv %uchar", in_main("b.i = uint8_t(b.i) / uint8_t(b.f);"));
  removes(subtract_from_zero, "OpSNegate", in_main("b.i = -b.i;"));
  adds(spirv::fold_asinh, "FSign", in_main("b.f = asinh(b.f);"));
  adds(gl::regroup_bitcasts, "OpShiftLeft", in_main("b.wide = packInt2x32(ivec2(b.i, 1));"));
  removes([](spirv::Module& module) { gl::expand_extended_multiplications(module, false); },
          "OpSMulExtended",
          from_assembly("", "%uint = OpTypeInt 32 0 %pair = OpTypeStruct %uint %uint",
                        "%u = OpBitcast %uint %v %r = OpSMulExtended %pair %u %u"));
}

TEST(Passes, FaultsOfArithmetic) {
  using namespace spirv;
  removes(expand_asin, "Asin", in_main("b.f = asin(b.f);"));
  removes(round_doubles_by_floor, "Trunc|Round",
          in_main("double d = b.f; b.f = float(trunc(d) + round(d) + roundEven(d));"));
  removes(spell_out_signs, "[FS]Sign", in_main("b.f = sign(b.f) * int(sign(b.wide));"));
  removes(
      select_by_words, "OpSelect %(v2)?long",
      in_main("i64vec2 v = mix(i64vec2(b.wide), i64vec2(b.i), bvec2(b.wide < 1, b.i)); barrier(); "
              "b.wide = v.y;"));
  removes(widen_small_extremes, "OpExtInst %short", in_main("b.i = max(int16_t(b.i), 1s);"));
  removes(select_components, "OpVectorExtractDynamic", in_main("b.i = ivec2(1, 2)[int(b.wide)];"));
  adds(pass_floats_as_bits, "OpSelect", in_main("b.f = subgroupBroadcastFirst(b.f);"));
  adds(gl::make_bit_counts_signed, "OpSelect", in_main("b.i = findMSB(uint(b.i));"));
  removes(expand_variable_fields, "OpBitField",
          in_main("b.i = bitfieldInsert(1, bitfieldExtract(ivec2(b.f), b.i, 2).y, 3, b.i);"));
  adds(gl::disguise_magnitudes, "OpBitFieldUExtract", in_main("b.i = abs(b.i);"));
  adds(gl::part_signs_from_wide_numbers, "OpBitFieldUExtract",
       from_glsl("buffer M { dmat2x4 m; }; void main() { m = -m; }"));
  adds(gl::part_signs_from_wide_numbers, "OpBitFieldUExtract",
       in_main("b.f = float(double(b.wide));"));
  adds(gl::part_clamps_from_sources, "OpBitFieldUExtract", in_main("b.f = unpackUnorm4x8(b.i).y;"));
  removes(divide_one_by_one, "Op(SDiv|UMod) %v2",
          in_main("b.i = (ivec2(b.f) / 3).y + int((uvec2(b.i) % 3).x);"));
  removes(negate_bools_one_by_one, "OpLogicalNot %v2bool",
          in_main("b.i = int(not(bvec2(b.i, b.f)).y);"));
}

TEST(Passes, FaultsOfLoadsAndStores) {
  removes(spirv::split_wide_loads, "OpLoad %v4", from_glsl(R"(
    buffer L { u64vec4 one; dmat2x4 several; };
    void main() { dmat2x4 copy = several; b.i = ivec4(one).w + int(copy[1].x); })"));
  adds(spirv::pick_uniform_blocks_by_variables, "NumWorkgroups", from_glsl(R"(
    uniform U { int u; }; uniform V { int v; } more[3];
    void main() { b.i = u + more[2].v; })"));
  adds(gl::disguise_array_copies, "OpSelect",
       in_main("int a[2] = {1, 2}; a[b.i] = 3; int copy[2] = a; b.i = copy[0];"));
  adds(gl::disguise_buffer_copies, "OpFNegate", from_glsl(R"(
    readonly buffer F { mat2 from; }; buffer T { mat2 to; };
    void main() { to = from; })"));
}

TEST(Passes, OnlyWhatAFaultMayReachIsSlowed) {
  using namespace spirv;
  const auto keeps = [](const Change& pass, const std::string& code) {
    Module module = in_main(code);
    const Words before = module.write();
    apply_passes(module, {{"", pass}});
    EXPECT_EQ(module.write(), before) << code;
  };
  removes(expand_wide_divisions, "OpSDiv", in_main("b.wide /= b.i;"));
  removes(expand_wide_divisions, "OpUMod", in_main("b.i = int((u64vec2(b.wide) % b.i).y);"));
  keeps(expand_wide_divisions, "b.wide /= 7; b.i /= b.list[0];");
  const auto hides = [&](const Change& pass, const std::string& reached,
                         const std::string& not_reached) {
    SCOPED_TRACE(reached);
    adds(pass, "OpBitCount", in_main(reached));  // That makes the hidden number.
    keeps(pass, not_reached);
  };
  hides(hide_rounded_halves,
        "uint a[2]; a[b.i] = packHalf2x16(vec2(b.f)); b.f = unpackHalf2x16(a[0]).x;",
        "uint a = 7u; b.i = int(packHalf2x16(b.f * unpackHalf2x16(a)));");
  hides(hide_rounded_halves, "float16_t h = float16_t(b.f); b.f = h;",
        "b.f = float16_t(b.f) * 3.0hf;");
  hides(hide_rounded_conversions, "float f = b.i; b.i = int(floor(f));",
        "b.i = int(b.f * 0.5); b.wide = int64_t(double(b.i));");
  hides(hide_dividends, "b.f = uint(bitfieldExtract(b.i, 0, 8)) / uint(b.f);",
        "b.f = uint(b.i) / uint(b.f);");
  hides(hide_dividends, "uint u = 1 - b.i; b.f = (u & 4) / 3;", "uint u = b.i; b.f = (u & 4) / 3;");
  hides(hide_wide_comparisons, "if (b.wide * 2 > 1) return;", "if (b.wide > 1l) return;");
  keeps(hide_dividends, "b.f = uint(b.i >> 1) / uint(b.f);");
  hides(hide_odd_widths, "b.i = int(b.wide & 1); b.f = float(sqrt(double(b.f)));",
        "b.i = int(b.wide & 1); b.f = sqrt(b.f);");
  hides(hide_odd_widths, "b.i = int16_t(b.i) & 1s; b.wide /= 7;", "b.i = int16_t(b.i) / 7s;");
  removes(hide_odd_widths, "OpUMod", in_main("b.i = int(uint64_t(b.wide) % 2ul);"));
  hides(gl::hide_shifted_terms, "b.wide += 1l << b.i;", "b.wide += b.wide * 9 + (b.wide << 32);");
  removes(gl::hide_shifted_terms, "OpShiftLeftLogical %long", in_main("b.wide += b.wide << 33;"));
  hides(gl::hide_nested_bounds, "b.f = max(min(b.f, 0), 1);", "b.f = max(min(b.f, 6), 0);");
  hides(gl::hide_nested_bounds, "b.f = clamp(1, min(b.f, 0), 2);",
        "b.f = clamp(1, min(b.f, 1), 2);");
  hides(gl::hide_nested_bounds, "float low = 1, high = 0; b.f = clamp(min(b.f, high), low, 9);",
        "float low = 0, high = 1; b.f = clamp(min(b.f, high), low, 9);");
  hides(gl::hide_nested_bounds, "float high = 2; b.f = min(max(b.f, 3), high - 1);",
        "float most = -1e30; for (int i = 0; i < 9; ++i) most = max(most, b.list[i]); b.f = most;");
  hides(store_whole_vectors, "vec2 a[2]; a[gl_WorkGroupID.x].x = 1; b.f = a[b.i].x;",
        "vec2 a[2]; a[b.i].x = 1; b.f = a[1].x;");
  adds(store_whole_vectors, "OpStore[^]*OpCompositeConstruct %v2float",
       in_main("mat2 m; m[0] = m[1] = vec2(0); m[1].x = 1; b.f = m[b.i].x;"));
  const auto hides_in_loop = [](const std::string& rounds) {
    const Module module =
        in_main("vec2 a[2]; for (int i = 0; i < " + rounds + "; ++i) a[i].x += b.f; b.f = a[1].x;");
    return matches(module, {{"", store_whole_vectors}}, "OpBitCount").second;
  };
  EXPECT_TRUE(hides_in_loop("b.i"));
  EXPECT_FALSE(hides_in_loop("2"));
  hides(hide_negated_extremes, "b.f = max(b.i, max(7, -b.i));", "b.f = min(b.i, max(7, -b.i));");
  hides(hide_negated_extremes, "b.f = min(uint(b.f < 1), min(7u, b.i));",
        "b.f = min(b.i - b.list[0], min(7, b.i));");
  hides(hide_negated_extremes, "int z = 0; b.f = max(b.i, max(7, ~(b.i - 1)) + z);",
        "b.f = max(b.i, max(7, ~b.i));");
  adds(gl::disguise_swizzled_operands, "OpBitFieldUExtract",
       in_main("b.f = subgroupAdd(vec2(b.i, b.f) * b.f).x;"));
  keeps(gl::flatten_stored_arrays, "int a[2][2]; a[1][0] = 1; b.i = a[b.i][0];");
  keeps(gl::flatten_stored_arrays, "ivec2 a[2]; a[b.i] = ivec2(2); b.i = a[1].x;");
  const std::string bits = "bool p = (b.i & 1) != 0, q = b.i > 9; ";
  adds(gl::order_repeated_tests, "OpUGreaterThan", in_main(bits + "b.i = int(p || q || p);"));
  keeps(gl::order_repeated_tests, bits + "b.i = int(q || p || q) + int(p && q);");
  const std::string term = "vec2 v = vec2(b.i); v.x++; b.f = (v * v.y).x;";
  adds(gl::disguise_swizzled_operands, "OpBitFieldUExtract", in_main(term + "barrier();"));
  keeps(gl::disguise_swizzled_operands, term);
  adds(gl::disguise_unsigned_conversions, "OpBitFieldUExtract",
       in_main("b.f = float(b.i) + float(uint(b.i));"));
  keeps(gl::disguise_unsigned_conversions, "b.f = float(b.wide) + float(uint(b.i));");
  removes(gl::test_repeated_bools_as_bits, "OpAny",
          in_main("b.i = int(any(bvec2(b.i, b.f).xyx));"));
  keeps(gl::test_repeated_bools_as_bits, "b.i = int(any(lessThan(vec2(b.i, b.f).yx, vec2(1))));");
  hides(hide_odd_widths, "b.i = int(int64_t(b.f) + b.wide);", "b.wide += 3 * int64_t(b.f);");
  removes(gl::negate_by_complements, "OpISub", in_main("uint m = ~0u; b.i -= int(m >> 1);"));
  removes(gl::negate_by_complements, "OpSNegate",
          in_main("int m = b.f > 0 ? 9 : b.list[0]; b.i = -abs(m);"));
  removes(gl::negate_by_complements, "OpSNegate", in_main("int m = 0x7fffffff; b.i = -m;"));
  removes(gl::negate_by_complements, "OpISub", in_main("int m = 0x7ffffffe; b.f = b.i - (m + 1);"));
  keeps(gl::negate_by_complements, "int sum = 0; sum += b.i; if (9 - sum > 3) return;");
  keeps(gl::negate_by_complements, "for (int i = 0; i < 9; ++i) b.list[i] = b.i - i;");
  keeps(gl::negate_by_complements, "int m = 1, n = b.list[0]; b.f = b.i - 7 - (n + m) * -n;");
  hides(hide_magnitudes, "if (abs(b.i) < 0) return;", "if (abs(b.i) < 5) return;");
  hides(hide_magnitudes, "b.i = sign(abs(b.i));", "b.i = max(b.i, abs(b.list[0]));");
  hides(hide_magnitudes, "b.f = uint(abs(b.i));", "b.f = abs(b.i);");
  hides(hide_magnitudes, "if (float(abs(b.i)) < 0) return;", "if (float(abs(b.i)) < b.f) return;");
  removes(gl::disguise_magnitudes, "NoSignedWrap", [] {
    Module module = in_main("b.i = abs(b.i);");
    module.extensions.insert("SPV_KHR_no_integer_wrap_decoration");
    module.for_each_instruction([&](const Instruction& in) {
      if (in.op == spv::OpExtInst) module.decorate(in.result, spv::DecorationNoSignedWrap);
    });
    return module;
  }());
  const std::string sum = "b.i = subgroupAdd(b.i);";
  adds(unmix_cases, "OpSelect ", in_main("switch (b.i) { case 1: break; default: " + sum + "}"));
  adds(unmix_cases, "OpSelect ", in_main("switch (b.i) { case 1: case 2: " + sum + "}"));
  adds(unmix_cases, "OpSelect ", in_main("switch (b.i) { case 1: b.f = 1; case 2: " + sum + "}"));
  keeps(unmix_cases, "switch (b.i) { case 1: " + sum + " case 2: default: b.f = 1; }");
  adds(branch_around_reductions, "OpBranchConditional", in_main("b.i = subgroupMax(b.i);"));
  const std::string sums = "int v = b.i; for (int i = 0; i < 9; ++i) b.i = v = subgroupAdd(v);";
  adds(branch_around_reductions, "OpSelectionMerge[^]*OpLoopMerge", in_main(sums + "b.f = v;"));
  adds(branch_around_reductions, "OpLoopMerge[^]*OpSelectionMerge", in_main(sums));
  keeps(branch_around_reductions, "b.f = subgroupAdd(b.f); b.i = subgroupInclusiveAdd(b.i);");
  keeps(expand_variable_fields, "b.i = bitfieldExtract(b.i, 3, 2);");
  keeps(gl::disguise_buffer_copies, "b.i = b.list[0] + 1;");
  keeps(gl::disguise_array_copies, "mat2 m = mat2(b.f) * 2; m = m * m; b.f = (m * vec2(1)).y;");
  keeps(pick_uniform_blocks_by_variables, "b.i = 1;");
}

TEST(Passes, Elements) {
  adds([](Module& m) { gl::hold_in_plain_types(m, {.doubles = true}); }, "OpTypeArray %double",
       from_glsl("shared dvec3 s; void main() { s = dvec3(b.f); b.f = float(s.z); }"));
  adds(gl::branch_on_double_components, "OpBranchConditional",
       from_glsl("buffer D { dvec2 d; }; void main() { d[b.i] = 1; }"));
  adds(gl::flatten_stored_arrays, "OpTypeArray %int %uint_6",
       in_main("int a[2][3]; a[b.i][0] = 3; b.i = a[1][0];"));
  adds(gl::flatten_stored_arrays, "OpTypeArray %v2float %uint_6",
       from_glsl("struct S { int n; mat2 m[3]; }; void put(out S s) { s.m[1][b.i].x = 1; }"
                 "void main() { S s; put(s); b.f = s.m[1][0].x; }"));
  adds(gl::branch_on_stored_vectors, "OpBranchConditional",
       in_main("vec2 a[2]; a[b.i] = vec2(1); vec2 c[2] = a; b.f = c[1].x;"));
  const std::string search = "{ for (int i = 0; i < b.i; ++i) if (b.f > i) return p; return p; }";
  removes(spirv::merge_returns_of_arrays, "OpReturnValue[^]*OpReturnValue",
          from_glsl("int[2] f(int p[2])" + search + "void main() { b.i = f(int[](1, 2))[0]; }"));
  EXPECT_EQ(matches(from_glsl("int f(int p)" + search + "void main() { b.i = f(1); }"),
                    {{"", spirv::merge_returns_of_arrays}}, "OpReturnValue[^]*OpReturnValue"),
            std::pair(true, true));
  adds(gl::zero_arrays_set_in_loops, "OpConstantNull",
       from_glsl("void f(out mat2 m) { while (b.f < 9) m = mat2(++b.f); if (b.i > 0) m = mat2(1); }"
                 "void main() { mat2 m; f(m); b.f = m[0].x; }"));
  EXPECT_EQ(
      matches(in_main("int a[9]; for (int i = 0; i < 9; ++i) a[i] = i; a[0] = 1; b.i = a[b.i];"),
              {{"", gl::zero_arrays_set_in_loops}}, "OpConstantNull"),
      std::pair(false, false));
  adds(gl::hide_boolean_indices, "NumWorkgroups",
       in_main("int a[2] = {0, 0}, k = int(b.f > 0); a[k & 1] = 1; b.i = a[1];"));
  EXPECT_EQ(matches(in_main("int a[2] = {0, 0}; a[b.i & 1] = 1; b.i = a[1];"),
                    {{"", gl::hide_boolean_indices}}, "NumWorkgroups"),
            std::pair(false, false));
  adds(spirv::copy_long_arrays_in_loops, "OpLoopMerge",
       from_glsl("buffer L { vec4 from[65], to[65]; }; void main() { to = from; }"));
}

TEST(Passes, Memory) {
  using namespace spirv;
  adds([](Module& m) { zero_shared_memory(m, 1); }, "OpControlBarrier",
       from_glsl("shared int s[4] = {}; void main() { b.i = s[1]; }"));
  adds(hide_constant_overruns, "OpVariable .* Private",
       from_assembly("",
                     "%a = OpTypeArray %int %two %pa = OpTypePointer Workgroup %a %s = OpVariable "
                     "%pa Workgroup",
                     "%e = OpAccessChain %ptr %s %two OpStore %e %v"));
  adds(store_whole_matrices, "OpSelect", in_main("mat2 m = mat2(1); m[b.i].x = 2; b.f = m[1].x;"));
  adds(hide_variable_indices, "OpSelect", in_main("b.list[b.i] = 1;"));
  adds(drop_local_layouts, "OpTypeArray[^]*OpTypeArray",
       from_assembly("OpDecorate %a ArrayStride 4",
                     "%a = OpTypeArray %int %two %pa = OpTypePointer Workgroup %a %s = OpVariable "
                     "%pa Workgroup",
                     "%all = OpLoad %a %s"));
  const Change alias = [](Module& m) {
    declare_aliases(m, {{named(m, "b"), Alias::same_descriptor}});
  };
  Module writing = in_main("b.i = 1;");
  adds(alias, "Aliased", writing);
  alias(writing);
  adds(gl::order_aliased_accesses, "OpBranchConditional", writing);
  adds(
      gl::fence_ordered_atomics, "OpMemoryBarrier",
      in_main(
          "atomicAdd(b.i, 1, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);"));
  adds(gl::keep_measured_blocks, "OpAccessChain",
       from_glsl("shared int n; void main() { n = b.list.length(); }"));
  removes(gl::convert_blocks, "OpVariable .* PushConstant",
          from_glsl("layout(push_constant) uniform P { int k; }; void main() { b.i = k; }"));
  removes(transpose_row_major, "OpLoad %_arr",
          from_glsl("layout(row_major) buffer M { mat2 m[2]; };"
                    "void main() { mat2 own[2] = m; b.f = own[b.i][0].x; }"));
}

TEST(Passes, MatricesAreGuardedOnlyInBuffers) {
  if (!detail::compiles_cooperative_matrices())
    GTEST_SKIP() << "needs a glslang with cooperative matrices";
  const auto with = [](const std::string& access) {
    return from_glsl(R"(
      #extension GL_KHR_cooperative_matrix : require
      #pragma use_vulkan_memory_model
      buffer Sized { float rows[4][64]; } sized[2];
      shared float tile[64];
      void main() {
        coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;)" +
                     access + "}");
  };
  adds(detail::guard_matrices, "OpArrayLength[^]*OpBranchConditional[^]*MatrixLoadKHR[^]*OpPhi",
       with("coopMatLoad(m, b.list, b.i, 8, 0);"));
  adds(detail::guard_matrices, "OpBranchConditional[^]*MatrixStoreKHR",
       with("coopMatStore(m, sized[1].rows[b.i], 0, 8, 1);"));
  EXPECT_EQ(matches(with("coopMatLoad(m, tile, b.i, 8, 0);"), {{"", detail::guard_matrices}},
                    "OpBranchConditional"),
            std::pair(false, false));
}

TEST(Passes, TheIdOfAMatrixsComponentIsNoWidth) {
  if (!detail::compiles_cooperative_matrices()) GTEST_SKIP() << "needs cooperative matrices";
  std::string globals;
  for (int id = 8; id < 64; ++id)
    globals += "%c" + std::to_string(id) + " = OpConstant %int " + std::to_string(id) + "\n";
  Module module = from_assembly("", globals + R"(
    %uint = OpTypeInt 32 0 %float = OpTypeFloat 32 %three = OpConstant %int 3
    %uints = OpTypeCooperativeMatrixKHR %uint %three %c8 %c8 %two
    %floats = OpTypeCooperativeMatrixKHR %float %three %c8 %c8 %two %zeros = OpConstantNull %floats)",
                                "%converted = OpConvertFToU %uints %zeros");
  ASSERT_EQ(module.uint_type(), 64);
  const spirv::Words before = module.write();
  spirv::convert_floats_by_words(module);
  EXPECT_EQ(module.write(), before);
}

TEST(Passes, ARemainderOfALateConstantIsNoFold) {
  const Module module = from_glsl("void main() { const int64_t n = b.wide; b.wide = 7l % n; }");
  EXPECT_THAT(spirv::disassemble(module.write(false)), testing::HasSubstr("OpSMod"));
}

TEST(Passes, Resources) {
  using namespace spirv;
  const Module textures = from_glsl(R"(uniform sampler2D list[2];
    float look(sampler2D from) { return texelFetch(from, ivec2(0), 0).x; }
    void main() { b.f = look(list[b.i]); })");
  removes(inline_uncopied_parameters, "OpFunctionCall", textures);
  adds(spell_out_texture_indices, "%list %int_1", textures);
  adds(
      [](Module& m) {
        size_resource_arrays(m, {{named(m, "list"), 7}});
      },
      "OpTypeArray .* %uint_7",
      from_glsl("uniform sampler2D list[]; void main() { b.i = textureSize(list[b.i], 0).x; }"));
  adds(
      [](Module& m) {
        declare_formats(m, {{named(m, "any"), spv::ImageFormatR32f}});
      },
      "R32f", from_glsl("uniform image2D any; void main() { b.f = imageLoad(any, ivec2(0)).x; }"));
  removes(drop_printf, "DebugPrintf", in_main("debugPrintfEXT(\"%d\", b.i);"));
}

TEST(Passes, Subgroups) {
  adds(gl::mask_ballots, "SubgroupLtMask",
       in_main("b.i = int(subgroupBallotBitCount(uvec4(b.i)));"));
  const backend::Traits traits{.info = {.subgroup_size = 32}};
  gl::Emulated done;
  removes([&](Module& m) { gl::emulate_subgroups(m, traits, done); }, "OpGroupNonUniformBroadcast",
          in_main("b.f = subgroupBroadcast(b.f, b.i);"));
}

TEST(Passes, Emulation) {
  const Module narrow = in_main("b.f = float(float16_t(b.f) * 3.0hf) + int8_t(b.i);");
  removes(gl::widen_narrow_types, "OpTypeFloat 16|OpTypeInt 8", narrow);
  gl::Emulated done;
  const std::array slots{backend::Slot{}};
  removes([&](Module& m) { gl::store_as_words(m, {.slots = slots}, done); }, "OpLoad %v3float",
          from_glsl(R"(layout(scalar, push_constant) uniform P { vec3 v[2]; };
                       void main() { b.f = length(v[b.i]); })"));
  EXPECT_THAT(done.features, ElementsAre(Feature::scalar_layout));
}

TEST(Passes, OwnHalves) {
  removes(gl::hide_signs_of_halves, "OpFNegate|OpFSub|FAbs|OpExtInst %half",
          in_main("float16_t h = float16_t(b.f); b.f = abs(-h - sqrt(h)) + float16_t(b.i);"));
  const auto hides = [](const Change& pass, const std::string& code) {
    const Module module = from_glsl("buffer H { f16vec3 h; }; void main() {" + code + "}");
    return matches(module, {{"", pass}}, "OpBitCount").second;
  };
  EXPECT_TRUE(hides(gl::hide_signs_of_halves, "h *= -1.0hf;"));
  EXPECT_FALSE(hides(gl::hide_signs_of_halves, "h = max(h * 0.5hf + h.zxy, h);"));
  EXPECT_TRUE(hides(gl::convert_halves_by_words, "h = f16vec3(vec3(b.f));"));
  EXPECT_TRUE(hides(gl::convert_halves_by_words, "vec3 v = vec3(h); b.i = floatBitsToInt(v.y);"));
  EXPECT_FALSE(hides(gl::convert_halves_by_words, "b.f += vec3(h).y;"));
}

TEST(Passes, ControlFlow) {
  using namespace spirv;
  Module loop = in_main("int s = 0; for (int k = 0; k < b.i; ++k) s += k; b.i = s;");
  adds(optimize, "OpPhi", loop);
  optimize(loop);
  removes(demote_values, "OpPhi", loop);
  removes(sink_pointers_and_images, "OpCopyObject",
          from_assembly("", "", "%copy = OpCopyObject %ptr %p OpStore %copy %v"));
  const auto is_split = [](const std::string& first_case) {
    const Module module = in_main("switch (b.i) { case 1:" + first_case + "case 2: b.f += 2; }");
    return matches(module, plain_control_flow(), "OpSwitch[^]*OpSwitch").second;
  };
  EXPECT_FALSE(is_split("b.f = 1;"));
  EXPECT_TRUE(is_split("if (b.f > 0) b.f = 1;"));
  removes(separate_loop_headers, R"(OpSelectionMerge (%\d+)[^]*\1 = OpLabel\s*OpLoopMerge)",
          from_assembly("", "%bool = OpTypeBool", R"(%c = OpIEqual %bool %v %two
            OpSelectionMerge %head None OpBranchConditional %c %then %head
            %then = OpLabel OpBranch %head
            %head = OpLabel OpLoopMerge %end %next None OpBranch %next
            %next = OpLabel OpBranchConditional %c %head %end %end = OpLabel)"));
  adds(move_vector_increments, "OpSwitch",
       in_main(
           "ivec2 v = ivec2(1); for (; v.x < b.i; v *= 3) { if (b.f > 0) continue; b.i = v.y; }"));
  removes(gl::make_names_unique, "\"row_major\"", in_main("int row_major = b.i; b.i = row_major;"));
}

TEST(Passes, OnlyALoopBetweenConstantsStaysUnrolled) {
  const auto stays = [](const std::string& loop) {
    const Module module = from_glsl(
        "#extension GL_EXT_control_flow_attributes : require\n"
        "void main() { [[unroll]]" +
        loop + "}");
    return matches(module, {{"", spirv::flatten_deep_branches}}, "Unroll").second;
  };
  EXPECT_TRUE(stays("for (int i = 0; i < 99; ++i) if (b.i > i) b.f += 1;"));
  EXPECT_TRUE(stays("for (uint i = 64u; 0u < i; i /= 2u) b.f += 1;"));
  EXPECT_FALSE(stays("for (int i = 0; i < min(b.list.length(), 99); ++i) b.f += 1;"));
  EXPECT_FALSE(stays("for (int i = b.i; i < 99; ++i) b.f += 1;"));
  EXPECT_FALSE(stays("for (int i = 0; i < 99; ++i) if (b.i == i) i = 99;"));
}

TEST(Passes, DeepBranchesLetAStoredShortPassBetweenBlocks) {
  std::string branches;
  for (int i = 0; i < 50; ++i) branches += "if (b.i == 0) return 1;";
  const Shader shader = glsl(R"(
    #extension GL_EXT_shader_16bit_storage : require
    buffer B { int i; uint16_t h[]; } b;
    int deep() {)" + branches +
                             R"(return 0; }
    void main() { b.h[b.i > 0 && deep() > 0 ? 1 : 0] = b.h[2]; b.h[3] = b.h[deep()]; })");
  adds(spirv::flatten_deep_branches, "OpCapability Int16",
       Module::parse(shader.spirv(), "test.comp"));
}

TEST(Passes, ValuesThatCrossASideEffectAreStatements) {
  EXPECT_THAT(gl::find_statements(from_assembly("", "", "OpStore %p %v")), IsEmpty());
  EXPECT_EQ(gl::find_statements(from_assembly("", "", "OpStore %p %two OpStore %p %v")).size(), 1);
}

TEST(Pipeline, NamesThePassThatSpoilsAModule) {
  Module module = in_main("b.i = 1;");
  const Change spoil = [](Module& m) {
    m.edit_each_instruction([&](spirv::Instruction& in) {
      if (in.op == spv::OpStore) in.operands[1] = m.uint_constant(1);
    });
  };
  EXPECT_THAT(error_of([&] {
                spirv::run_passes(module, {{"unwanted", spoil, false},
                                           {"careless", spoil},
                                           {"later", gl::make_names_unique}});
              }),
              refused(Errc::internal, "test.comp:10", "'careless'"));
}

TEST(Pipeline, DumpsWhatEachPassChanged) {
  const TemporaryFolder folder;
  Module module = in_main("b.i %= 3;");
  const ScopedVariable dump("CROSSKERN_DUMP", folder.path);
  spirv::run_passes(module, {{"idle", spirv::fold_asinh}, {"busy", spirv::expand_remainders}});
  std::vector<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder.path))
    names.push_back(file.path().filename());
  EXPECT_THAT(names, ElementsAre(::testing::EndsWith("-test.comp-busy.spvasm")));
}

TEST(Pipeline, ACompilersAssertBecomesAnError) {
  const auto fail = [] { __wrap___assert_fail("a < b", "compiler.cpp", 1, "emit()"); };
  EXPECT_THAT(error_of([&] { support::run_guarded("test.comp", fail); }),
              refused(Errc::internal, "test.comp", "'a < b' does not hold in emit()"));
}

}  // namespace
}  // namespace crosskern::test
