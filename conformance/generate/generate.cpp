// Chooses what a seed uses, runs its tree, and writes the case.
#include "conformance/generate/generate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace generate {
namespace {

std::string indented(std::string_view code) {
  std::string text;
  std::size_t depth = 0;
  for (const std::string_view line : support::split(code, '\n')) {
    if (line.starts_with('}')) --depth;
    text.append(2 * depth, ' ').append(line) += '\n';
    if (line.ends_with('{')) ++depth;
  }
  return text;
}

std::string inline_table(const char* key, const std::vector<std::string>& entries) {
  return entries.empty() ? "" : fmt::format("{} = {{ {} }}\n", key, fmt::join(entries, ", "));
}

}  // namespace

Generator::Generator(std::uint64_t seed) : seed_(seed), random_(seed) { choose_features(); }

void Generator::choose_features() {
  Features& f = features_;
  f.numbers = {u32, u32, i32, i32};
  const auto add = [&](Number::Kind kind, unsigned bits, std::size_t weight) {
    f.numbers.insert(f.numbers.end(), weight, {kind, bits});
    if (bits == 32) return;
    extensions_.insert(fmt::format("GL_EXT_shader_explicit_arithmetic_types_{}{}",
                                   kind == Number::real ? "float" : "int", bits));
  };
  for (const unsigned bits : {8U, 16U, 64U}) {
    if (!random_.percent(14)) continue;
    add(Number::sint, bits, 2);
    add(Number::uint, bits, 2);
  }
  if (random_.percent(55)) {
    add(Number::real, 32, 2);
    if (random_.percent(22)) add(Number::real, 16, 4);
    if (random_.percent(12)) add(Number::real, 64, 2);
    f.matrices = random_.percent(55);
    f.inexact = random_.percent(35);
  }
  f.specialization = random_.percent(30);
  f.barriers = random_.percent(25);
  f.atomics = random_.percent(30);
  f.wide_atomics = random_.percent(25);
  f.images = random_.percent(18);
  f.pictures = random_.percent(22) && has(f32);
  f.subgroups = random_.percent(16);
  f.clusters = random_.percent(30);
  f.scalar_layout = random_.percent(15);
  f.dot_products = random_.percent(8);
  f.optimize = random_.percent(35);
  if (f.scalar_layout) extensions_.insert("GL_EXT_scalar_block_layout");
  if (f.subgroups) {
    for (const char* family : {"ballot", "arithmetic"})
      enable_subgroups(family, *types_.plain(u32));
    for (const Number number : f.numbers) enable_subgroups("basic", *types_.plain(number));
  }

  // Subgroups are full only if a row of the group is a multiple of their size.
  const unsigned width =
      f.subgroups ? random_.pick({32U, 32U, 64U}) : random_.pick({1U, 3U, 4U, 5U, 8U, 12U, 33U});
  const unsigned height = width <= 5 && random_.percent(40) ? 2 : 1;
  group_size_ = width * height;
  groups_ = random_.between(1, group_size_ > 12 ? 2 : 3);
  group_layout_ = fmt::format("local_size_x = {}", width);
  if (f.specialization && random_.percent(40)) {
    group_layout_ = "local_size_x_id = 0";
    constants_.push_back(fmt::format("0 = {}", width));
  }
  if (height != 1) group_layout_ += fmt::format(", local_size_y = {}", height);
}

void Generator::spend(unsigned nodes) {
  if (readable_ <= Place::specialization) return;  // No driver sees them.
  size_ += nodes;
  work_ += nodes * context_.repeats;
}

std::string Generator::fresh_name(std::string_view stem) {
  return fmt::format("{}{}", stem, names_++);
}

bool Generator::has(Number number) const {
  return std::ranges::count(features_.numbers, number) != 0;
}

std::string Generator::write_case() {
  size_limit_ = 100;
  hash_ = new_variable(types_.plain(u32), "hash", Place::writable);
  add_structs();
  add_constants();
  add_globals();
  add_blocks();
  if (random_.percent(35)) add_push_constants();
  if (features_.images) add_images();
  for (unsigned left = features_.pictures ? random_.between(1, 2) : 0; left != 0; --left)
    add_picture();
  for (unsigned left = random_.between(1, 3); left != 0; --left) add_function();
  const GroupStatement main = main_function();

  const auto leave = [&](const char* type, const char* name, const char* stored, unsigned count) {
    if (count == 0) return;
    const std::string block = fresh_name("B");
    declarations_ += fmt::format("layout(binding = {}) buffer {} {{ {} {}[]; }};\n", bindings_++,
                                 block, type, name);
    resources_.push_back({block, name,
                          fmt::format("[buffers.{}]\ntype = \"{}\"\ncount = {}\n", name, stored,
                                      count * invocations())});
  };
  leave("float", "floats", "f32", inexact_results_);
  leave("uint", "lanes", "u32", subgroup_results_);

  for (machine_.group = 0; machine_.group < groups_; ++machine_.group) {
    machine_.privates.assign(group_size_, first_privates_);
    for (machine_.local = 0; machine_.local < group_size_; ++machine_.local) {
      for (const Statement& initializer : initializers_) initializer.run(machine_);
    }
    main.run(machine_);
  }

  std::string shader = "#version 450\n";
  for (const std::string& extension : extensions_)
    shader += fmt::format("#extension {} : require\n", extension);
  shader += fmt::format(
      "layout({}) in;\n{}uint id;\nuint hash = 0u;\n{}{}void main() {{\n"
      "id = gl_WorkGroupID.x * {}u + gl_LocalInvocationIndex;\n{}}}\n",
      group_layout_, declarations_, helpers_, function_text_, group_size_, main.text);
  std::vector<std::string> binds;
  std::string tables;
  if (subgroup_results_ != 0) {
    tables =
        "\n# The reference has judged these. They depend on the size of a subgroup, so devices may "
        "differ.\n"
        "[[steps]]\nfill = { target = \"lanes\", value = 0 }\n";
  }
  for (const Resource& resource : resources_) {
    binds.push_back(resource.view.empty()
                        ? fmt::format("{} = \"{}\"", resource.in_shader, resource.name)
                        : fmt::format("{} = {{ image = \"{}\", {} }}", resource.in_shader,
                                      resource.name, fmt::join(resource.view, ", ")));
    tables += "\n" + resource.declaration;
    if (resource.expectation)
      tables += fmt::format("\n[expect.{}]\n{}", resource.name, resource.expectation(machine_));
  }
  return fmt::format(
      "# From `crosskern generate`, with seed {}.\n[[steps]]\nsource = '''\n{}'''\n{}{}{}{}groups "
      "= [{}]\n{}",
      seed_, indented(shader), features_.optimize ? "optimize = true\n" : "",
      inline_table("constants", constants_), inline_table("params", params_),
      inline_table("bind", binds), groups_, tables);
}

}  // namespace generate

std::string generate_case(std::uint64_t seed) { return generate::Generator(seed).write_case(); }

}  // namespace crosskern::conformance
