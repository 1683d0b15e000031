#include "conformance/shrink/shrink.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "conformance/session/jobs.hpp"
#include "conformance/session/run_case.hpp"
#include "conformance/shrink/draft.hpp"
#include "conformance/shrink/examiner.hpp"
#include "conformance/shrink/glsl_edits.hpp"
#include "support/fail.hpp"
#include "support/shader_text.hpp"
#include "support/text.hpp"
#include "support/timer.hpp"

namespace crosskern::conformance {
namespace shrink {
namespace {

using Stage = Verdict::Stage;
using support::fail;

bool has_failed(Status status) { return status == Status::wrong || status == Status::crashed; }

std::size_t lines_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// Each accepted candidate weighs less than the last, so shrinking ends. A name weighs more than a
/// number, since it keeps a declaration alive.
std::tuple<std::size_t, std::size_t, std::string> weight(const std::string& text) {
  std::size_t sum = 12 * lines_in(text);
  for (const std::string& token : split_glsl(text))
    sum += is_name(token) && token != "true" ? 2 : 1;
  return {sum, text.size(), text};
}

/// Tries one change after the other, and keeps each with which the case fails as before.
class Reducer {
 public:
  Reducer(Examiner& examiner, Verdict failure, Node draft,
          std::function<void(const ShrinkProgress&)> show)
      : examiner_(examiner),
        failure_(std::move(failure)),
        draft_(std::move(draft)),
        text_(to_toml(draft_)),
        progress_{0, lines_in(text_), lines_in(text_)},
        show_(std::move(show)) {}

  void run() {
    for (std::string before; text_ != before && interruption() == 0;) {
      before = text_;
      change_data();
      for (std::size_t source = sources_of(draft_).size(); source-- != 0;) {
        if (support::is_spirv_assembly(*sources_of(draft_)[source])) {
          remove_lines(source);
          continue;
        }
        // Removals are cheap and do most, and each other kind of edit makes room for more of them.
        for (const auto kind : {&Edits::removals, &Edits::unwrappings, &Edits::removals,
                                &Edits::expressions, &Edits::removals, &Edits::details}) {
          edit_glsl(source, kind);
        }
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Verdict& failure() const { return failure_; }
  [[nodiscard]] const ShrinkProgress& progress() const { return progress_; }

 private:
  bool accept(const Change& change) {
    Node candidate = draft_;
    change(candidate);
    prune(candidate);
    std::string text = to_toml(candidate);
    if (weight(text) >= weight(text_) || !tried_.insert(std::hash<std::string>()(text)).second)
      return false;
    ++progress_.tries;
    show_(progress_);
    Verdict verdict = examiner_.examine(text, failure_.stage);
    if (!verdict.is_like(failure_) || interruption() != 0) return false;
    failure_ = std::move(verdict);
    draft_ = std::move(candidate);
    text_ = std::move(text);
    progress_.lines = lines_in(text_);
    return true;
  }

  /// After a success the list is made anew, and the tries go on from the same place in it.
  template <class Find, class Try>
  void try_each(const Find& find, const Try& attempt) {
    auto list = find();
    for (std::size_t i = 0; i < list.size() && interruption() == 0;) {
      if (attempt(list[i])) {
        list = find();
      } else {
        ++i;
      }
    }
  }

  void change_data() {
    try_each([&] { return find_changes(draft_); },
             [&](const Change& change) { return accept(change); });
  }

  bool accept_source(std::size_t source, const std::string& code) {
    return accept([&](Node& draft) { *sources_of(draft)[source] = code; });
  }

  void edit_glsl(std::size_t source, std::vector<Edit> Edits::*kind) {
    Tokens tokens;
    const auto find = [&] {
      tokens = split_glsl(*sources_of(draft_)[source]);
      return find_edits(tokens).*kind;
    };
    try_each(find, [&](const Edit& edit) {
      return accept_source(source, join_glsl(edited(tokens, edit)));
    });
  }

  void remove_lines(std::size_t source) {
    Tokens lines;
    const auto find = [&] {
      lines.clear();
      std::vector<Span> spans;
      for (const std::string_view line : support::split(*sources_of(draft_)[source], '\n')) {
        spans.push_back({lines.size(), lines.size() + 1});
        lines.push_back(std::string(line) + '\n');
      }
      std::vector<Edit> edits;
      add_removals(spans, edits);
      // An id cannot go without its name and decorations.
      for (std::size_t i = lines.size(); i-- != 0;) {
        const std::size_t start = lines[i].find('%');
        const std::size_t end = lines[i].find(" = ");
        if (end == std::string::npos || start > end) continue;
        Edit& edit = edits.emplace_back(Edit{{spans[i]}});
        for (std::size_t k = 0; k < i; ++k) {
          if (support::contains(lines[k], " " + lines[i].substr(start, end - start + 1)))
            edit.push_back({spans[k]});
        }
      }
      return edits;
    };
    try_each(find, [&](const Edit& edit) {
      std::string code;
      for (const std::string& line : edited(lines, edit)) code += line;
      return support::is_spirv_assembly(code) && accept_source(source, code);
    });
  }

  Examiner& examiner_;
  Verdict failure_;
  Node draft_;
  std::string text_;
  std::set<std::size_t> tried_;
  ShrinkProgress progress_;
  std::function<void(const ShrinkProgress&)> show_;
};

/// The first variant that fails, and the devices that show it.
struct Start {
  ReadOptions read;
  SessionOptions session;
  std::string devices;
};

Start find_failure(const std::string& file, const ShrinkOptions& options) {
  CaseJobOptions how{.sweep = options.sweep, .frozen = options.frozen};
  how.run = [](const Case& test, Attempt& attempt, const std::optional<OutFolder>&) {
    run_case(test, attempt, {});
  };
  const Report report = run_session(case_jobs({file}, how, nullptr), options.session);
  if (report.interrupted) fail(Errc::invalid_argument, "{}: interrupted before it had run", file);
  for (const Row& row : report.rows) {
    const auto failed = std::ranges::find_if(row.cells, has_failed, &Cell::status);
    if (failed == row.cells.end() && !row.disagree) continue;
    Start start{{.variant = row.variant, .frozen = options.frozen}, options.session};
    std::erase_if(start.session.targets, [&](const Target& target) {
      const Cell* cell = row.cell(target.label);
      return failed != row.cells.end() ? cell != &*failed
                                       : cell == nullptr || cell->status != Status::pass;
    });
    for (const Target& target : start.session.targets) {
      const Column& column = *std::ranges::find(report.columns, target.label, &Column::label);
      start.devices += fmt::format("{}{} ({}, {})", start.devices.empty() ? "" : " and ",
                                   column.device, column.backend, column.driver);
    }
    return start;
  }
  for (const Row& row : report.rows) {
    if (std::ranges::count(row.cells, Status::pass, &Cell::status) != 0) continue;
    fail(row.status == Status::unsupported ? Errc::unsupported : Errc::invalid_argument,
         "{}\n{}: it is {}, and only a case that is wrong or crashes can be shrunk",
         row.cells.empty() ? row.message : row.cells[0].message, file, name(row.status));
  }
  fail(Errc::invalid_argument, "{}: it passes, so there is nothing to shrink", file);
}

struct Beginning {
  std::string text;
  Verdict failure;
  bool is_disputed = false;
  double seconds = 0;  ///< That it took to fail.
};

/// At the closest scrutiny that the case passes, or else at the one that `run` has.
Beginning examine_first(Examiner& examiner, const std::string& flat, const std::string& file) {
  Node draft = parse_document(flat, file);
  prune(draft);
  Beginning beginning{to_toml(draft)};
  for (examiner.scrutiny = 0;; ++examiner.scrutiny) {
    const support::Stopwatch watch;
    beginning.failure = examiner.examine(beginning.text);
    beginning.seconds = watch.seconds();
    if (beginning.failure.stage != Stage::reference ||
        examiner.scrutiny + 1 == Examiner::scrutinies)
      return beginning;
  }
}

Beginning begin(Examiner& examiner, const std::string& file, const ReadOptions& read) {
  const std::string original = load_case_text(file);
  std::string flat;
  try {
    flat = examiner.flatten(original, read, false);
  } catch (const Error&) {
    // Reading compiles, so one of its shaders may be all that it takes.
    for (std::size_t index = 0; const auto single = examiner.single_shader(original, read, index);
         ++index) {
      const Verdict verdict = examiner.examine(*single, Stage::reading);
      if (verdict.status == Status::crashed) return {*single, verdict};
    }
    throw;
  }
  Beginning beginning = examine_first(examiner, flat, file);
  if (beginning.failure.status == Status::pass) {
    flat = examiner.flatten(original, read, true);
    if (flat.empty()) {
      fail(Errc::invalid_argument,
           "{}: the reference finds no fault in the device's result, and no listed value is wrong "
           "in its place. "
           "Look at the shader and the expectation, with `crosskern explain`",
           file);
    }
    beginning = examine_first(examiner, flat, file);
    beginning.is_disputed = true;
  }
  if (!has_failed(beginning.failure.status)) {
    fail(Errc::invalid_argument, "{}: it cannot be shrunk: {}", file,
         beginning.failure.status == Status::pass ? "it does not fail every time"
                                                  : beginning.failure.message);
  }
  return beginning;
}

std::string describe(const Verdict& failure, bool is_disputed, const std::string& devices) {
  const std::string first_line = failure.message.substr(0, failure.message.find('\n'));
  if (is_disputed) {
    return "It gives the same value as the original, against the same expectation. The reference "
           "does not contradict the device. Unless it leaves that value undecided, the fault is in "
           "the shader, its compiler or the expectation.";
  }
  if (failure.stage == Stage::reading) return "Compiling it fails.";
  if (failure.stage == Stage::reference && failure.status == Status::wrong)
    return fmt::format("The fault is the shader's own: {}.", failure.kind);
  return fmt::format("It {} on {}.", failure.status == Status::wrong ? "is wrong" : "crashes",
                     failure.stage == Stage::reference ? "the reference" : devices);
}

}  // namespace
}  // namespace shrink

Shrunk shrink_case(const std::string& file, const ShrinkOptions& options,
                   const std::function<void(const ShrinkProgress&)>& progress) {
  using namespace shrink;
  const Start start = find_failure(file, options);
  Examiner examiner(start.session, file);
  const Beginning beginning = begin(examiner, file, start.read);
  // A candidate that takes the reference much longer than the original has a loop that is broken.
  const support::Stopwatch watch;
  examiner.examine(beginning.text, std::min(beginning.failure.stage, Stage::reference));
  examiner.patience = 3 + 5 * watch.seconds();
  if (!support::contains(beginning.failure.kind, "timed out"))
    examiner.device_patience = 3 + 3 * beginning.seconds;

  Reducer reducer(examiner, beginning.failure, parse_document(beginning.text, file), progress);
  reducer.run();
  const Verdict& failure = reducer.failure();
  Shrunk shrunk{reducer.text(), describe(failure, beginning.is_disputed, start.devices), "",
                reducer.progress()};
  const std::string comment = "# " + shrunk.failure + "\n";
  examiner.patience = 0;
  shrunk.signal = interruption();
  if (shrunk.signal != 0) {
    // No worker answers any more. The reference still judges the case.
    if (options.amber) shrunk.no_amber = "it was interrupted";
    shrunk.text.insert(0, comment);
    return shrunk;
  }
  if (options.amber) {
    try {
      shrunk.text = "#!amber\n" + comment + examiner.amber(shrunk.text, failure);
      shrunk.progress.lines = lines_in(shrunk.text);
      return shrunk;
    } catch (const Error& error) {
      shrunk.no_amber = error.what();
    }
  }
  if (failure.stage == Stage::device && failure.status == Status::wrong) {
    const std::string entries = examiner.expectations(shrunk.text);
    Node draft = parse_document(shrunk.text, file);
    if (!entries.empty()) set_expectations(draft, parse_document(entries, file));
    shrunk.text = to_toml(draft);
  }
  shrunk.text.insert(0, comment);
  shrunk.progress.lines = lines_in(shrunk.text);
  return shrunk;
}

}  // namespace crosskern::conformance
