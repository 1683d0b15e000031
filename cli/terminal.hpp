// Text for people: tables that fit, colour where it is wanted, and progress.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::cli {

/// Valid UTF-8 in which control characters, except line ends if kept, are spelt `\xNN`.
std::string printable(std::string_view text, bool keep_lines = false);

/// Throws Errc::io if standard output does not take it.
void print(std::string_view text);
void print_error(std::string_view message);

enum class Tone : std::uint8_t { plain, good, bad, warning, faint, strong };

struct Text {
  Text(std::string words = {}, Tone colour = Tone::plain) : text(std::move(words)), tone(colour) {}
  Text(const char* words) : text(words) {}
  std::string text;
  Tone tone = Tone::plain;
};

/// What standard output can show. A pipe has no colour, and no width unless COLUMNS gives one.
class Terminal {
 public:
  Terminal();

  /// Ends with a line end. Long lines are folded at spaces.
  [[nodiscard]] std::string paragraph(const Text& text, std::size_t indent = 0) const;
  /// The first row is the header. Where the first column does not fit it gets lines of its own,
  /// or is left out if it is faint.
  [[nodiscard]] std::string table(std::vector<std::vector<Text>> rows) const;

 private:
  [[nodiscard]] std::string paint(const Text& text) const;

  std::size_t width_ = SIZE_MAX;
  bool colour_ = false;
};

/// On standard error: one line that a terminal redraws, or else a line every ten seconds.
class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(std::size_t done, std::size_t total, const std::string& name);

 private:
  bool live_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_;
};

}  // namespace crosskern::cli
