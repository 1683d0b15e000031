#include "operands.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

bool is_block(const Module& module, Id type) {
  return type != 0 && (module.decoration(type, spv::DecorationBlock) ||
                       module.decoration(type, spv::DecorationBufferBlock));
}

}  // namespace

void expand_extended_multiplications(Module& module, bool all) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpUMulExtended && in.op != spv::OpSMulExtended) return false;
    const Instruction& scalar = module.scalar_type(module.type_of(in[0]));
    return all || scalar[0] != 32 || (scalar[1] != 0) != (in.op == spv::OpSMulExtended);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id given = module.type_of(in[0]);
    const std::uint32_t width = module.width(given);
    const Id type = module.integers_like(given, width, false);
    const auto op = [&](spv::Op code, Id l, Id r) { return b.op(code, type, {l, r}); };
    const auto add = [&](Id l, Id r) { return op(spv::OpIAdd, l, r); };
    const auto times = [&](Id l, Id r) { return op(spv::OpIMul, l, r); };
    const auto shifted = [&](Id v, std::uint32_t by) {
      return op(spv::OpShiftRightLogical, v,
                module.splat(module.integers_like(type, 32, false), by));
    };
    const auto high = [&](Id v) { return shifted(v, width / 2); };
    const auto low = [&](Id v) {
      return op(spv::OpBitwiseAnd, v, module.splat(type, (std::int64_t{1} << width / 2) - 1));
    };
    const Id x = b.cast(type, in[0]);
    const Id y = b.cast(type, in[1]);
    const Id first = add(times(high(x), low(y)), high(times(low(x), low(y))));
    const Id second = add(times(low(x), high(y)), low(first));
    Id top = add(add(times(high(x), high(y)), high(first)), high(second));
    if (in.op == spv::OpSMulExtended) {
      top = op(spv::OpISub, top,
               add(times(shifted(x, width - 1), y), times(shifted(y, width - 1), x)));
    }
    b.define(in.result, spv::OpCompositeConstruct, in.type,
             {b.cast(given, times(x, y)), b.cast(given, top)});
  });
}

void expand_atomic_steps(Module& module) {
  module.edit_each_instruction([&](Instruction& in) {
    if (in.op != spv::OpAtomicIIncrement && in.op != spv::OpAtomicIDecrement) return;
    in.operands.push_back(module.splat(in.type, in.op == spv::OpAtomicIIncrement ? 1 : -1));
    in.op = spv::OpAtomicIAdd;
  });
}

void make_gather_offsets_signed(Module& module) {
  module.edit_each_instruction([&](Instruction& in) {
    if (in.op != spv::OpImageGather && in.op != spv::OpImageDrefGather) return;
    for (const std::uint16_t at : in.ids) {
      const Instruction& array = module[module.type_of(in[at])];
      if (array.op != spv::OpTypeArray || is_signed(module, array[0])) continue;
      const Id pair = module.integers_like(array[0], 32, true);
      const Id number = module.scalar_type(pair).result;
      // A null constant has no operands, and stays one.
      const auto remake = [&](Id constant, Id type, const auto& change) {
        Words parts = module[constant].operands;
        std::ranges::transform(parts, parts.begin(), change);
        return module.add(module[constant].op, type, parts);
      };
      const Id type = module.add(spv::OpTypeArray, 0, {pair, array[1]});
      in.operands[at] = remake(in[at], type, [&](Id offset) {
        return remake(offset, pair, [&](Id part) {
          return module.splat(number, module.integer(part).value_or(0));
        });
      });
    }
  });
}

void define_undefined_values(Module& module) {
  const auto has_no_zero = [&](const Instruction& type) {
    return type.op == spv::OpTypeRuntimeArray || !module.is_plain_data(type.result);
  };
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpUndef && !holds(module, in.type, has_no_zero);
  };
  for (const Instruction& global : module.globals()) {
    if (wanted(global)) module.edit(global.result).op = spv::OpConstantNull;
  }
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    b.define(in.result, spv::OpCopyObject, in.type,
             {module.intern(spv::OpConstantNull, in.type, {})});
  });
}

void split_whole_blocks(Module& module) {
  std::map<Id, Id> plain;
  const auto plain_type = [&](Id type) {
    if (!is_block(module, type)) return type;
    if (!plain.contains(type))
      plain[type] = module.add(spv::OpTypeStruct, 0, module[type].operands);
    return plain[type];
  };
  for (const Instruction& global : std::deque(module.globals())) {
    if (global.op != spv::OpUndef && is_block(module, global.type)) {
      const Id type = plain_type(global.type);
      module.edit(global.result).type = type;
    }
  }
  if (!plain.empty()) {
    module.sort_globals();
    module.renew_ids();
  }
  const auto wanted = [&](const Instruction& in) {
    const bool moves = in.op == spv::OpStore || in.op == spv::OpCopyMemory;
    return is_block(module, moves ? module.pointee(in[0]) : in.type);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    if (in.op != spv::OpLoad && in.op != spv::OpStore && in.op != spv::OpCopyMemory) {
      b.define(in.result, in.op, plain_type(in.type), in.operands);
      return;
    }
    const Words types = module[module.pointee(in[0])].operands;
    Words members;
    for (std::uint32_t i = 0; i < types.size(); ++i) {
      const auto member_of = [&](Id block) {
        return b.op(spv::OpAccessChain, module.pointer_type(module.storage(block), types[i]),
                    {block, module.uint_constant(i)});
      };
      if (in.op == spv::OpLoad) {
        members.push_back(b.load(member_of(in[0])));
      } else {
        const Id value = in.op == spv::OpStore ? b.op(spv::OpCompositeExtract, types[i], {in[1], i})
                                               : b.load(member_of(in[1]));
        b.store(member_of(in[0]), value);
      }
    }
    if (in.op == spv::OpLoad)
      b.define(in.result, spv::OpCompositeConstruct, plain_type(in.type), members);
  });
}

void mask_ballots(Module& module) {
  const auto wanted = [](const Instruction& in) {
    return in.op == spv::OpGroupNonUniformBallotBitCount ||
           in.op == spv::OpGroupNonUniformBallotFindLSB ||
           in.op == spv::OpGroupNonUniformBallotFindMSB;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id type = module.type_of(in.operands.back());
    const Id all = b.op(
        spv::OpBitwiseOr, type,
        {b.built_in(spv::BuiltInSubgroupLtMask, 4), b.built_in(spv::BuiltInSubgroupGeMask, 4)});
    Words operands = in.operands;
    operands.back() = b.op(spv::OpBitwiseAnd, type, {operands.back(), all});
    b.define(in.result, in.op, in.type, operands);
  });
}

void keep_measured_blocks(Module& module) {
  std::set<Id> entered;
  module.for_each_instruction([&](const Instruction& in) {
    if (spirv::is_access_chain(in.op)) entered.insert(in[0]);
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpArrayLength && !entered.contains(in[0]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id length = b.op(in.op, in.type, in.operands);
    const Id zero = module.uint_constant(0);
    const Id impossible =
        b.op(spv::OpIEqual, module.bool_type(), {length, module.uint_constant(~0U >> 1U)});
    const Id extra = module.fresh(in.type);
    b.when(
        impossible,
        [&] {
          Words chain{in[0]};
          Id type = module.pointee(in[0]);
          for (; module[type].op != spv::OpTypeInt && module[type].op != spv::OpTypeFloat;
               type = module[type][0])
            chain.push_back(zero);
          const Id first = b.load(
              b.op(spv::OpAccessChain, module.pointer_type(module.storage(in[0]), type), chain));
          const Id is_zero =
              b.op(module[type].op == spv::OpTypeInt ? spv::OpIEqual : spv::OpFOrdEqual,
                   module.bool_type(), {first, module.intern(spv::OpConstantNull, type, {})});
          return b.op(spv::OpSelect, in.type, {is_zero, zero, module.uint_constant(1)});
        },
        extra);
    b.define(in.result, spv::OpIAdd, in.type, {length, extra});
  });
}

void keep_scaled_zeros(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450Ldexp}) && module.width(in.type) == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    spirv::Math m(module, b);
    const Id is_zero = m.test(spv::OpFOrdEqual, in[2], m.real(in.type, 0));
    m.replace(in, m.select(is_zero, in[2], b.op(in.op, in.type, in.operands)));
  });
}

}  // namespace crosskern::gl
