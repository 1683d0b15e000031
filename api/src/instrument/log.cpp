#include "instrument/log.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "instrument/printf_format.hpp"

namespace crosskern::detail {
namespace {

using Kind = Finding::Kind;
using Shape = Member::Shape;
using Triple = std::array<std::uint32_t, 3>;

enum Header : std::uint8_t { print_cursor, dropped };
constexpr std::size_t line_header = 5;

struct Record {
  std::uint32_t count;
  std::uint32_t order;  // From 1; 0 if the site has not reported.
  Triple group;
  std::uint32_t invocation;
  Triple index;
  Triple bound;
};
static_assert(sizeof(Record) == LogLayout::record_size * 4);

Triple local_id(const LogLayout& layout, std::uint32_t index) {
  const auto [x, y, z] = layout.group_size;
  return {index % x, index / x % y, index / x / y};
}

template <class Numbers>
std::string spell(const Numbers& numbers) {
  return numbers.size() == 1 ? fmt::format("{}", numbers[0])
                             : fmt::format("({})", fmt::join(numbers, ", "));
}

std::string place(const std::string& file, std::uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

// The path from a shared variable to one of its cells. It also fills the index and bound.
std::string path_to_cell(const Shadowed& shared, std::uint32_t cell, Finding& finding) {
  std::string path = finding.variable;
  const Member* type = &shared.type;
  cell -= shared.first_cell;
  while (type->shape != Shape::scalar && (type->shape != Shape::vector || shared.by_component)) {
    const Member* part = type->members.data();
    if (type->shape == Shape::structure) {
      for (; part != &type->members.back() && cell >= count_cells(*part, shared.by_component);
           ++part) {
        cell -= count_cells(*part, shared.by_component);
      }
      path += "." + part->name;
    } else if (type->shape == Shape::vector) {
      path += fmt::format(".{}", "xyzw"[cell % 4]);
    } else {
      const std::uint32_t size = count_cells(*part, shared.by_component);
      finding.index.push_back(cell / size);
      finding.bound.push_back(type->count);
      path += fmt::format("[{}]", cell / size);
      cell %= size;
    }
    type = part;
  }
  return path;
}

void describe(const LogLayout& layout, const Site& site, const Record& record, Finding& finding) {
  const auto take_index = [&] {
    for (std::uint32_t i = 0; i < site.dimensions; ++i) {
      finding.index.push_back(site.is_signed
                                  ? std::int64_t{static_cast<std::int32_t>(record.index[i])}
                                  : std::int64_t{record.index[i]});
    }
  };
  switch (site.kind) {
    case Kind::out_of_range:
    case Kind::out_of_range_fetch:
      take_index();
      finding.bound.assign(record.bound.begin(), record.bound.begin() + site.dimensions);
      finding.message = fmt::format("out-of-range {} '{}': index {}, bound {}{}", site.text,
                                    site.variable, spell(finding.index), spell(finding.bound),
                                    finding.failure ? "" : "; it gives zero");
      break;
    case Kind::runaway_loop:
    case Kind::loop_cut:
      finding.other_file = site.body_file;
      finding.other_line = site.body_line;
      if (site.kind == Kind::runaway_loop) finding.bound = {record.bound[0]};
      finding.message =
          site.kind == Kind::runaway_loop
              ? fmt::format("runaway loop: it was stopped after a budget of {} iterations",
                            record.bound[0])
              : "the driver left this loop early, as Mesa 22 does after 65535 iterations in an "
                "invocation";
      if (site.body_line != 0)
        finding.message += "; its body starts at " + place(site.body_file, site.body_line);
      break;
    case Kind::race: {
      const Site& other = layout.sites[layout.access_sites.at(record.bound[0] / 2)];
      finding.other_file = other.file;
      finding.other_line = other.line;
      finding.message = fmt::format(
          "race on shared '{}': no barrier() separates this {} from the {} at {} by {}",
          path_to_cell(layout.shared[site.shared], record.index[0], finding), site.text, other.text,
          place(other.file, other.line),
          layout.actors_are_subgroups ? fmt::format("subgroup {}", record.bound[1])
                                      : "invocation " + spell(local_id(layout, record.bound[1])));
      break;
    }
    case Kind::uninitialized_read:
      finding.message =
          fmt::format("{} of shared '{}', which nothing has written", site.text,
                      path_to_cell(layout.shared[site.shared], record.index[0], finding));
      break;
    case Kind::non_finite: {
      take_index();
      const bool is_nan = (record.bound[0] & ~record.bound[1] & 0x7fffffffU) != 0;
      finding.message = fmt::format(
          "{} stored to '{}'{}",
          is_nan                        ? "NaN"
          : record.bound[0] >> 31U != 0 ? "-infinity"
                                        : "infinity",
          site.variable, finding.index.empty() ? "" : " at index " + spell(finding.index));
      break;
    }
    default: finding.message = "assertion failed";
  }
}

Finding at_site(const Site& site) {
  return {.kind = site.kind,
          .failure = site.kind != Kind::out_of_range_fetch && site.kind != Kind::print,
          .file = site.file,
          .line = site.line,
          .variable = site.variable};
}

// By work group and invocation, and within one invocation as it printed them.
std::vector<Logged> read_lines(const LogLayout& layout, std::span<const std::uint32_t> words) {
  std::vector<Logged> lines;
  while (words.size() >= line_header && words[0] != 0) {
    const Site& site = layout.sites.at(words[0] - 1);
    std::size_t size = line_header;
    for (const PrintedValue& value : site.values) size += value.count * size_of(value.scalar) / 4;
    if (size > words.size()) break;
    Finding& line = lines.emplace_back(Logged{at_site(site), &site}).finding;
    line.group = {words[1], words[2], words[3]};
    line.invocation = local_id(layout, words[4]);
    line.message = line.text = format_printf(site.text, site.values, words.subspan(line_header));
    words = words.subspan(size);
  }
  std::ranges::stable_sort(lines, {}, [](const Logged& logged) {
    const Finding& line = logged.finding;
    return std::array{line.group[2],      line.group[1],      line.group[0],
                      line.invocation[2], line.invocation[1], line.invocation[0]};
  });
  return lines;
}

}  // namespace

std::uint32_t count_cells(const Member& type, bool by_component) {
  if (type.shape == Shape::scalar || (type.shape == Shape::vector && !by_component)) return 1;
  std::uint32_t total = 0;
  for (const Member& part : type.members) total += count_cells(part, by_component);
  return type.shape == Shape::structure ? total : total * type.count;
}

std::uint32_t printed_words(const LogLayout& layout, std::span<const std::uint32_t> records) {
  return std::min(records[print_cursor], layout.print_size);
}

std::vector<Logged> read_log(const LogLayout& layout, std::span<const std::uint32_t> records,
                             std::span<const std::uint32_t> printed) {
  std::vector<Logged> findings = read_lines(layout, printed);
  if (records[dropped] != 0) {
    const Site& site = *std::ranges::find(layout.sites, Kind::print, &Site::kind);
    findings.push_back(
        {{.kind = Kind::dropped, .failure = false, .file = site.file, .count = records[dropped]},
         &site});
  }
  const std::span list(reinterpret_cast<const Record*>(&records[LogLayout::header_size]),
                       layout.sites.size());
  std::uint32_t first_non_finite = ~0U;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i].order != 0 && layout.sites[i].kind == Kind::non_finite)
      first_non_finite = std::min(first_non_finite, list[i].order);
  }
  const auto lines = std::ssize(findings);
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Site& site = layout.sites[i];
    if (list[i].order == 0 || (site.kind == Kind::non_finite && list[i].order != first_non_finite))
      continue;
    Finding& finding = findings.emplace_back(Logged{at_site(site), &site}).finding;
    finding.group = list[i].group;
    finding.invocation = local_id(layout, list[i].invocation);
    finding.count = list[i].count;
    describe(layout, site, list[i], finding);
  }
  std::ranges::stable_sort(findings.begin() + lines, findings.end(), {}, [](const Logged& each) {
    return std::tie(each.finding.file, each.finding.line);
  });
  return findings;
}

void complete_message(Finding& finding, std::string_view step) {
  if (finding.kind == Kind::dropped) {
    finding.message = fmt::format("{}: {} printed lines did not fit and were dropped [{}]",
                                  finding.file, finding.count, step);
    return;
  }
  if (finding.kind == Kind::not_judged) {
    finding.message = fmt::format("{}: {} [{}]", finding.file, finding.message, step);
    return;
  }
  finding.message =
      fmt::format("{}: {} [group {}, invocation {}, {}{}]", place(finding.file, finding.line),
                  finding.message, spell(finding.group), spell(finding.invocation), step,
                  finding.count > 1 ? fmt::format(", {} times", finding.count) : "");
}

}  // namespace crosskern::detail
