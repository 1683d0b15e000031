#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/targets.hpp"
#include "cli/terminal.hpp"
#include "support/limits.hpp"
#include "support/names.hpp"

namespace crosskern::cli {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const Limits& limits) {
  Json all;
  support::for_each_limit(limits, [&](const char* name, const auto& value) { all[name] = value; });
  return all;
}

Json describe(const std::set<Feature>& features) {
  Json names = Json::array();
  for (const Feature feature : features) names.push_back(name(feature));
  return names;
}

Json describe(const DeviceInfo& info) {
  Json shapes = Json::array();
  for (const MatrixShape& shape : info.matrix_shapes) shapes.push_back({shape.m, shape.n, shape.k});
  return {{"backend", name(info.backend)},
          {"index", info.index},
          {"device", info.name},
          {"driver", info.driver},
          {"api_version", info.api_version},
          {"uuid", info.uuid},
          {"software", info.software},
          {"compute_units", info.compute_units},
          {"subgroup_size", info.subgroup_size},
          {"features", describe(info.features)},
          {"emulated", describe(info.emulated)},
          {"quirks", info.quirks},
          {"matrix_shapes", shapes},
          {"limits", describe(info.limits)},
          {"extensions", info.extensions}};
}

std::string dump(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string find_devices(const conformance::Target& target) {
  Json found = Json::array();
  if (!target.device.empty()) {
    found.push_back(
        describe(open_device({.backend = target.backend, .device = target.device}).info()));
  } else {
    for (const DeviceInfo& info : list_devices(target.backend)) found.push_back(describe(info));
  }
  return dump(found);
}

std::string spell(const Json& value) {
  if (!value.is_array()) return value.dump();
  return fmt::format("{}", fmt::join(value.get<std::vector<std::uint64_t>>(), " x "));
}

void print_devices(const Json& devices) {
  const Terminal terminal;
  std::vector<std::vector<Text>> features{{"feature"}};
  std::vector<std::vector<Text>> limits{{"limit"}, {"subgroup_size"}};
  for (const Feature feature : support::enumerators<Feature>())
    features.push_back({std::string(name(feature))});
  for (const auto& limit : devices[0]["limits"].items()) limits.push_back({limit.key()});
  for (const Json& device : devices) {
    const std::string label =
        fmt::format("{}:{}", device["backend"].get<std::string>(), device["index"].dump());
    print(terminal.paragraph(
        {fmt::format("{}  {}", label, device["device"].get<std::string>()), Tone::strong}));
    print(terminal.paragraph(fmt::format("{}, API {}{}", device["driver"].get<std::string>(),
                                         device["api_version"].get<std::string>(),
                                         device["software"].get<bool>() ? ", software driver" : ""),
                             2));
    if (const auto quirks = device["quirks"].get<std::vector<std::string>>(); !quirks.empty())
      print(terminal.paragraph(fmt::format("quirks: {}", fmt::join(quirks, ", ")), 2));
    features[0].emplace_back(label);
    const auto has = device["features"].get<std::set<std::string>>();
    const auto emulates = device["emulated"].get<std::set<std::string>>();
    for (std::size_t i = 1; i < features.size(); ++i) {
      const std::string& feature = features[i][0].text;
      features[i].push_back(emulates.contains(feature) ? Text("emulated", Tone::warning)
                            : has.contains(feature)    ? Text("yes", Tone::good)
                                                       : Text("no", Tone::faint));
    }
    limits[0].emplace_back(label);
    limits[1].emplace_back(spell(device["subgroup_size"]));
    for (std::size_t i = 2; i < limits.size(); ++i)
      limits[i].emplace_back(spell(device["limits"][limits[i][0].text]));
  }
  print("\n" + terminal.table(features) + "\n" + terminal.table(limits));
}

}  // namespace

int devices_command(const Options& options) {
  using conformance::Status;
  Json devices = Json::array();
  Json unavailable = Json::array();
  Status status = Status::pass;
  for (const conformance::Target& target : choose_targets(options)) {
    try {
      for (const Json& device :
           Json::parse(isolated(options, [&] { return find_devices(target); }))) {
        devices.push_back(device);
      }
    } catch (const Error& error) {
      unavailable.push_back({{"backend", name(target.backend)}, {"message", error.what()}});
      if (!options.json)
        print_error(fmt::format("{} is not available: {}", target.label, error.what()));
      const Status own = conformance::status_of(error.code());
      if (target.required || own != Status::unsupported) status = worst(status, own);
    }
  }
  if (options.json) {
    print(dump({{"format", 1},
                {"version", version()},
                {"devices", devices},
                {"unavailable", unavailable}}));
  } else if (!devices.empty()) {
    print_devices(devices);
  }
  return static_cast<int>(devices.empty() ? worst(status, Status::unsupported) : status);
}

}  // namespace crosskern::cli
