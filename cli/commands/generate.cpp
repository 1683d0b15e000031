// `crosskern generate`: writes random cases.
#include "conformance/generate/generate.hpp"

#include <fmt/format.h>

#include <charconv>

#include "cli/sessions.hpp"
#include "cli/terminal.hpp"
#include "support/file.hpp"

namespace crosskern::cli {
namespace {

constexpr std::uint64_t most_seeds = 1'000'000;

std::pair<std::uint64_t, std::uint64_t> parse_seeds(const std::string& text) {
  std::uint64_t first = 0;
  const char* end = text.data() + text.size();
  std::from_chars_result read = std::from_chars(text.data(), end, first);
  std::uint64_t last = first;
  if (read.ec == std::errc() && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
  if (read.ec != std::errc() || read.ptr != end || last < first)
    refuse(fmt::format("--seeds {} is not a number, or A-B with A up to B", text));
  if (last - first >= most_seeds)
    refuse(fmt::format("--seeds {} is more than {} cases", text, most_seeds));
  return {first, last};
}

}  // namespace

int generate_command(const Options& options) {
  const auto [first, last] = parse_seeds(options.seeds);
  const std::uint64_t count = last - first + 1;
  {
    ProgressLine line;
    for (std::uint64_t done = 0; done < count; ++done) {
      const auto path =
          std::filesystem::path(options.out) / fmt::format("seed_{:06}.toml", first + done);
      line.show(done, count, path.string());
      const std::string text = conformance::generate_case(first + done);
      std::error_code ignored;
      if (!std::filesystem::exists(path, ignored)) {
        support::write_file(path, text);
      } else if (support::read_file(path, support::max_text_size) != text) {
        refuse(fmt::format("{} holds something else, so it is not written over", path.string()));
      }
    }
  }
  print(fmt::format("{} {} in {}\n", count, count == 1 ? "case" : "cases", printable(options.out)));
  return 0;
}

}  // namespace crosskern::cli
