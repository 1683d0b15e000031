#include "conformance/session/out_folder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/report/report.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {

namespace fs = std::filesystem;

std::string file_name(std::string_view name) {
  constexpr std::size_t longest = 200;  // Of 255, which leaves room for endings.
  std::string safe;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool starts_character = (byte & 0xc0U) != 0x80;
    if (safe.size() >= longest + (starts_character ? 0 : 3)) return safe + "-" + digest(name);
    const bool plain = byte >= ' ' && c != '/' && c != '%' && (c != '.' || !safe.empty());
    safe += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return safe;
}

OutFolder::OutFolder(const fs::path& folder, std::string_view case_name, const Inputs& inputs)
    : folder_(folder),
      list_(folder / ("." + file_name(case_name) + ".written")),
      inputs_(&inputs) {}

std::string OutFolder::listed() const {
  std::error_code ignored;
  return fs::is_regular_file(list_, ignored) ? support::read_file(list_, support::max_text_size)
                                             : "";
}

void OutFolder::clear(const std::vector<std::string>& subfolders) const {
  const std::string before = listed();
  std::string kept;
  for (const std::string_view line : support::split(before, '\n')) {
    const fs::path relative(line);
    if (std::ranges::count(subfolders, relative.parent_path().string()) == 0) {
      kept.append(line).push_back('\n');
    } else if (!inputs_->contains(folder_ / relative)) {
      remove(relative);
    }
  }
  if (kept != before) support::write_file(list_, kept);
}

void OutFolder::remove(const fs::path& relative) const {
  std::error_code error;
  if (!fs::is_regular_file(folder_ / relative, error) || fs::remove(folder_ / relative, error))
    return;
  throw Error(Errc::io, fmt::format("{}: cannot remove this earlier result: {}",
                                    (folder_ / relative).string(), error.message()));
}

void OutFolder::claim(const fs::path& relative) const {
  check(relative);
  remove(relative);
}

void OutFolder::check(const fs::path& relative) const {
  if (!inputs_->contains(folder_ / relative)) return;
  throw Error(Errc::invalid_argument,
              fmt::format("--out would write over {}, which this run reads; move that file, or "
                          "name another folder",
                          (folder_ / relative).string()));
}

void OutFolder::write(const fs::path& relative, std::string_view bytes) const {
  check(relative);
  const std::string line = relative.string() + "\n";
  if (std::error_code ignored; fs::exists(list_, ignored)) {
    support::append_file(list_, line);
  } else {
    support::write_file(list_, line);
  }
  support::write_file(folder_ / relative, bytes);
}

}  // namespace crosskern::conformance
