// The steps of a TOML case. docs/cases.md describes the format.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "conformance/case/compilations.hpp"
#include "conformance/case/data/layout.hpp"
#include "conformance/case/toml/step_keys.hpp"
#include "conformance/case/toml/toml_data.hpp"
#include "conformance/import/script.hpp"
#include "support/file.hpp"
#include "support/judging.hpp"
#include "support/names.hpp"
#include "support/preamble.hpp"
#include "support/stand_in.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {
namespace {

Language read_language(const Node& node) {
  const std::string& word = node.text("'language'");
  if (word != "glsl" && word != "hlsl" && word != "slang")
    node.place.fail(fmt::format("'language' must be glsl, hlsl or slang, not '{}'", word));
  return word == "glsl" ? Language::glsl : word == "hlsl" ? Language::hlsl : Language::slang;
}

class TomlReader {
 public:
  TomlReader(const std::string& file, const ReadOptions& options)
      : test_{.file = file}, options_(options), data_(test_, options) {}

  Case read(const Node& root) {
    check_format_version(root);
    root.allow("the case", {"format", "timeout", "buffers", "images", "samplers", "steps", "expect",
                            "sweep", "bytes", "flops", "compare", "captured", "addresses"});
    if (const Node* compare = root.find("compare")) {
      const auto* word = std::get_if<std::string>(&compare->content);
      test_.may_run_alone = word != nullptr && *word == "if_possible";
      test_.compare =
          test_.may_run_alone || compare->flag("'compare', unless it is \"if_possible\",");
    }
    if (const Node* timeout = root.find("timeout")) {
      test_.timeout = data_.non_negative(*timeout, "'timeout'");
      if (test_.timeout == 0) timeout->place.fail("'timeout' must be more than 0 seconds");
    }
    data_.read_resources(root);
    const Node* steps = root.find("steps");
    if (steps == nullptr || steps->items().empty()) root.place.fail("the case has no [[steps]]");
    for (const Node& step : steps->items()) read_declarations(step);
    conform_copies(*steps);
    data_.lay_out_buffers();
    for (const Node& step : steps->items()) test_.steps.push_back(read_step(step));
    if (const Node* expect = root.find("expect")) test_.expect = data_.expectations(*expect);
    for (const Step& step : test_.steps) {
      test_.work.bytes += step.work.bytes;
      test_.work.flops += step.work.flops;
    }
    read_work(root, test_.work);
    data_.place_buffers();
    for (const auto& [name, value] : options_.variant) {
      if (data_.used().contains(name)) continue;
      const Node* sweep = root.find("sweep");
      (sweep != nullptr ? *sweep : root)
          .place.fail(fmt::format(
              "nothing uses the swept name '{}': it must be a specialization "
              "constant, a key of a step's "
              "'defines' or 'params', a shader's 'sweep', or part of a number such as \"2 * {}\"",
              name, name));
    }
    return std::move(test_);
  }

 private:
  void read_work(const Node& node, Work& work) {
    if (const Node* bytes = node.find("bytes")) work.bytes = data_.non_negative(*bytes, "'bytes'");
    if (const Node* flops = node.find("flops")) work.flops = data_.non_negative(*flops, "'flops'");
  }

  const std::shared_ptr<const Interface>& interface_of(std::size_t index) {
    std::shared_ptr<const Interface>& known = interfaces_[index];
    const Program& program = test_.programs[index];
    try {
      if (!known)
        known =
            std::make_shared<const Interface>(program.shader.reflect(program.options.constants));
    } catch (const Error& error) {
      Place{test_.file, program.line}.rethrow(error);
    }
    return known;
  }

  /// Comes before the steps are read, as it changes the types and sizes that they refer to.
  void read_declarations(const Node& step) {
    step.allow("a step",
               {"shader",         "source",       "entry",    "defines",        "replace",
                "preamble",       "include_dirs", "optimize", "constants",      "subgroup_size",
                "full_subgroups", "bind",         "params",   "push_constants", "groups",
                "threads",        "indirect",     "repeat",   "copy",           "fill",
                "expect",         "label",        "bytes",    "flops",          "frozen",
                "allow",          "decompiled",   "language", "group_size"});
    const std::string_view kind = step.one_of({"shader", "source", "copy", "fill"});
    if (kind != "shader" && kind != "source") return;
    const std::size_t program = program_of_[&step] = read_program(step);
    if (const Node* counts = step.find("indirect"); counts != nullptr && data_.has_untyped())
      data_.conform_bound(*counts, {.name = "indirect", .block = array_block(Scalar::u32)});
    const Node* bind = step.find("bind");
    if (bind == nullptr) return;
    const std::shared_ptr<const Interface>& interface = interface_of(program);
    const std::string reader = fmt::format("the step on line {}", step.place.line);
    for (const auto& [name, given] : binds_in(*bind)) {
      const Resource* resource = find_resource(*interface, name);
      if (resource == nullptr) continue;
      for (const Node& element : given->items()) {
        if (resource->used && data_.has_untyped()) data_.conform_bound(element, *resource);
        if (resource->block.members.empty()) continue;
        data_.note_block(element, {interface, &resource->block}, reader, resource->used);
        for (const Declaration& alias : resource->declarations)
          data_.note_block(element, {interface, &alias.block}, reader, resource->used);
      }
    }
  }

  /// A layout goes back along copies to their sources, and then forward to their targets.
  void conform_copies(const Node& steps) {
    std::vector<std::pair<const Node*, const Node*>> copies;
    for (const Node& step : steps.items()) {
      const Node* copy = step.find("copy");
      if (copy != nullptr && copy->find("from") != nullptr && copy->find("to") != nullptr)
        copies.emplace_back(copy->find("from"), copy->find("to"));
    }
    const auto pass_on = [&](const Node& end, const Node& other) {
      if (data_.has_untyped()) data_.conform_copied(end, other);
      data_.note_copy(end, other);
    };
    for (auto it = copies.rbegin(); it != copies.rend(); ++it) pass_on(*it->first, *it->second);
    for (const auto& [from, to] : copies) pass_on(*to, *from);
    for (const Node& step : steps.items()) {
      if (const Node* counts = step.find("indirect"))
        data_.note_block(*counts, std::make_shared<const Member>(array_block(Scalar::u32)), "",
                         false);
    }
  }

  Step read_step(const Node& node) {
    Step step{.line = node.place.line};
    if (const Node* label = node.find("label")) step.label = label->text("'label'");
    const Node* repeat = node.find("repeat");
    if (repeat != nullptr) step.repeat = data_.whole(*repeat, "'repeat'");
    count_commands(commands_, step.repeat, (repeat != nullptr ? *repeat : node).place);
    read_work(node, step.work);

    const std::string_view kind = node.one_of({"shader", "source", "copy", "fill"});
    if (kind.empty()) node.place.fail("a step needs 'shader', 'source', 'copy' or 'fill'");
    const Node& given = *node.find(kind);
    if (kind == "copy" || kind == "fill") {
      node.allow("a step without a shader", {kind, "repeat", "expect", "label", "bytes", "flops"});
    }
    if (kind == "copy") {
      given.allow("'copy'", {"from", "to"});
      step.action = Copy{data_.range(given.require("from", "'copy'"), "'from'"),
                         data_.range(given.require("to", "'copy'"), "'to'")};
    } else if (kind == "fill") {
      step.action = read_fill(given);
    } else {
      step.action = read_dispatch(node);
    }
    if (const Node* expect = node.find("expect")) step.expect = data_.expectations(*expect);
    return step;
  }

  Fill read_fill(const Node& node) {
    node.allow("'fill'", {"target", "value", "bytes"});
    Fill fill{.target = data_.range(node.require("target", "'fill'"), "'target'")};
    const Storage& target = test_.storage[fill.target.storage];
    const std::uint64_t size = fill.target.size.value_or(target.size_bytes() - fill.target.offset);
    fill.pattern = node.one_of({"value", "bytes"}) == "bytes"
                       ? data_.pattern(*node.find("bytes"), Scalar::u8, size, "'bytes'")
                       : data_.pattern(node.require("value", "'fill'"), target.scalar,
                                       size / size_of(target.scalar), "'value'");
    return fill;
  }

  Dispatch read_dispatch(const Node& node) {
    Dispatch dispatch{.program = program_of_.at(&node)};
    if (const Node* binds = node.find("bind")) {
      for (const auto& [name, given] : binds_in(*binds)) {
        Bind& bind = dispatch.binds.emplace_back(Bind{.name = name});
        for (const Node& element : given->items()) bind.elements.push_back(data_.bound(element));
        const std::shared_ptr<const Interface>& interface = interface_of(dispatch.program);
        const Resource* resource = find_resource(*interface, name);
        if (resource == nullptr || resource->block.members.empty() || !writes(resource->access))
          continue;
        for (const Bound& bound : bind.elements) {
          if (bound.range) data_.note_written(*bound.range, {interface, &resource->block});
        }
      }
    }
    if (const Node* params = node.find("params")) read_params(*params, "", dispatch);
    if (const Node* bytes = node.find("push_constants")) {
      dispatch.push_constants = data_.numbers(*bytes, Scalar::u8, "'push_constants'");
    }
    const std::string_view kind = node.one_of({"groups", "threads", "indirect"});
    if (kind.empty())
      node.place.fail("a step with a shader needs 'groups', 'threads' or 'indirect'");
    const Node& grid = *node.find(kind);
    const std::string what = fmt::format("'{}'", kind);
    if (kind == "indirect") {
      dispatch.grid = data_.range(grid, what);
      return dispatch;
    }
    const std::array n = read_sides(grid, what);
    if (kind == "groups") {
      dispatch.grid = Groups{n[0], n[1], n[2]};
    } else {
      dispatch.grid = Threads{n[0], n[1], n[2]};
    }
    return dispatch;
  }

  std::array<std::uint64_t, 3> read_sides(const Node& node, const std::string& what) {
    if (node.items().empty() || node.items().size() > 3)
      node.place.fail(what + " must be [x], [x, y] or [x, y, z]");
    std::array<std::uint64_t, 3> sides{1, 1, 1};
    for (std::size_t i = 0; i < node.items().size(); ++i)
      sides[i] = data_.whole(node.items()[i], what);
    return sides;
  }

  static bool holds_table(const Node& node) {
    const auto* list = node.as<Node::List>();
    return list != nullptr ? std::ranges::any_of(*list, holds_table) : is_record(node);
  }

  /// Tables give members by name, and lists of tables the elements of an array of structs.
  void read_params(const Node& node, const std::string& path, Dispatch& dispatch) {
    if (path.empty() || is_record(node)) {
      for (const auto& [key, line, given] : node.table("'params'")) {
        read_params(given, path.empty() ? key : fmt::format("{}.{}", path, key), dispatch);
      }
    } else if (holds_table(node)) {
      for (std::size_t i = 0; i < node.items().size(); ++i) {
        read_params(node.items()[i], fmt::format("{}[{}]", path, i), dispatch);
      }
    } else {
      dispatch.params.emplace_back(path, value_or_swept(path, node));
    }
  }

  Value value_or_swept(const std::string& name, const Node& node) {
    const std::string what = fmt::format("'{}'", name);
    const std::string* swept = data_.swept(name);
    if (swept == nullptr) return data_.value(node, what);
    // An expression such as N = "N / 4" speaks for itself.
    if (const auto* text = node.as<std::string>(); text != nullptr && mentions(*text, name))
      return data_.value(node, what);
    if (*swept == "true" || *swept == "false") return *swept == "true";
    return data_.value({node.place, *swept}, what);
  }

  /// Text, or `{ file = "NAME" }`.
  std::string read_preamble(const Node& node) {
    if (node.as<Node::Table>() == nullptr) return node.text("'preamble'");
    node.allow("'preamble'", {"file"});
    const std::filesystem::path path = data_.path(node.require("file", "'preamble'"), "'file'");
    test_.sources.insert(path.string());
    return support::load_preamble(path);
  }

  CompileOptions read_compile_options(const Node& node) {
    CompileOptions options{.cache = options_.cache};
    if (const Node* entry = node.find("entry")) options.entry = entry->text("'entry'");
    if (const Node* text = node.find("preamble")) options.preamble = read_preamble(*text);
    if (const Node* size = node.find("group_size")) {
      const auto [x, y, z] = read_sides(*size, "'group_size'");
      if (std::max({x, y, z}) > INT32_MAX) size->place.fail("'group_size' is too large");
      options.group_size = {static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y),
                            static_cast<std::uint32_t>(z)};
    }
    if (const Node* flag = node.find("optimize")) options.optimize = flag->flag("'optimize'");
    if (const Node* word = node.find("language")) options.language = read_language(*word);
    if (const Node* folders = node.find("include_dirs")) {
      for (const Node& folder : folders->items()) {
        options.include_dirs.push_back(data_.path(folder, "'include_dirs'"));
      }
    }
    if (const Node* defines = node.find("defines")) {
      for (const auto& [name, line, given] : defines->table("'defines'")) {
        const std::string* swept = data_.swept(name);
        options.defines[name] = swept != nullptr ? *swept : spell(given, "a macro");
      }
    }
    return options;
  }

  /// A file's name, or `{ sweep = "NAME" }`.
  std::filesystem::path shader_path(const Node& unit) {
    if (unit.as<Node::Table>() == nullptr) return data_.path(unit, "'shader'");
    unit.allow("'shader'", {"sweep"});
    const std::string& name = unit.require("sweep", "'shader'").text("'sweep'");
    const std::string* file = data_.swept(name);
    if (file == nullptr) unit.place.fail(fmt::format("'{}' is not a name in [sweep]", name));
    return data_.path({unit.place, *file}, "'shader'");
  }

  std::vector<Source> read_units(const Node& node, const Node& given) {
    std::vector<Source> units;
    for (const Node& unit : given.items()) {
      if (node.find("source") != nullptr) {
        units.push_back({unit.text("'source'"), test_.file, unit.place.line});
        continue;
      }
      const std::filesystem::path path = shader_path(unit);
      if (std::error_code error; node.find("frozen") != nullptr && !exists(path, error)) {
        unit.place.fail(
            path.string() + " is missing; --frozen runs the module that the capture saved",
            Errc::io);
      }
      if (!files_.contains(path)) files_[path] = load_shader(path);
      units.push_back(files_[path]);
    }
    if (units.empty()) given.place.fail("the list of shaders is empty");
    if (const Node* replace = node.find("replace")) replace_text(*replace, units);
    return units;
  }

  static std::set<Finding::Kind> read_waivers(const Node& step) {
    std::set<Finding::Kind> kinds;
    const Node* list = step.find("allow");
    if (list == nullptr) return kinds;
    for (const Node& item : list->items()) {
      const std::string& word = item.text("'allow'");
      const auto kind = support::find_named<Finding::Kind>(word);
      if (!kind) {
        item.place.fail(fmt::format("no finding is of the kind '{}'{}", word,
                                    support::suggest(word, support::names_of<Finding::Kind>())));
      }
      kinds.insert(*kind);
    }
    return kinds;
  }

  /// Steps that use one shader in one way share a program.
  std::size_t read_program(const Node& node) {
    const Node* frozen = options_.frozen ? node.find("frozen") : nullptr;
    const Node& given = frozen != nullptr ? *frozen : *node.find(node.one_of({"shader", "source"}));
    try {
      // A frozen module is compiled already, so the step's other keys do not apply to it.
      const Node none{node.place, Node::Table{}};
      const CompileOptions options = read_compile_options(frozen != nullptr ? none : node);
      const std::vector<Source> units = read_units(frozen != nullptr ? none : node, given);
      std::string key =
          fmt::format("{:?}{:?}{}", options.entry, options.preamble, options.optimize);
      if (options.language) key += fmt::format("L{}", static_cast<int>(*options.language));
      for (const auto& [name, text] : options.defines) key += fmt::format("D{:?}{:?}", name, text);
      if (options.group_size) key += fmt::format("G{}", fmt::join(*options.group_size, ","));
      for (const auto& folder : options.include_dirs) key += fmt::format("I{:?}", folder.string());
      for (const Source& unit : units) {
        key +=
            fmt::format("U{:?}{}:{}:{}", unit.name, unit.first_line, unit.text.size(), unit.text);
      }
      const std::set<Finding::Kind> waived = read_waivers(node);
      for (const Finding::Kind kind : waived) key += fmt::format("W{}", name(kind));
      if (!shaders_.contains(key)) {
        Shader shader = compile_shader(test_, units, options);
        if (const Node* text = node.find("decompiled"); text != nullptr && is_spirv(units[0].text))
          shader = detail::with_source_file(
              shader, *test_.sources.insert(data_.path(*text, "'decompiled'").string()).first);
        shaders_.emplace(key, waived.empty() ? shader : detail::with_waivers(shader, waived));
        CompilationLog::note_result(shaders_.at(key), waived);
      }

      Program program{.shader = shaders_.at(key), .line = node.place.line};
      program.options = read_kernel_options(node, program.shader);
      key = fmt::format("{} {} {}", fmt::ptr(&shaders_.at(key)), program.options.subgroup_size,
                        program.options.full_subgroups);
      for (const auto& [name, value] : program.options.constants) {
        key += fmt::format("{:?}{}", name, to_string(value));
      }
      const auto [found, added] = programs_.emplace(key, test_.programs.size());
      if (added) test_.programs.push_back(std::move(program));
      return found->second;
    } catch (const Error& error) {
      const bool has_own_file = node.find("source") == nullptr;  // Which the error names.
      if (error.code() == Errc::invalid_shader && has_own_file) throw;
      given.place.rethrow(error);
    }
  }

  KernelOptions read_kernel_options(const Node& node, const Shader& shader) {
    KernelOptions options;
    if (const Node* constants = node.find("constants")) {
      for (const auto& [name, line, given] : constants->table("'constants'")) {
        options.constants.emplace(name, value_or_swept(name, given));
      }
    }
    if (!options_.variant.empty()) {
      for (const SpecializationConstant& constant : shader.reflect().constants) {
        const std::string id = std::to_string(constant.id);
        for (const std::string& name : {constant.name, id}) {
          if (options.constants.contains(name) || data_.swept(name) == nullptr) continue;
          options.constants.erase(name == id ? constant.name : id);
          options.constants.emplace(name, value_or_swept(name, {node.place, false}));
        }
      }
    }
    if (const Node* size = node.find("subgroup_size")) {
      options.subgroup_size =
          static_cast<std::uint32_t>(data_.whole(*size, "'subgroup_size'", UINT32_MAX));
    }
    if (const Node* full = node.find("full_subgroups")) {
      options.full_subgroups = full->flag("'full_subgroups'");
    }
    return options;
  }

  Case test_;
  const ReadOptions& options_;
  TomlData data_;
  std::uint64_t commands_ = 0;
  std::map<std::filesystem::path, Source> files_;
  std::map<std::string, Shader> shaders_;
  std::map<std::string, std::size_t> programs_;
  std::map<const Node*, std::size_t> program_of_;  ///< By step.
  std::map<std::size_t, std::shared_ptr<const Interface>> interfaces_;
};

}  // namespace

Case read_toml(std::string_view text, const std::string& file, const ReadOptions& options) {
  return TomlReader(file, options).read(parse_document(text, file));
}

Sweep read_toml_sweep(std::string_view text, const std::string& file) {
  Sweep sweep;
  const Node root = parse_document(text, file);
  if (const Node* table = root.find("sweep")) {
    for (const auto& [name, line, given] : table->table("'sweep'")) {
      if (given.items().empty()) given.place.fail(fmt::format("'{}' has no values to sweep", name));
      auto& values = sweep.emplace_back(name, std::vector<std::string>{}).second;
      for (const Node& item : given.items()) values.push_back(spell(item, "a swept value"));
    }
  }
  return sweep;
}

}  // namespace crosskern::conformance
