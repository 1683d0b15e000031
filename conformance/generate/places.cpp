// Types, variables, and paths into variables.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"

namespace crosskern::conformance::generate {
namespace {

bool holds(const Type& type, const std::function<bool(const Type&)>& wanted) {
  if (wanted(type)) return true;
  if (type.shape != Type::structure) return !type.parts.empty() && holds(*type.parts[0], wanted);
  return std::ranges::any_of(type.parts, [&](const Type* part) { return holds(*part, wanted); });
}

Addresses slice(const Addresses& all, unsigned start, unsigned count) {
  return {all.begin() + start, all.begin() + start + count};
}

}  // namespace

Number Generator::any_number(unsigned kinds) {
  std::vector<Number> fitting;
  for (const Number number : features_.numbers) {
    if ((number.kind & kinds) != 0) fitting.push_back(number);
  }
  return fitting.empty() ? u32 : random_.pick(fitting);
}

const Type* Generator::any_plain_type() {
  const Number number = random_.percent(8) ? boolean : any_number();
  return types_.plain(number, random_.percent(60) ? 1 : random_.between(2, 4));
}

const Type* Generator::any_matrix_type() {
  const Number number = random_.percent(70) ? f32 : any_number(Number::real);
  const unsigned columns = random_.pick({2U, 2U, 3U, 3U, 4U});
  return types_.matrix(number, columns, random_.pick({2U, 2U, 3U, 3U, 4U}));
}

const Type* Generator::any_type() {
  return !favourites_.empty() && random_.percent(50) ? random_.pick(favourites_) : any_plain_type();
}

Cells Generator::random_cells(const Type& type) {
  Cells cells;
  for (const Number number : type.numbers()) {
    const std::uint64_t top = std::uint64_t{1} << (number.bits - 1);
    std::uint64_t bits = random_.bits();
    if (number.kind == Number::real) {
      bits = bits % (2 * stored_bound + 1) - stored_bound;
    } else if (number.kind == Number::boolean) {
      bits %= 2;
    } else if (random_.percent(35)) {
      bits %= 10;
    } else if (random_.percent(35)) {  // Near a point at which numbers wrap.
      bits = random_.pick({std::uint64_t{0}, top, top >> (number.bits / 2 - 1)}) + bits % 3 - 2;
    }
    cells.push_back(number.wrap(bits));
  }
  return cells;
}

Place Generator::new_variable(const Type* type, std::string name, Place::Kind kind,
                              bool is_private) {
  const Variable variable{static_cast<unsigned>(first_privates_.size()), is_private};
  first_privates_.emplace_back(is_private ? type->cells : 0);
  machine_.common.emplace_back(is_private ? 0 : type->cells);
  return {type, std::move(name), kind, variable, [variable](Machine& machine) {
            Cells& cells = machine[variable];
            Addresses addresses(cells.size());
            for (std::size_t i = 0; i < cells.size(); ++i) addresses[i] = &cells[i];
            return addresses;
          }};
}

Place Generator::part_of(Place whole, unsigned part) {
  const Type& type = *whole.type;
  if (type.shape == Type::structure) {
    whole.text += fmt::format(".m{}", part);
  } else if (type.shape == Type::vector && random_.percent(80)) {
    whole.text += fmt::format(".{}", "xyzw"[part]);
  } else {
    whole.text += fmt::format("[{}]", part);
  }
  whole.type = type.parts[part];
  whole.locate = [locate = std::move(whole.locate), start = type.start_of(part),
                  count = whole.type->cells](Machine& machine) {
    return slice(locate(machine), start, count);
  };
  return whole;
}

Place Generator::element_of(Place array, Expression index) {
  array.type = array.type->parts[0];
  array.text += "[" + index.text + "]";
  array.locate = [locate = std::move(array.locate), index = std::move(index.evaluate),
                  count = array.type->cells](Machine& machine) {
    const Addresses all = locate(machine);
    return slice(all, static_cast<unsigned>(index(machine)[0]) * count, count);
  };
  return array;
}

Expression Generator::index_below(unsigned limit, unsigned depth) {
  const Cell n = limit;
  if (random_.percent(25)) {
    const Type* type = types_.plain(i32);
    if ((limit & (limit - 1)) == 0) {
      return componentwise(type, fmt::format("($0 & {})", n - 1), {expression(type, depth)},
                           [n](Cell a, Cell, Cell) { return a & (n - 1); });
    }
    return componentwise(type, fmt::format("clamp($0, 0, {})", n - 1), {expression(type, depth)},
                         [n](Cell a, Cell, Cell) { return std::clamp<Cell>(a, 0, n - 1); });
  }
  const Type* type = types_.plain(u32);
  return componentwise(type, fmt::format("($0 % {}u)", n), {expression(type, depth)},
                       [n](Cell a, Cell, Cell) { return a % n; });
}

Place Generator::swizzled(Place vector, unsigned count, Access access) {
  std::vector<unsigned> order;
  for (unsigned i = 0; i < vector.type->count(); ++i) order.push_back(i);
  random_.shuffle(order);
  order.resize(count);
  if (access == Access::read) order.back() = random_.below(vector.type->count());
  vector.text += '.';
  for (const unsigned i : order) vector.text += "xyzw"[i];
  vector.type = types_.plain(vector.type->number, count);
  vector.locate = [locate = std::move(vector.locate), order](Machine& machine) {
    const Addresses all = locate(machine);
    Addresses picked;
    for (const unsigned i : order) picked.push_back(all[i]);
    return picked;
  };
  return vector;
}

std::optional<Place> Generator::find_place(const Wanted& wanted, Access access, unsigned depth) {
  const auto swizzle_size = [&](const Type& type) -> unsigned {
    if (type.shape != Type::vector || access == Access::atomic) return 0;
    for (unsigned count = 2; count <= (access == Access::read ? 4 : type.count()); ++count) {
      if (wanted(*types_.plain(type.number, count))) return count;
    }
    return 0;
  };
  const Wanted gives = [&](const Type& type) { return wanted(type) || swizzle_size(type) != 0; };
  const Place::Kind least = access == Access::read    ? Place::constant
                            : access == Access::write ? Place::writable
                                                      : Place::memory;
  std::vector<const Place*> roots;
  for (const Place& root : scope_) {
    const unsigned id = root.variable.id;
    if (root.kind < least || root.kind > readable_ || barred_.writes[id]) continue;
    if ((access != Access::read && barred_.reads[id]) || !holds(*root.type, gives)) continue;
    roots.insert(roots.end(), root.kind > Place::specialization ? 2 : 1, &root);
  }
  if (roots.empty()) return std::nullopt;
  // The later of two draws, since parameters and local variables come last.
  const unsigned first = random_.below(roots.size());
  Place place = *roots[random_.percent(40) ? std::max(first, random_.below(roots.size())) : first];
  seen_.reads.set(place.variable.id);
  if (access != Access::read) seen_.writes.set(place.variable.id);

  const Restore barred(barred_);
  barred_.reads.set(place.variable.id);
  for (;;) {
    const Type& type = *place.type;
    std::vector<unsigned> parts;
    for (unsigned i = 0; i < type.count(); ++i) {
      if (holds(*type.parts[i], gives)) parts.push_back(i);
    }
    if (wanted(type) && (parts.empty() || random_.percent(45))) {
      spend(type.cells / (place.kind == Place::memory ? 1 : 4));
      if (swizzle_size(type) == 0 || !random_.percent(20)) return place;
      return swizzled(std::move(place), type.count(), access);
    }
    if (const unsigned count = swizzle_size(type);
        count != 0 && (parts.empty() || random_.percent(30)))
      return swizzled(std::move(place), count, access);
    const unsigned chance = type.shape == Type::vector ? 15 : 50;
    if (type.shape != Type::structure && depth != 0 && random_.percent(chance)) {
      spend(2 + type.parts[0]->cells);
      Expression index = unordered([&] { return index_below(type.count(), depth - 1); });
      place = element_of(std::move(place), std::move(index));
    } else {
      place = part_of(std::move(place), random_.pick(parts));
    }
  }
}

}  // namespace crosskern::conformance::generate
