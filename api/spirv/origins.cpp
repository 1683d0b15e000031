#include "spirv/origins.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/newer.hpp"

namespace crosskern::spirv {

bool has_instruction(const Module& module, const Test& wanted) {
  bool found = false;
  module.for_each_instruction([&](const Instruction& in) { found = found || wanted(in); });
  return found;
}

bool is_copy(const Instruction& in) {
  return (in.op >= spv::OpVectorExtractDynamic && in.op <= spv::OpTranspose) ||
         in.op == spv::OpCopyLogical || in.op == spv::OpBitcast || in.op == spv::OpSelect ||
         in.op == spv::OpPhi;
}

// The instructions from conversions to bit counts are all the arithmetic that SPIR-V has itself.
bool is_arithmetic(const Instruction& in) {
  return in.op == spv::OpExtInst ||
         (in.op >= spv::OpConvertFToU && in.op <= spv::OpBitCount && !is_copy(in));
}

bool is_glsl(const Module& module, const Instruction& in,
             std::initializer_list<std::uint32_t> functions) {
  return in.op == spv::OpExtInst && in[0] == module.import_of("GLSL.std.450") &&
         std::ranges::count(functions, in[1]) > 0;
}

bool stores_second_result(const Module& module, const Instruction& in) {
  return is_glsl(module, in, {GLSLstd450Modf, GLSLstd450Frexp});
}

bool only_reads(const Module& module, const Instruction& in) {
  return in.op == spv::OpLoad || is_access_chain(in.op) || is_copy(in) ||
         (is_arithmetic(in) && !stores_second_result(module, in));
}

std::multimap<Id, Id> find_takers(const Module& module, const Test& pass_on) {
  std::multimap<Id, Id> takers;
  const auto link = [&](Id from, Id to) {
    takers.emplace(from, to);
    const Instruction* type = module.find(module.type_of(to));
    if (type != nullptr && type->op == spv::OpTypePointer) takers.emplace(to, from);
  };
  std::map<Id, const Function*> functions;
  for (const Function& function : module.functions) functions[function.head.result] = &function;
  for (const Function& function : module.functions) {
    for (const Block& block : function.blocks) {
      for (const Instruction& in : block.code) {
        if (in.op == spv::OpStore || in.op == spv::OpCopyMemory) {
          takers.emplace(in[1], in[0]);
        } else if (in.op == spv::OpReturnValue) {
          takers.emplace(in[0], function.head.result);
        } else if (in.op == spv::OpFunctionCall) {
          takers.emplace(in[0], in.result);
          for (std::size_t i = 1; i < in.operands.size(); ++i)
            link(in[i], functions.at(in[0])->parameters[i - 1].result);
        } else if (is_access_chain(in.op) || in.op == spv::OpLoad) {
          link(in[0], in.result);
        } else if (in.result != 0 && pass_on(in)) {
          for (const std::uint16_t at : in.ids) {
            if (module.find(in[at]) == nullptr) link(in[at], in.result);
          }
        }
      }
    }
  }
  return takers;
}

std::set<Id> follow_takers(const std::multimap<Id, Id>& takers, Words due) {
  std::set<Id> found(due.begin(), due.end());
  while (!due.empty()) {
    const auto [first, last] = takers.equal_range(due.back());
    due.pop_back();
    for (auto each = first; each != last; ++each) {
      if (found.insert(each->second).second) due.push_back(each->second);
    }
  }
  return found;
}

std::set<Id> follow_values(const Module& module, const Test& start, const Test& pass_on) {
  Words due;
  module.for_each_instruction([&](const Instruction& in) {
    if (start(in)) due.push_back(in.result);
  });
  if (due.empty()) return {};
  return follow_takers(find_takers(module, pass_on), std::move(due));
}

Id number_in(const Module& module, Id type) {
  return module[type].op == newer::op_type_matrix ? module[type][0]
                                                  : module.scalar_type(type).result;
}

namespace {

Id hidden_zeros(Math& m, Id type) {
  const Id zero =
      m.resize(number_in(m.module, type), m.with(spv::OpISub, m.b.opaque_one(), 1), true);
  return m.compose(Words(m.module[type].op == spv::OpTypeVector ? m.module[type][1] : 1, zero));
}

}  // namespace

Id conceal(Math& m, Id value) {
  const Id type = m.type(value);
  if (m.module[type].op == newer::op_type_matrix || is_real(m.module, type))
    return conceal_bits(m, value);
  return m.op(spv::OpBitwiseXor, value, hidden_zeros(m, type));
}

Id conceal_bits(Math& m, Id value) {
  const Id type = m.type(value);
  if (m.module[type].op == newer::op_type_matrix) {
    const Id one = m.b.op(spv::OpConvertUToF, number_in(m.module, type),
                          {conceal(m, m.module.uint_constant(1))});
    return m.op(spv::OpMatrixTimesScalar, value, one);
  }
  if (!is_real(m.module, type)) return m.op(spv::OpIAdd, value, hidden_zeros(m, type));
  if (m.width(value) == 32) return m.b.cast(type, conceal_bits(m, m.bits(value)));
  if (m.width(value) == 64) return m.b.opaque(value);
  return m.map_words(value, [&](Id word) { return conceal_bits(m, word); });
}

Id as_field(Math& m, Id value) {
  if (m.width(value) == 16) return m.map_words(value, [&](Id word) { return as_field(m, word); });
  if (m.width(value) == 64) {
    const Id pair = m.module.intern(spv::OpTypeVector, 0, {m.module.uint_type(), 2});
    return m.map(value, [&](Id each) {
      if (!is_real(m.module, m.type(each)))
        return m.b.convert(m.type(each), as_field(m, m.b.convert(pair, each)));
      const Id words = as_field(m, m.b.glsl(GLSLstd450UnpackDouble2x32, pair, {each}));
      return m.b.glsl(GLSLstd450PackDouble2x32, m.type(each), {words});
    });
  }
  const Id bits = m.bits(value);
  const Id field = m.b.op(spv::OpBitFieldUExtract, m.type(bits),
                          {bits, m.module.uint_constant(0), m.module.uint_constant(32)});
  return m.b.cast(m.type(value), field);
}

// Without arithmetic on halves, a module may not take their bits either.
bool is_hidable_float(const Module& module, Id type) {
  return is_real(module, type) && !is_bfloat16(module.scalar_type(type)) &&
         (module.width(type) >= 32 ||
          (module.width(type) == 16 && module.capabilities.contains(spv::CapabilityFloat16)));
}

void conceal_operands(Module& module, const Test& wanted, const std::set<Id>& values,
                      Id (*hide)(Math&, Id)) {
  const auto has_one = [&](const Instruction& in) {
    return wanted(in) &&
           std::ranges::any_of(in.ids, [&](std::uint16_t at) { return values.contains(in[at]); });
  };
  Builder::replace_each(module, has_one, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    Words operands = in.operands;
    for (const std::uint16_t at : in.ids) {
      if (values.contains(in[at])) operands[at] = hide(m, in[at]);
    }
    b.define(in.result, in.op, in.type, operands);
  });
}

}  // namespace crosskern::spirv
