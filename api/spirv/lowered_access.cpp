#include "spirv/lowered_access.hpp"

#include "spirv/origins.hpp"

namespace crosskern::spirv {

bool lower_access(Math& m, const Instruction& in, const LoweredAccess& access) {
  const auto& is_lowered = access.is_lowered;
  if (in.op == spv::OpLoad && is_lowered(in[0])) {
    m.replace(in, access.load(in[0]));
  } else if (in.op == spv::OpStore && is_lowered(in[0])) {
    access.store(in[0], in[1]);
  } else if (in.op == spv::OpCopyMemory && (is_lowered(in[0]) || is_lowered(in[1]))) {
    const Id value = is_lowered(in[1]) ? access.load(in[1]) : m.b.load(in[1]);
    is_lowered(in[0]) ? access.store(in[0], value) : m.b.store(in[0], value);
  } else if (stores_second_result(m.module, in) && is_lowered(in[3])) {
    const Id second = m.module.add_variable(m.module.pointee(in[3]), spv::StorageClassPrivate);
    m.b.define(in.result, in.op, in.type, {in[0], in[1], in[2], second});
    access.store(in[3], m.b.load(second));
  } else if (in.op == spv::OpSelect && is_lowered(in[1])) {
    m.b.define(in.result, in.op, in.type, {m.compose({in[0], in[0]}), in[1], in[2]});
  } else {
    return false;
  }
  return true;
}

}  // namespace crosskern::spirv
