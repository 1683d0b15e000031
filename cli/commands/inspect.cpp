#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "cli/starter/starter_case.hpp"
#include "cli/targets.hpp"
#include "cli/terminal.hpp"
#include "conformance/case/formats.hpp"
#include "conformance/case/toml/expression.hpp"
#include "support/emulated.hpp"
#include "support/file.hpp"
#include "support/preamble.hpp"

namespace crosskern::cli {
namespace {

using conformance::Status;
using Json = nlohmann::ordered_json;

std::string dump(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}
std::string text_of(const Json& json) {
  return json.is_string() ? json.get<std::string>() : json.dump();
}

Shader compile(const Options& options) {
  CompileOptions how{.include_dirs = {options.include_dirs.begin(), options.include_dirs.end()},
                     .entry = options.entry};
  for (const std::string& define : options.defines) {
    const std::size_t equals = define.find('=');
    how.defines[define.substr(0, equals)] =
        equals == std::string::npos ? "1" : define.substr(equals + 1);
  }
  if (!options.preamble.empty()) how.preamble = support::load_preamble(options.preamble);
  if (!options.group_size.empty())
    std::ranges::copy(options.group_size, how.group_size.emplace(std::array{1U, 1U, 1U}).begin());
  std::vector<Source> units;
  for (const std::string& path : options.paths) units.push_back(conformance::load_shader(path));
  return conformance::compile_shader(units, how);
}

Constants parse_constants(const Options& options) {
  Constants constants;
  for (const std::string& flag : options.constants) {
    const std::size_t equals = flag.find('=');
    const std::string text = equals == std::string::npos ? "" : flag.substr(equals + 1);
    const auto value =
        text == "true" || text == "false" ? Value(text == "true") : conformance::parse_number(text);
    if (!value)
      throw Error(Errc::invalid_argument, fmt::format("--constant {} is not NAME=NUMBER", flag));
    constants.insert_or_assign(flag.substr(0, equals), *value);
  }
  return constants;
}

/// Each member with its offset in the block. An array of structs shows its first element.
void list_members(const Member& block, const std::string& prefix, std::uint64_t base, Json& out) {
  for (const Member& member : block.members) {
    std::string path = prefix + member.name;
    Json& entry = out.emplace_back(Json{{"name", path},
                                        {"type", member.type},
                                        {"offset", base + member.offset},
                                        {"size", member.size},
                                        {"used", member.used}});
    const Member* inner = &member;
    if (member.shape == Member::Shape::array) entry["stride"] = member.stride;
    for (; inner->shape == Member::Shape::array; inner = inner->members.data()) path += "[0]";
    if (inner->shape == Member::Shape::matrix) {
      entry["matrix_stride"] = std::max(inner->stride, inner->members[0].stride);
      entry["row_major"] = inner->stride < inner->members[0].stride;
    }
    if (member.initializer) entry["initializer"] = to_string(*member.initializer);
    if (inner->shape == Member::Shape::structure)
      list_members(*inner, path + ".", base + member.offset, out);
  }
}

Json describe_block(const Member& block, Json json) {
  json["size"] = block.size;
  list_members(block, "", 0, json["members"] = Json::array());
  return json;
}

Json describe(const Interface& interface) {
  Json json{{"group_size", interface.group_size},
            {"shared_memory", interface.shared_memory},
            {"resources", Json::array()},
            {"constants", Json::array()}};
  for (const Resource& r : interface.resources) {
    Json entry{{"name", r.name},
               {"aliases", r.aliases},
               {"kind", name(r.kind)},
               {"set", r.set},
               {"binding", r.binding ? Json(*r.binding) : Json()},
               {"count", r.count},
               {"access", name(r.access)},
               {"used", r.used}};
    if (r.dimensions != 0) entry["dimensions"] = r.dimensions;
    if (r.cube) entry["cube"] = true;
    if (r.layered) entry["layered"] = true;
    if (r.format) entry["format"] = name(*r.format);
    const bool block =
        r.kind == ResourceKind::storage_buffer || r.kind == ResourceKind::uniform_buffer;
    json["resources"].push_back(block ? describe_block(r.block, entry) : entry);
  }
  if (const auto& push = interface.push_constants)
    json["push_constants"] = describe_block(*push, {{"name", push->name}});
  for (const SpecializationConstant& c : interface.constants) {
    json["constants"].push_back(
        {{"id", c.id}, {"name", c.name}, {"type", c.type}, {"value", to_string(c.value)}});
  }
  return json;
}

std::string try_device(const Options& options, const conformance::Target& target,
                       const Constants& constants) {
  const Device device = open_device({.backend = target.backend, .device = target.device});
  Json json{{"device", device.info().name},
            {"driver", device.info().driver},
            {"status", "pass"},
            {"message", ""}};
  try {
    const Shader shader = compile(options);
    if (target.backend == Backend::gl)
      json["glsl"] = device.translate(shader, {.constants = constants});
    json["emulated"] = Json::array();
    for (const Feature feature :
         detail::emulated_features(device.kernel(shader, {.constants = constants})))
      json["emulated"].push_back(name(feature));
  } catch (const Error& error) {
    json.update(
        {{"status", name(conformance::status_of(error.code()))}, {"message", error.what()}});
  }
  return dump(json);
}

std::string members_table(const Terminal& terminal, const Json& block) {
  if (!block.contains("members") || block["members"].empty()) return "";
  std::vector<std::vector<Text>> rows{{"  member", "type", "offset", "size", ""}};
  for (const Json& member : block["members"]) {
    std::vector<std::string> notes;
    if (member.contains("stride")) notes.push_back("stride " + member["stride"].dump());
    if (member.contains("matrix_stride")) {
      notes.push_back(fmt::format("{} stride {}",
                                  member["row_major"].get<bool>() ? "row" : "column",
                                  member["matrix_stride"].dump()));
    }
    if (member.contains("initializer")) notes.push_back("= " + text_of(member["initializer"]));
    if (!member["used"].get<bool>()) notes.emplace_back("unused");
    rows.push_back({"  " + text_of(member["name"]), text_of(member["type"]),
                    member["offset"].dump(), member["size"] == 0 ? "-" : member["size"].dump(),
                    fmt::format("{}", fmt::join(notes, ", "))});
  }
  return terminal.table(rows);
}

std::string resource_line(const Json& r) {
  std::string line = fmt::format("{} {}", text_of(r["kind"]), text_of(r["name"]));
  if (r["count"] != 1) line += fmt::format("[{}]", r["count"].dump());
  if (!r["aliases"].empty())
    line += fmt::format(" ({})", fmt::join(r["aliases"].get<std::vector<std::string>>(), ", "));
  line += r["binding"].is_null()
              ? ": no binding"
              : fmt::format(": set {}, binding {}", r["set"].dump(), r["binding"].dump());
  if (r.contains("dimensions")) line += fmt::format(", {}D", r["dimensions"].dump());
  for (const std::string kind : {"cube", "layered"}) line += r.contains(kind) ? ", " + kind : "";
  if (r.contains("format")) line += ", " + text_of(r["format"]);
  return line + ", " + (r["used"].get<bool>() ? text_of(r["access"]) : "unused");
}

void print_text(const Json& json) {
  const Terminal terminal;
  const Json& interface = json["interface"];
  std::string out = terminal.paragraph({text_of(json["file"]), Tone::strong});
  out += terminal.paragraph(
      fmt::format("work group {}, {} bytes of shared memory",
                  fmt::join(interface["group_size"].get<std::vector<unsigned>>(), " x "),
                  interface["shared_memory"].dump()));
  for (const Json& r : interface["resources"])
    out += "\n" + terminal.paragraph(resource_line(r)) + members_table(terminal, r);
  if (interface.contains("push_constants")) {
    const Json& push = interface["push_constants"];
    out += "\n" +
           terminal.paragraph(fmt::format("push constants {}: {} bytes", text_of(push["name"]),
                                          push["size"].dump())) +
           members_table(terminal, push);
  }
  std::vector<std::vector<Text>> constants{{"constant", "id", "type", "value"}};
  for (const Json& c : interface["constants"]) {
    constants.push_back(
        {text_of(c["name"]), c["id"].dump(), text_of(c["type"]), text_of(c["value"])});
  }
  if (constants.size() > 1) out += "\n" + terminal.table(constants);
  for (const Json& backend : json["backends"]) {
    if (!backend.contains("glsl")) continue;
    out += "\n" + terminal.paragraph({"GLSL for " + text_of(backend["device"]), Tone::strong}) +
           printable(text_of(backend["glsl"]), true);
  }
  out += "\n";
  for (const Json& backend : json["backends"]) {
    const bool runs = backend["status"] == "pass";
    const std::string device =
        backend.contains("device") ? fmt::format(" ({})", text_of(backend["device"])) : "";
    out += terminal.paragraph({fmt::format("{}{}: {}", text_of(backend["backend"]), device,
                                           runs ? "nothing stops it" : text_of(backend["status"])),
                               runs ? Tone::good : Tone::warning});
    out += terminal.paragraph(text_of(backend["message"]), 2);
    if (const auto emulated = backend.value("emulated", std::vector<std::string>());
        !emulated.empty())
      out += terminal.paragraph(fmt::format("emulated: {}", fmt::join(emulated, ", ")), 2);
  }
  print(out);
}

/// The folder of the file that standard output is redirected to, if it is.
std::optional<std::filesystem::path> output_folder() {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path file = fs::canonical("/dev/stdout", error);
  if (error || !fs::is_regular_file(file, error)) return std::nullopt;
  return file.parent_path();
}

}  // namespace

int inspect_command(const Options& options) {
  const Constants constants = parse_constants(options);
  if (options.starter_case) {
    const auto folder = output_folder();
    print(isolated(options,
                   [&] { return starter_case(compile(options), options, constants, folder); }));
    return 0;
  }
  const std::string interface =
      isolated(options, [&] { return dump(describe(compile(options).reflect(constants))); });
  Json json{{"format", 1},
            {"file", options.paths[0]},
            {"interface", Json::parse(interface)},
            {"backends", Json::array()}};
  Status status = Status::pass;
  for (const conformance::Target& target : choose_targets(options)) {
    Json& backend = json["backends"].emplace_back(Json{{"backend", name(target.backend)}});
    try {
      backend.update(
          Json::parse(isolated(options, [&] { return try_device(options, target, constants); })));
    } catch (const Error& error) {
      const Status own = conformance::status_of(error.code());
      backend.update({{"status", name(own)}, {"message", error.what()}});
      if (target.required || own != Status::unsupported) status = worst(status, own);
    }
  }
  options.json ? print(dump(json)) : print_text(json);
  return static_cast<int>(status);
}

}  // namespace crosskern::cli
