#include "support/preamble.hpp"

#include <fmt/format.h>

#include "support/file.hpp"

namespace crosskern::support {
namespace {

constexpr std::string_view before_name = "#line 1 \"";
constexpr std::string_view after_name = "\"\n";

}  // namespace

std::string load_preamble(const std::filesystem::path& path) {
  return fmt::format("{}{}{}{}", before_name, path.string(), after_name, read_text(path));
}

Source preamble_of(const CompileOptions& options) {
  const std::string& text = options.preamble;
  const std::size_t end = text.find(after_name, before_name.size() + 1);
  if (!text.starts_with(before_name) || end >= text.find('\n'))
    return {text, std::string(unnamed_preamble)};
  return {text.substr(end + after_name.size()),
          text.substr(before_name.size(), end - before_name.size())};
}

}  // namespace crosskern::support
