#include "conformance/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/crc.hpp>
#include <filesystem>

namespace crosskern::conformance {

std::string_view name(Status status) {
  constexpr std::array<std::string_view, 6> names{"pass",        "wrong",   "invalid",
                                                  "unsupported", "crashed", "unchecked"};
  const auto index = static_cast<std::size_t>(status);
  return index < names.size() ? names[index] : "unknown";
}

Status status_of(Errc code) {
  switch (code) {
    case Errc::invalid_argument:
    case Errc::invalid_shader:
    case Errc::interface_mismatch:
    case Errc::io: return Status::invalid;
    case Errc::no_device:
    case Errc::unsupported:
    case Errc::limit_exceeded:
    case Errc::out_of_memory: return Status::unsupported;
    case Errc::check_failed: return Status::wrong;
    case Errc::device_lost:
    case Errc::timeout:
    case Errc::driver:
    case Errc::internal: break;
  }
  return Status::crashed;
}

Status worst(Status a, Status b) {
  for (const Status status :
       {Status::crashed, Status::invalid, Status::wrong, Status::unchecked, Status::unsupported}) {
    if (a == status || b == status) return status;
  }
  return Status::pass;
}

Column describe_column(std::string label, const DeviceInfo& info) {
  return {std::move(label), std::string(name(info.backend)),
          info.name,        info.driver,
          info.api_version, info.software,
          info.uuid};
}

std::optional<std::string> different_devices(const std::vector<Column>& columns) {
  if (columns.size() != 2) return std::nullopt;
  const Column& a = columns[0];
  const Column& b = columns[1];
  if (a.backend == b.backend || a.device.empty() || b.device.empty()) return std::nullopt;
  if (a.software && b.software && a.device == b.device) return std::nullopt;
  if (a.uuid.empty() || b.uuid.empty()) {
    return fmt::format("{} and {} may not be on the same GPU: the driver of {} gives no UUID",
                       a.label, b.label, (a.uuid.empty() ? a : b).label);
  }
  if (a.uuid == b.uuid) return std::nullopt;
  return fmt::format("{} and {} are not on the same GPU: their UUIDs are {} and {}", a.label,
                     b.label, a.uuid, b.uuid);
}

std::string Cell::full_message() const {
  std::string text;
  for (const Note& note : notes) text += note.finding.failure ? note.finding.message + "\n" : "";
  if (message.empty() && !text.empty()) text.pop_back();
  return text + message;
}

std::string Row::name() const {
  std::string text = file;
  for (std::size_t i = 0; i < variant.size(); ++i) {
    text += fmt::format("{}{}={}", i == 0 ? '[' : ',', variant[i].first, variant[i].second);
  }
  return variant.empty() ? text : text + "]";
}

std::string Row::short_name() const {
  return Row{.file = std::filesystem::path(file).filename().string(), .variant = variant}.name();
}

std::string digest(std::string_view bytes) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true> crc;  // CRC-64/XZ
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:016x}", crc.checksum());
}

const Cell* Row::cell(std::string_view column) const {
  const auto found = std::ranges::find(cells, column, &Cell::column);
  return found == cells.end() ? nullptr : &*found;
}

void Row::settle() {
  if (cells.empty()) return;
  status = disagree ? Status::wrong : Status::pass;
  for (const Cell& one : cells) status = worst(status, one.status);
}

Status overall_status(const Report& report, bool allow_unsupported) {
  Status status = Status::pass;
  bool ran = false;
  for (const Row& row : report.rows) {
    if (row.cells.empty()) status = worst(status, row.status);
    if (row.disagree) status = worst(status, Status::wrong);
    for (const Cell& cell : row.cells) {
      if (cell.known_failure.empty()) status = worst(status, cell.status);
      ran = ran || cell.status != Status::unsupported;
    }
  }
  return status == Status::unsupported && allow_unsupported && ran ? Status::pass : status;
}

}  // namespace crosskern::conformance
