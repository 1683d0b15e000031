#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <crosskern/error.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>

#include "support/text.hpp"

namespace crosskern::cli {
namespace {

using support::environment;

bool is_terminal(int file) { return isatty(file) != 0 && environment("TERM") != "dumb"; }

std::size_t terminal_width(int file) {
  if (const long columns = std::atol(environment("COLUMNS").c_str()); columns > 0) {
    return static_cast<std::size_t>(std::max(columns, 20L));
  }
  winsize size{};
  return ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col > 0
             ? std::max<std::size_t>(size.ws_col, 20)
             : SIZE_MAX;
}

/// While it lives, this thread's C functions take text for UTF-8, whatever the user's locale is.
class Utf8 {
 public:
  Utf8() {
    static const auto locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    before_ = uselocale(locale);
  }
  Utf8(const Utf8&) = delete;
  Utf8& operator=(const Utf8&) = delete;
  ~Utf8() { uselocale(before_); }

 private:
  locale_t before_;
};

/// The first character and its length in bytes, which is 0 unless it is UTF-8 that XML allows.
std::pair<wchar_t, std::size_t> decode(std::string_view text) {
  const Utf8 utf8;
  wchar_t code = 0;
  std::mbstate_t state{};
  const std::size_t size = std::mbrtowc(&code, text.data(), text.size(), &state);
  const bool valid = size <= text.size() && code <= 0x10ffff && (code | 1) != 0xffff;
  return {code, valid ? size : 0};
}

/// How many bytes of printable text fit in `columns`, and how many columns they take.
std::pair<std::size_t, std::size_t> fit(std::string_view text, std::size_t columns = SIZE_MAX) {
  const Utf8 utf8;
  std::size_t bytes = 0;
  std::size_t used = 0;
  while (bytes < text.size()) {
    const auto [code, size] = decode(text.substr(bytes));
    const std::size_t width = size == 0 ? 1 : std::abs(wcwidth(code));  // It gives -1 if unknown.
    if (width > columns - used) break;
    used += width;
    bytes += std::max<std::size_t>(size, 1);
  }
  return {bytes, used};
}

std::size_t width_of(std::string_view text) { return fit(text).second; }

}  // namespace

std::string printable(std::string_view text, bool keep_lines) {
  std::string out;
  while (!text.empty()) {
    const auto [code, size] = decode(text);
    const bool control =
        code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e);
    const bool keep = size != 0 && (!control || (keep_lines && code == '\n'));
    const std::string_view bytes = text.substr(0, std::max<std::size_t>(size, 1));
    for (const char c : bytes) {
      out += keep        ? std::string(1, c)
             : c == '\t' ? "  "
                         : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    text.remove_prefix(bytes.size());
  }
  return out;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(Errc::io, fmt::format("standard output: {}", std::strerror(errno)));
  }
}

void print_error(std::string_view message) {
  std::fprintf(stderr, "crosskern: %s\n", printable(message, true).c_str());
}

Terminal::Terminal()
    : width_(terminal_width(STDOUT_FILENO)),
      colour_(is_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty()) {}

std::string Terminal::paint(const Text& text) const {
  constexpr std::array codes{"", "32", "1;31", "33", "2", "1"};
  if (!colour_ || text.tone == Tone::plain || text.text.empty()) return text.text;
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(text.tone)), text.text);
}

std::string Terminal::paragraph(const Text& text, std::size_t indent) const {
  const std::string clean = printable(text.text, true);
  std::string out;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::string_view whole = rest.substr(0, rest.find('\n'));
    std::string_view line = whole.substr(0, fit(whole, width_ - indent).first);
    if (const std::size_t space = whole.rfind(' ', line.size());
        line.size() < whole.size() && space != std::string_view::npos && space > 0) {
      line = line.substr(0, space);
    }
    out += std::string(indent, ' ') + paint({std::string(line), text.tone}) + "\n";
    rest.remove_prefix(line.size());
    if (rest.starts_with(' ') || rest.starts_with('\n')) rest.remove_prefix(1);
  }
  return out;
}

std::string Terminal::table(std::vector<std::vector<Text>> rows) const {
  constexpr std::size_t gap = 2;
  std::vector<std::size_t> widths;
  for (std::vector<Text>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i].text = printable(row[i].text);
      if (&row == rows.data()) row[i].tone = Tone::strong;
      widths[i] = std::max(widths[i], width_of(row[i].text));
    }
  }
  std::size_t rest = 0;
  for (std::size_t i = 1; i < widths.size(); ++i) rest += widths[i] == 0 ? 0 : gap + widths[i];
  widths[0] = std::min(widths[0], width_ - std::min(rest, width_));

  std::string out;
  for (std::vector<Text>& row : rows) {
    const bool apart = width_of(row[0].text) > widths[0];
    if (apart && row[0].tone == Tone::faint) row[0] = {};
    out += apart ? paragraph(row[0]) : paint(row[0]);
    std::size_t column = apart ? 0 : width_of(row[0].text);
    std::size_t start = widths[0];
    for (std::size_t i = 1; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      // Columns that do not fit go on to a further line, at the same place in every row.
      if (start + gap + widths[i] > width_) start = gap;
      const std::size_t at = start + gap;
      start = at + widths[i];
      if (row[i].text.empty()) continue;
      if (column >= at) out += '\n';
      if (column >= at) column = 0;
      if (start > width_) {
        out += (column != 0 ? "\n" : "") + paragraph(row[i], at);
        column = 0;
        continue;
      }
      out += std::string(at - column, ' ') + paint(row[i]);
      column = at + width_of(row[i].text);
    }
    if (column != 0) out += '\n';
  }
  return out;
}

ProgressLine::ProgressLine()
    : live_(is_terminal(STDERR_FILENO)), last_(std::chrono::steady_clock::now()) {}

ProgressLine::~ProgressLine() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::show(std::size_t done, std::size_t total, const std::string& name) {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_ < std::chrono::milliseconds(live_ ? 150 : 10'000)) return;
  last_ = now;
  const std::string line = fmt::format("[{}/{}] {}", done, total, printable(name));
  if (live_) {
    const std::string shown = line.substr(0, fit(line, terminal_width(STDERR_FILENO) - 1).first);
    std::fprintf(stderr, "\r%s\x1b[K", shown.c_str());
    drawn_ = true;
  } else {
    std::fprintf(stderr, "%s\n", line.c_str());
  }
}

}  // namespace crosskern::cli
