#include "conformance/report/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "conformance/case/limits.hpp"
#include "support/names.hpp"

namespace crosskern::conformance {
namespace {

using Json = nlohmann::ordered_json;
constexpr int format_version = 1;

// Each type lists its fields once, for both directions. `field` is always written, and `extra` only
// where it differs from the default. A reader needs only those that are `required`.

void fields(auto& io, Column& v) {
  io.required("label", v.label).field("backend", v.backend).field("device", v.device);
  io.field("driver", v.driver).field("api_version", v.api_version).field("software", v.software);
  io.extra("uuid", v.uuid);
  io.extra("peak_bytes_per_second", v.peak_bytes_per_second).extra("peak_flops", v.peak_flops);
}
void fields(auto& io, ImageValues& v) {
  io.field("image", v.image).field("expected", v.expected).field("format", v.format);
  io.field("scalar", v.scalar).field("channels", v.channels).field("white", v.white);
  io.field("levels", v.levels).field("slices", v.slices).field("numbers", v.numbers);
}
void fields(auto& io, Thumbnail& v) {
  io.field("title", v.title).field("png", v.png).extra("texels", v.texels);
}
void fields(auto& io, Excerpt& v) {
  io.field("file", v.file).field("line", v.line).field("text", v.text);
}
void fields(auto& io, Shard& v) {
  io.required("index", v.index).required("count", v.count).extra("list", v.list);
}
void fields(auto& io, Divergence& v) {
  io.field("devices", v.devices).field("element", v.element).field("member", v.member);
  io.field("values", v.values).field("ulps", v.ulps).field("differing", v.differing);
  io.field("compared", v.compared).field("histogram", v.histogram);
}
void fields(auto& io, Finding& v) {
  io.required("kind", v.kind).field("failure", v.failure).field("message", v.message);
  io.field("file", v.file).field("line", v.line);
  io.extra("other_file", v.other_file).extra("other_line", v.other_line);
  io.field("variable", v.variable).extra("index", v.index).extra("bound", v.bound);
  io.field("group", v.group).field("invocation", v.invocation).field("count", v.count);
  io.field("step", v.step)
      .extra("text", v.text)
      .extra("label", v.label)
      .extra("difference", v.divergence);
}
void fields(auto& io, Note& v) {
  fields(io, v.finding);
  io.extra("source", v.source);
}
void fields(auto& io, Series& v) {
  io.field("median", v.median)
      .field("low", v.low)
      .field("high", v.high)
      .required("samples", v.samples);
  if (io.everything) io.field("blocks", v.blocks);
}
void fields(auto& io, StepTiming& v) {
  io.field("label", v.label).field("gpu", v.gpu).field("wall", v.wall);
}
void fields(auto& io, Timing& v) {
  io.field("gpu", v.gpu).required("wall", v.wall).field("compile_seconds", v.compile_seconds);
  io.field("kernel_seconds", v.kernel_seconds).field("first_run_seconds", v.first_run_seconds);
  io.field("cold_cache", v.cold_cache).field("steps", v.steps);
  io.extra("arithmetic", v.arithmetic);
  io.extra("peak_bytes_per_second", v.peak_bytes_per_second).extra("peak_flops", v.peak_flops);
}
void fields(auto& io, Versus& v) {
  io.field("baseline", v.baseline)
      .field("ratio", v.ratio)
      .field("low", v.low)
      .field("high", v.high);
  io.field("p_value", v.p_value).field("verdict", v.verdict);
}
void fields(auto& io, Repeats& v) {
  io.field("runs", v.runs).field("failed", v.failed).field("varied", v.varied);
}
void fields(auto& io, ReferenceCounts& v) {
  io.field("confirmed", v.confirmed).field("contradicted", v.contradicted);
  io.field("undecided", v.undecided).field("groups_run", v.groups_run).field("groups", v.groups);
  io.extra("floats", v.floats)
      .extra("floats_decided", v.floats_decided)
      .extra("median_ulps", v.median_ulps);
}
void fields(auto& io, LineCoverage& v) {
  io.required("line", v.line).field("count", v.count).extra("branches", v.branches);
}
void fields(auto& io, FileCoverage& v) { io.required("file", v.file).field("lines", v.lines); }
void fields(auto& io, detail::Contribution& v) {
  io.field("step", v.step).field("file", v.file).field("line", v.line).field("source", v.source);
  io.field("group", v.group).field("invocation", v.invocation).field("count", v.count);
  io.field("variable", v.variable)
      .field("value", v.value)
      .extra("range", v.range)
      .extra("on_device", v.on_device);
}
void fields(auto& io, detail::Explanation& v) {
  io.field("element", v.element).field("value", v.value).field("verdict", v.verdict);
  io.field("lines", v.lines).extra("departure", v.departure).extra("notices", v.notices);
}
void fields(auto& io, Cell& v) {
  io.required("label", v.column).required("status", v.status).field("message", v.message);
  io.extra("known_failure", v.known_failure).field("seconds", v.seconds).extra("findings", v.notes);
  io.extra("timing", v.timing).extra("versus", v.versus).extra("best", v.best);
  io.extra("versus_variant", v.versus_variant).extra("repeats", v.repeats);
  io.extra("reference", v.reference).extra("explanation", v.explanation);
  io.extra("emulated", v.emulated);
  if (io.everything) io.extra("pictures", v.pictures);
}
void fields(auto& io, Row& v) {
  io.required("file", v.file).extra("variant", v.variant).extra("sizes", v.sizes);
  io.required("status", v.status).field("checked", v.checked).field("message", v.message);
  io.extra("disagree", v.disagree).extra("divergence", v.divergence).extra("size", v.size);
  io.extra("digest", v.digest).extra("accepted", v.accepted);
  io.extra("bytes", v.bytes).extra("flops", v.flops).required("backends", v.cells);
  io.extra("coverage", v.coverage);
  if (io.everything) io.extra("pictures", v.pictures);
}
void fields(auto& io, Report& v) {
  io.required("command", v.command).field("version", v.version).field("date", v.date);
  io.extra("shard", v.shard).extra("interrupted", v.interrupted).extra("notices", v.notices);
  io.extra("checks", v.checks).extra("built_in", v.built_in);
  io.extra("regressions", v.regressions).required("devices", v.columns).required("cases", v.rows);
}

template <class T>
concept Optional = requires(T v) {
  v.has_value();
};
template <class T>
concept Sequence = !std::same_as<T, std::string> && requires(T v) {
  v.begin();
};
using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Writer {
  bool everything = false;
  Json object = Json::object();

  template <class T>
  Json write(const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      return name(value);
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return value;
    } else if constexpr (std::same_as<T, Regression>) {
      return value.text;
    } else if constexpr (Optional<T>) {
      return write(*value);
    } else if constexpr (std::same_as<T, Pairs>) {
      Json table = Json::object();
      for (const auto& [key, text] : value) table[key] = text;
      return table;
    } else if constexpr (Sequence<T>) {
      Json list = Json::array();
      for (const auto& item : value) list.push_back(write(item));
      return list;
    } else {
      Writer inner{everything};
      fields(inner, const_cast<T&>(value));
      return std::move(inner.object);
    }
  }

  Writer& field(const char* key, const auto& value) {
    object[key] = write(value);
    return *this;
  }
  Writer& required(const char* key, const auto& value) { return field(key, value); }
  Writer& extra(const char* key, const auto& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty() ? *this : field(key, value);
    } else {
      return value ? field(key, value) : *this;
    }
  }
};

struct Reader {
  bool everything = false;
  const Json& object;

  template <class T>
  void read(const Json& json, T& value) const {
    if constexpr (std::is_enum_v<T>) {
      const auto found = support::find_named<T>(json.get<std::string>());
      if (!found) throw std::runtime_error(fmt::format("unknown word {:.40}", json.dump()));
      value = *found;
    } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      value = json.get<T>();
    } else if constexpr (std::same_as<T, Regression>) {
      read(json, value.text);
    } else if constexpr (Optional<T>) {
      read(json, value.emplace());
    } else if constexpr (std::same_as<T, Pairs>) {
      for (const auto& item : json.items())
        value.emplace_back(item.key(), item.value().get<std::string>());
    } else if constexpr (Sequence<T>) {
      if (!json.is_array()) throw std::runtime_error("a list was expected");
      if constexpr (requires { value.resize(0); }) value.resize(json.size());
      for (std::size_t i = 0; i < value.size(); ++i) read(json.at(i), value[i]);
    } else {
      if (!json.is_object()) throw std::runtime_error("an object was expected");
      Reader inner{everything, json};
      fields(inner, value);
    }
  }

  Reader& required(const char* key, auto& value) {
    if (!object.contains(key)) throw std::runtime_error(fmt::format("\"{}\" is missing", key));
    try {
      read(object[key], value);
    } catch (const Json::exception&) {
      throw std::runtime_error(
          fmt::format("\"{}\" holds a value of the wrong type or length", key));
    }
    return *this;
  }
  Reader& field(const char* key, auto& value) {
    return object.contains(key) ? required(key, value) : *this;
  }
  Reader& extra(const char* key, auto& value) { return field(key, value); }
};

/// One repetition for each block of samples, and their median, as google-benchmark writes them.
void add_benchmarks(const Row& row, const Cell& cell, Json& out) {
  const Series& time = cell.timing->best_clock();
  const Series& wall = cell.timing->wall;
  const std::string title = fmt::format("{}/{}", row.name(), cell.column);
  const auto entry = [&](const std::string& entry_name, double seconds, double wall_seconds) {
    Json json{{"name", entry_name},
              {"run_name", title},
              {"run_type", "iteration"},
              {"repetitions", time.blocks.size()},
              {"threads", 1},
              {"iterations", time.samples.size() / time.blocks.size()},
              {"real_time", seconds * 1e9},
              {"cpu_time", wall_seconds * 1e9},
              {"time_unit", "ns"}};
    if (row.bytes > 0) json["bytes_per_second"] = row.bytes / seconds;
    if (row.flops > 0) json["flops"] = row.flops / seconds;
    return json;
  };
  for (std::size_t i = 0; i < std::min(time.blocks.size(), wall.blocks.size()); ++i) {
    out.emplace_back(entry(title, time.blocks[i], wall.blocks[i]))["repetition_index"] = i;
  }
  out.emplace_back(entry(title + "_median", time.median, wall.median))
      .update(
          {{"run_type", "aggregate"}, {"aggregate_name", "median"}, {"aggregate_unit", "time"}});
}

void check_report(const Report& report) {
  if (report.shard && (report.shard->index == 0 || report.shard->index > report.shard->count)) {
    throw std::runtime_error("the shard's index is outside its count");
  }
  if (report.columns.empty() && !report.rows.empty())
    throw std::runtime_error("\"devices\" is empty");
  for (const Row& row : report.rows) {
    if (row.checked != "expectation" && row.checked != "agreement" && row.checked != "reference" &&
        row.checked != "nothing") {
      throw std::runtime_error(fmt::format("unknown word \"{:.40}\"", row.checked));
    }
    for (const Cell& cell : row.cells) {
      if (std::ranges::count(report.columns, cell.column, &Column::label) != 1) {
        throw std::runtime_error(fmt::format("\"devices\" does not list '{}' once", cell.column));
      }
      if (!cell.timing) continue;
      const auto bad = [](double seconds) { return !(seconds > 0 && seconds < 1e9); };
      if (cell.timing->wall.samples.empty() ||
          std::ranges::any_of(cell.timing->wall.samples, bad) ||
          std::ranges::any_of(cell.timing->gpu.samples, bad)) {
        throw std::runtime_error(fmt::format("the samples of '{}' are not all times", row.name()));
      }
    }
  }
}

// A file holds each cell's full message, and version 0.1 did not say whether cases are built in.
void separate_stored(Report& report) {
  if (report.command == "conformance" ||
      (report.version.starts_with("0.1.") && !report.rows.empty() && !report.rows[0].size.empty()))
    report.built_in = true;
  for (Row& row : report.rows) {
    for (Cell& cell : row.cells) {
      const std::string stored = std::exchange(cell.message, {});
      const std::string failures = cell.full_message();
      const bool has_them = !failures.empty() && stored.starts_with(failures);
      cell.message = stored.substr(has_them ? std::min(failures.size() + 1, stored.size()) : 0);
    }
  }
}

}  // namespace

std::string to_json(const Report& report) {
  Writer writer;
  writer.field("format", format_version);
  fields(writer, const_cast<Report&>(report));
  Json benchmarks = Json::array();
  for (std::size_t r = 0; r < report.rows.size(); ++r) {
    const Row& row = report.rows[r];
    for (std::size_t c = 0; c < row.cells.size(); ++c) {
      const Cell& cell = row.cells[c];
      const Column& column = *std::ranges::find(report.columns, cell.column, &Column::label);
      Json& stored = writer.object["cases"][r]["backends"][c];
      Json named{{"backend", column.backend}, {"device", column.device}, {"driver", column.driver}};
      named.update(stored);
      named["message"] = cell.full_message();
      stored = std::move(named);
      if (cell.timing && !cell.timing->wall.blocks.empty()) add_benchmarks(row, cell, benchmarks);
    }
  }
  if (report.command == "bench") {
    writer.object["context"] = {
        {"date", report.date}, {"executable", "crosskern"}, {"json_schema_version", 1}};
    writer.object["benchmarks"] = std::move(benchmarks);
  }
  return writer.object.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string to_json(const std::vector<std::string>& names) {
  Json json{{"format", format_version}, {"cases", Json::array()}};
  for (const std::string& name : names) json["cases"].push_back({{"file", name}});
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Report parse_report(std::string_view text, std::string_view file) {
  // With a callback, the parser searches a list each time that it adds to it. So this keeps
  // nothing.
  const auto limit_depth = [](int depth, Json::parse_event_t event, Json&) {
    if (depth > static_cast<int>(limits::nesting))
      throw std::runtime_error("it is nested more than 64 deep");
    return event != Json::parse_event_t::object_end && event != Json::parse_event_t::value;
  };
  try {
    std::ignore = Json::parse(text, limit_depth);
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("format"))
      throw std::runtime_error("\"format\" is missing");
    if (json["format"] != format_version) {
      throw std::runtime_error(fmt::format("this crosskern reads format {}, not format {:.20}",
                                           format_version, json["format"].dump()));
    }
    Report report;
    Reader{false, json}.read(json, report);
    check_report(report);
    separate_stored(report);
    return report;
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    throw Error(Errc::invalid_argument, fmt::format("{}:{}: not JSON, or cut short", file,
                                                    std::ranges::count(before, '\n') + 1));
  } catch (const std::exception& error) {
    throw Error(
        Errc::invalid_argument,
        fmt::format("{}: not results that `crosskern ... --json` wrote: {}", file, error.what()));
  }
}

std::string pack(const Report& report) {
  return Writer{true}.write(report).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Report unpack(std::string_view bytes) {
  const Json json = Json::parse(bytes);
  Report report;
  Reader{true, json}.read(json, report);
  return report;
}

}  // namespace crosskern::conformance
