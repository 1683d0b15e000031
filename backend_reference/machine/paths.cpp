#include "backend_reference/machine/paths.hpp"

#include "backend_reference/machine/machine.hpp"

namespace crosskern::reference {

Paths::Paths(Machine& machine) : m_(machine), lanes_(machine.program.lanes()) {}

void Paths::begin_group() {
  if (std::exchange(open_, 0) != 0) std::ranges::fill(lanes_, Fork{});
}

const Region& Paths::region(std::uint32_t block) {
  if (!regions_.contains(block)) regions_.emplace(block, region_after(m_.program, block));
  return regions_.at(block);
}

void Paths::fork(std::uint32_t block, Lane lane, Doubt doubt) {
  Fork& fork = lanes_[lane];
  fork.doubt |= as_undecided(doubt);
  if (fork.region != nullptr) return;  // This branch's region lies inside that one.
  ++open_;
  fork.region = &region(block);
  const Effects& effects = fork.region->effects;
  const Function& function = m_.program.functions[m_.program.blocks[block].function];
  for (const Target& target : effects.targets) {
    const double strays = effects.repeats ? std::numeric_limits<double>::infinity()
                                          : static_cast<double>(target.numbers);
    const auto reach = [&](const Object& object) {
      if (object.kind == Variable::Kind::local) {
        fork.variables.push_back(object.variable->cells);
      } else {
        m_.open(object, target.root, lane, doubt, strays);
      }
    };
    if (target.root.parameter) {
      const Cell& pointer = m_.rows(function.parameters[*target.root.parameter])(0, lane);
      reach(m_.object(pointer));
    } else if (target.root.variable != 0) {
      reach(m_.objects[target.root.variable]);
    } else {
      for (const Object& object : m_.objects) {
        if (object.kind != Variable::Kind::local) reach(object);
      }
    }
  }
}

void Paths::arrive(Lane lane, std::uint32_t block) {
  Fork& fork = lanes_[lane];
  if (fork.region == nullptr || fork.region->join != block) return;
  for (const Value& value : fork.region->effects.values) m_.add_doubt(value, lane, fork.doubt);
  for (const Value& value : fork.variables) m_.add_doubt(value, lane, fork.doubt);
  fork = {};
  --open_;
}

}  // namespace crosskern::reference
