// What a shader declares outside its functions: types, constants, variables and blocks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::generate {
namespace {

/// A variable in a block, with the offset of each of its cells.
struct Stored {
  std::string name;
  const Type* type;
  Variable variable;
  std::vector<Number> numbers;
  std::vector<unsigned> offsets;
};

/// The block as 32-bit words. Its padding is zeros.
std::string words_of(const std::vector<Stored>& members, unsigned size, Machine& machine) {
  std::vector<std::uint32_t> words(round_up(size, 16U) / 4);
  for (const Stored& member : members) {
    for (std::size_t i = 0; i < member.numbers.size(); ++i) {
      const std::uint64_t bits = member.numbers[i].stored(machine[member.variable][i]);
      const unsigned at = member.offsets[i];
      words[at / 4] |= static_cast<std::uint32_t>(bits << (at % 4 * 8));
      if (member.numbers[i].bits == 64) words[at / 4 + 1] = static_cast<std::uint32_t>(bits >> 32U);
    }
  }
  std::vector<std::string> items;
  for (const std::uint32_t word : words) items.push_back(std::to_string(word));
  return "values = " + support::toml::list(items) + "\n";
}

/// The sign of a zero is open, so floats are given as numbers. Words also cover the padding.
std::string expected_of(const std::vector<Stored>& members, unsigned size, bool is_unsized,
                        Machine& machine) {
  const auto is_real = [](Number number) { return number.kind == Number::real; };
  if (std::ranges::none_of(members, [&](const Stored& member) {
        return std::ranges::any_of(member.numbers, is_real);
      }))
    return words_of(members, size, machine);
  std::vector<std::string> entries;
  for (const Stored& member : members) {
    const Type& type = *member.type;
    const std::span cells(machine[member.variable]);
    std::vector<std::string> items;
    for (unsigned i = 0; i < type.count(); ++i)
      items.push_back(toml_literal(*type.parts[i], cells.subspan(type.start_of(i))));
    entries.push_back(member.name + " = " +
                      (items.empty() ? toml_literal(type, cells) : support::toml::list(items)));
  }
  // The padding at the end may have room for more elements of an unsized array.
  const std::string first =
      is_unsized ? fmt::format("first = {}\n", members.back().type->count()) : "";
  return fmt::format("records = [{{ {} }}]\n{}", fmt::join(entries, ", "), first);
}

}  // namespace

Expression Generator::global_id() {
  return {types_.plain(u32), "id", [](Machine& machine) { return Cells{machine.id()}; }};
}

Expression Generator::local_id() {
  return {types_.plain(u32), "gl_LocalInvocationIndex",
          [](Machine& machine) { return Cells{machine.local}; }};
}

void Generator::add_structs() {
  constexpr unsigned most_cells = 18;
  if (features_.matrices) favourites_.push_back(any_matrix_type());
  favourites_.push_back(any_plain_type());
  for (unsigned left = random_.between(1, 3); left != 0; --left) {
    if (random_.percent(45)) {
      const Type* element = any_type();
      const unsigned count = random_.between(2, 4);
      if (element->cells * count <= most_cells) favourites_.push_back(types_.array(element, count));
      continue;
    }
    std::vector<const Type*> members;
    std::string text;
    unsigned cells = 0;
    for (unsigned tries = random_.between(2, 4); tries != 0; --tries) {
      const Type* member = any_type();
      if (random_.percent(15) && member->cells <= 3)
        member = types_.array(member, random_.between(1, 3));
      if (cells + member->cells > most_cells) continue;
      cells += member->cells;
      text += fmt::format("{} m{}; ", member->name, members.size());
      members.push_back(member);
    }
    favourites_.push_back(types_.structure(fresh_name("S"), members));
    declarations_ += fmt::format("struct {} {{ {}}};\n", favourites_.back()->name, text);
  }
}

void Generator::add_constants() {
  const auto add = [&](const std::string& qualifier, const Type* type, Expression value,
                       Place::Kind kind) {
    initializers_.push_back(declare(type, std::move(value), kind));
    declarations_ += qualifier + "const " + initializers_.back().text;
  };
  const Restore readable(readable_, Place::constant);
  const Restore folding(must_fold_, true);
  for (unsigned left = random_.between(0, 2); left != 0; --left) {
    const Type* type = any_type();
    add("", type, storable(type, 3), Place::constant);
  }
  if (!features_.specialization) return;
  for (unsigned id = 1, count = random_.between(2, 3); id <= count; ++id) {
    const Type* type = types_.plain(random_.percent(20) ? boolean : any_number());
    Expression value = literal(type);
    const Cells given = random_cells(*type);
    const bool is_set = random_.percent(75);
    if (is_set) value.evaluate = [cells = given](Machine&) { return cells; };
    add(fmt::format("layout(constant_id = {}) ", id), type, std::move(value),
        Place::specialization);
    if (is_set) constants_.push_back(scope_.back().text + " = " + toml_literal(*type, given));
  }
  readable_ = Place::specialization;
  for (unsigned left = random_.between(1, 2); left != 0; --left) {
    const Type* type =
        types_.plain(random_.percent(20) ? boolean : any_number(Number::sint | Number::uint));
    add("", type, expression(type, 2), Place::specialization);
  }
}

void Generator::add_globals() {
  for (unsigned left = random_.between(2, 4); left != 0; --left) {
    const Type* type = left == 1 ? types_.plain(u32) : any_type();
    const Restore readable(readable_, Place::constant);
    initializers_.push_back(declare(type, storable(type, 1)));
    declarations_ += initializers_.back().text;
  }
  if (features_.specialization && random_.percent(60)) {
    // Its length is a constant too. That makes it a type of its own, which no other value has.
    const unsigned length = random_.between(2, 4);
    const std::string size = fresh_name("N");
    const Type* element = any_plain_type();
    const Place array =
        new_variable(types_.array(element, length), fresh_name("a"), Place::writable);
    declarations_ += fmt::format("layout(constant_id = 9) const int {0} = {1};\n{2} {3}[{0}];\n",
                                 size, random_.between(1, 5), element->name, array.text);
    constants_.push_back(fmt::format("{} = {}", size, length));
    const Expression value = literal(element);
    prologue_.push_back({fmt::format("for (int i = 0; i < {0}.length(); ++i) {0}[i] = {1};\n",
                                     array.text, value.text),
                         [=](Machine& machine) {
                           const Cells cells = value.evaluate(machine);
                           Cells& all = machine[array.variable];
                           for (std::size_t i = 0; i < all.size(); ++i)
                             all[i] = cells[i % cells.size()];
                           return Flow::next;
                         }});
    scope_.push_back(element_of(
        array, {types_.plain(i32), size + " - 1", [=](Machine&) { return Cells{length - 1}; }}));
    scope_.push_back(
        element_of(array, {types_.plain(u32), fmt::format("id % uint({}.length())", array.text),
                           [=](Machine& machine) { return Cells{machine.id() % length}; }}));
  }
  if (features_.barriers && random_.percent(50)) {
    const Type* type = any_type();
    const Place all =
        new_variable(types_.array(type, group_size_), fresh_name("s"), Place::memory, false);
    declarations_ += fmt::format("shared {} {};\n", all.type->name, all.text);
    const Place own = element_of(all, local_id());
    prologue_.push_back(assign(own, literal(type)));
    scope_.push_back(own);
  }
}

/// Puts the buffer's address into a block of its own, and returns a reference that is made of it.
std::string Generator::add_address(const std::string& block, const std::string& buffer) {
  const bool is_number = addressing_.percent(40);
  extensions_.insert(is_number ? "GL_EXT_buffer_reference_uvec2" : "GL_EXT_buffer_reference");
  declarations_ += fmt::format("layout(binding = {0}) {1} A{2} {{ {3} a{4}; }};\n", bindings_++,
                               addressing_.pick({"uniform", "readonly buffer"}), block,
                               is_number ? "uvec2" : "R" + block, buffer);
  resources_.push_back(
      {"A" + block, "a" + buffer,
       fmt::format("[buffers.a{0}]\ntype = \"u64\"\nvalues = [{{ address_of = \"{0}\" }}]\n",
                   buffer)});
  return is_number ? fmt::format("R{}(a{})", block, buffer) : "a" + buffer;
}

/// Declares a block in a random layout, and gives it a buffer of random numbers.
std::vector<Place> Generator::add_block(std::string_view storage,
                                        const std::vector<const Type*>& members, bool is_written) {
  const bool is_uniform = storage == "uniform";
  Layout layout{random_.percent(is_uniform ? 75 : 25) ? Layout::std140 : Layout::std430,
                random_.percent(35)};
  if (features_.scalar_layout && random_.percent(70)) layout.rules = Layout::scalar;
  const std::string block = fresh_name("B");
  const std::string buffer = "b" + block.substr(1);
  const bool has_instance = random_.percent(40);
  const bool has_offsets = random_.percent(20);
  const bool is_unsized = is_written && !has_offsets && random_.percent(50);

  const bool is_addressed = has_addresses_ && !is_uniform && addressing_.percent(70);
  const std::size_t start = declarations_.size();
  const std::string reference = is_addressed ? add_address(block, buffer) : "";

  std::vector<Place> places;
  std::vector<Stored> stored;
  std::vector<std::string> lines;
  unsigned end = 0;
  for (const Type* type : members) {
    const std::string name = fresh_name("d");
    // Some members are reached through the binding all the same, which shares their memory.
    const std::string owner = !reference.empty() && addressing_.percent(80) ? reference + "."
                              : has_instance                                ? buffer + "."
                                                                            : "";
    places.push_back(
        new_variable(type, owner + name, is_written ? Place::memory : Place::read_only, false));
    machine_[places.back().variable] = random_cells(*type);
    Layout own = layout;
    std::string qualifiers;
    if (features_.matrices && !type->is_plain() && random_.percent(30)) {
      own.row_major = !own.row_major;
      qualifiers = own.row_major ? "layout(row_major) " : "layout(column_major) ";
    }
    const unsigned alignment = own.alignment(*type);
    const unsigned offset =
        round_up(end, alignment) + (has_offsets ? random_.below(3) * alignment : 0);
    if (has_offsets) qualifiers += fmt::format("layout(offset = {}) ", offset);
    stored.push_back({name, type, places.back().variable, type->numbers()});
    end = own.place(*type, offset, stored.back().offsets);
    std::string spelt = type->name;
    const bool is_last = places.size() == members.size();
    if (is_last && is_unsized)
      spelt.erase(spelt.find('[') + 1, spelt.find(']') - spelt.find('[') - 1);
    lines.push_back(fmt::format("{}{} {};\n", qualifiers, spelt, name));
  }
  if (has_offsets && features_.scalar_layout) random_.shuffle(lines);
  if (is_addressed) {
    if (storage.starts_with("restrict")) storage = "buffer";
    declarations_.insert(start, fmt::format("layout({}{}, buffer_reference) {} R{} {{\n{}}};\n",
                                            layout.name(), layout.row_major ? ", row_major" : "",
                                            storage, block, fmt::join(lines, "")));
  }
  declarations_ += fmt::format("layout({}{}, binding = {}) {} {} {{\n{}}}{};\n", layout.name(),
                               layout.row_major ? ", row_major" : "", bindings_++, storage, block,
                               fmt::join(lines, ""), has_instance ? " " + buffer : "");
  Resource resource{
      block, buffer,
      fmt::format("[buffers.{}]\ntype = \"u32\"\n{}", buffer, words_of(stored, end, machine_))};
  if (is_written)
    resource.expectation = [=](Machine& machine) {
      return expected_of(stored, end, is_unsized, machine);
    };
  resources_.push_back(std::move(resource));
  return places;
}

void Generator::add_blocks() {
  const auto some_types = [&](unsigned count) {
    std::vector<const Type*> types;
    while (types.size() < count) types.push_back(any_type());
    return types;
  };
  const char* storage = random_.pick({"uniform", "readonly buffer"});
  std::vector<const Type*> inputs = some_types(random_.between(1, 2));
  inputs.insert(inputs.end(), favourites_.begin(), favourites_.end());
  random_.shuffle(inputs);
  for (const Place& place : add_block(storage, inputs, false)) scope_.push_back(place);

  // Each invocation has an element of each array, so narrow neighbours share a word.
  std::vector<const Type*> arrays = some_types(random_.between(1, 3));
  for (const Number number : features_.numbers) {
    if (number.bits < 32 && arrays.size() < 4 && random_.percent(30))
      arrays.push_back(types_.plain(number, random_.pick({1U, 1U, 3U})));
  }
  for (const Type*& type : arrays) type = types_.array(type, invocations());
  storage = random_.pick({"buffer", "buffer", "restrict buffer", "coherent buffer"});
  for (const Place& place : add_block(storage, arrays, true))
    scope_.push_back(element_of(place, global_id()));

  std::vector<const Type*> results;
  for (unsigned left = features_.atomics ? random_.between(1, 3) : 0; left != 0; --left) {
    Number number = random_.pick({i32, u32});
    if (const Number other = any_number();
        features_.wide_atomics && (other == f32 || (other.is_integer() && other.bits == 64))) {
      number = other;
      extensions_.insert(other == f32 ? "GL_EXT_shader_atomic_float"
                                      : "GL_EXT_shader_atomic_int64");
    }
    results.push_back(types_.plain(number));
  }
  results.push_back(types_.array(types_.plain(u32), invocations()));
  const std::vector<Place> places = add_block("buffer", results, true);
  for (std::size_t i = 0; i + 1 < places.size(); ++i) tallies_.push_back(new_tally(places[i]));
  result_ = element_of(places.back(), global_id());
}

void Generator::add_push_constants() {
  constexpr unsigned most_bytes = 128;
  const Layout layout{features_.scalar_layout ? Layout::scalar : Layout::std430,
                      random_.percent(35)};
  std::string members;
  unsigned end = 0;
  for (unsigned left = random_.between(1, 3); left != 0; --left) {
    const Type* type = any_type();
    std::vector<unsigned> offsets;
    end = layout.place(*type, round_up(end, layout.alignment(*type)), offsets);
    if (end > most_bytes) break;
    scope_.push_back(new_variable(type, fresh_name("d"), Place::read_only, false));
    const Cells& cells = machine_[scope_.back().variable] = random_cells(*type);
    members += fmt::format("{} {};\n", type->name, scope_.back().text);
    params_.push_back(scope_.back().text + " = " + toml_literal(*type, cells));
  }
  if (members.empty()) return;
  declarations_ += fmt::format("layout(push_constant, {}{}) uniform Pushed {{\n{}}};\n",
                               layout.name(), layout.row_major ? ", row_major" : "", members);
}

}  // namespace crosskern::conformance::generate
