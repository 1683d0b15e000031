#include "conformance/shrink/examiner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "conformance/session/run_case.hpp"
#include "conformance/shrink/amber_writer.hpp"
#include "conformance/shrink/flatten.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::conformance::shrink {
namespace {

using Stage = Verdict::Stage;

constexpr int reference_stage = -3;
constexpr std::uint32_t short_loop_budget = 4096;

// A parent and its worker are one program, so plain data travels as its bytes.
void put(std::string& out, const std::string& text) { support::append_part(out, text); }
void put(std::string& out, const Bytes& bytes) {
  put(out, std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}
template <class Plain>
void put(std::string& out, const Plain& plain) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  put(out, std::string(reinterpret_cast<const char*>(&plain), sizeof plain));
}
void take(std::string_view& in, std::string& text) { text = support::take_part(in); }
void take(std::string_view& in, Bytes& bytes) {
  const auto part = std::as_bytes(std::span(support::take_part(in)));
  bytes.assign(part.begin(), part.end());
}
template <class Plain>
void take(std::string_view& in, Plain& plain) {
  std::memcpy(static_cast<void*>(&plain), support::take_part(in).data(), sizeof plain);
}

template <class... Parts>
std::string pack(const Parts&... parts) {
  std::string out;
  (put(out, parts), ...);
  return out;
}
template <class... Parts>
void unpack(std::string_view in, Parts&... parts) {
  (take(in, parts), ...);
}

/// The words of a message's first line, without its places, numbers and quoted names.
std::string gist(std::string_view message) {
  std::string words;
  for (const std::string_view word : support::split(message.substr(0, message.find('\n')), ' ')) {
    const bool is_signal = words.ends_with("signal ");
    if (is_signal || word.find_first_of("0123456789'\"/%") == std::string_view::npos)
      (words += word) += ' ';
  }
  return words;
}

Verdict verdict_of(Stage stage, const Cell& cell) {
  Verdict verdict{stage, cell.status, cell.status == Status::wrong ? "" : gist(cell.message),
                  cell.full_message()};
  if (cell.status != Status::wrong) return verdict;
  std::set<std::string_view> kinds;
  for (const Note& note : cell.notes) {
    if (note.finding.failure) kinds.insert(name(note.finding.kind));
  }
  for (const std::string_view kind : kinds)
    verdict.kind += fmt::format("{}{}", verdict.kind.empty() ? "" : ", ", kind);
  return verdict;
}

Dispute unpack_dispute(std::string_view text) {
  Dispute d;
  unpack(text, d.storage, d.number, d.expected, d.result);
  return d;
}

/// Thrown to end the reading of a case at one of its shaders.
struct Found {
  std::string text;
};

}  // namespace

struct Examiner::Request {
  enum Command : std::uint8_t {
    flatten,
    flatten_disputed,
    single_shader,
    examine,
    expectations,
    amber
  };

  Command command = examine;
  std::string text;
  std::size_t number = 0;  ///< Of a shader, or the last stage.
  ReadOptions read{};
  unsigned scrutiny = 0;
  double patience = 0;
  double device_patience = 0;
  std::string dispute{};
};

Examiner::Examiner(SessionOptions options, std::string file)
    : file_(std::move(file)),
      options_(std::move(options)),
      devices_(options_),
      pool_(
          1,
          [this](std::string_view request, Watchdog& watchdog) { return serve(request, watchdog); },
          [this] {
            devices_.close();
            references_.clear();
          }) {
  for (unsigned level = 0; level < scrutinies; ++level) {
    SessionOptions& own = reference_options_.emplace_back(options_);
    own.targets = {{"reference", Backend::reference}};
    own.device.validate = false;
    Checks& checks = own.device.checks;
    checks.loops = false;
    if (level == 0) checks.loop_budget = std::min(checks.loop_budget, short_loop_budget);
    if (level < 2) checks.bounds = checks.races = true;
  }
  for (const SessionOptions& own : reference_options_)
    references_.push_back(std::make_unique<Devices>(own));
}

WorkerPool::Reply Examiner::call(const Request& request) {
  std::string variant;
  for (const auto& [name, value] : request.read.variant) variant += pack(name, value);
  const double seconds = patience > 0 ? patience : 10 * default_timeout;
  return pool_.call(pack(request.command, request.text, request.number, variant,
                         request.read.frozen, scrutiny, seconds, device_patience, dispute_),
                    seconds);
}

std::string Examiner::ask(const Request& request) {
  const WorkerPool::Reply reply = call(request);
  if (!reply.answer) support::fail(Errc::driver, "{}: {}", file_, reply.failure);
  std::optional<Errc> error;
  std::string text;
  unpack(*reply.answer, error, text);
  if (error) throw Error(*error, text);
  return text;
}

std::string Examiner::flatten(const std::string& text, const ReadOptions& options, bool disputed) {
  std::string flat;
  unpack(ask({disputed ? Request::flatten_disputed : Request::flatten, text, 0, options}), flat,
         dispute_);
  return flat;
}

std::optional<std::string> Examiner::single_shader(const std::string& text,
                                                   const ReadOptions& options, std::size_t index) {
  std::string single = ask({Request::single_shader, text, index, options});
  return single.empty() ? std::nullopt : std::optional(std::move(single));
}

std::string Examiner::expectations(const std::string& text) {
  return ask({Request::expectations, text});
}

std::string Examiner::amber(const std::string& text, const Verdict& failure) {
  const bool is_wrong = failure.stage == Stage::device && failure.status == Status::wrong;
  return ask({Request::amber, text, is_wrong ? 1U : 0U});
}

Verdict Examiner::examine(const std::string& text, Stage last) {
  const WorkerPool::Reply reply = call({Request::examine, text, static_cast<std::size_t>(last)});
  if (!reply.answer) {
    const Stage stage = reply.stage == WorkerPool::first_stage ? Stage::reading
                        : reply.stage == reference_stage       ? Stage::reference
                                                               : Stage::device;
    return {stage, Status::crashed, gist(reply.failure), reply.failure};
  }
  std::optional<Errc> error;
  std::string answer;
  unpack(*reply.answer, error, answer);
  if (error) return {Stage::reading, status_of(*error), gist(answer), answer};
  Verdict verdict;
  unpack(answer, verdict.stage, verdict.status, verdict.kind, verdict.message);
  return verdict;
}

std::string Examiner::serve(std::string_view packed, Watchdog& watchdog) {
  Request request;
  std::string variant;
  unpack(packed, request.command, request.text, request.number, variant, request.read.frozen,
         request.scrutiny, request.patience, request.device_patience, request.dispute);
  for (std::string_view rest = variant; !rest.empty();) {
    auto& [name, value] = request.read.variant.emplace_back();
    take(rest, name);
    take(rest, value);
  }
  request.read.cache = false;
  try {
    return pack(std::optional<Errc>(), answer(request, watchdog));
  } catch (const Found& found) {
    return pack(std::optional<Errc>(), found.text);
  } catch (const Error& error) {
    return pack(std::optional(error.code()), std::string(error.what()));
  }
}

std::string Examiner::answer(const Request& request, Watchdog& watchdog) {
  std::size_t shaders = 0;
  const CompilationLog log([&](const Compilation& compilation) {
    if (request.command == Request::single_shader && is_glsl(compilation) &&
        shaders++ == request.number)
      throw Found{shrink::flatten(compilation)};
  });
  Case test = read_case(request.text, file_, request.read);
  switch (request.command) {
    case Request::single_shader: return "";
    case Request::flatten: return pack(shrink::flatten(test, log), std::string());
    case Request::flatten_disputed: {
      const std::optional<Dispute> d = find_dispute(test, devices_.get(0));
      if (!d) return pack(std::string(), std::string());
      test.steps.resize(d->steps);
      return pack(shrink::flatten(test, log), pack(d->storage, d->number, d->expected, d->result));
    }
    case Request::examine: {
      const Verdict verdict = judge(std::move(test), request, watchdog);
      return pack(verdict.stage, verdict.status, verdict.kind, verdict.message);
    }
    case Request::expectations: {
      std::string text;
      for (const Expected& each : expected(test, request, watchdog))
        text += each.fits_type ? to_toml(test, each) : "";
      return text;
    }
    case Request::amber: break;
  }
  if (request.number == 0) return to_amber(test, log, {});
  const std::vector<Expected> known = expected(test, request, watchdog);
  if (known.empty())
    support::fail(
        Errc::unsupported,
        "AmberScript needs an expected value, and the reference decides none that is wrong here");
  return to_amber(test, log, known);
}

Attempt Examiner::attempt(bool on_reference, const Request& request, Watchdog& watchdog) {
  SessionOptions& options = on_reference ? reference_options_[request.scrutiny] : options_;
  const double seconds = on_reference ? request.patience : request.device_patience;
  if (seconds > 0) options.timeout = seconds;
  std::vector<std::size_t> targets(options.targets.size());
  std::iota(targets.begin(), targets.end(), 0);
  Row row{.file = file_};
  for (const Target& target : options.targets) row.cells.push_back({.column = target.label});
  return {options, on_reference ? *references_[request.scrutiny] : devices_,
          targets, watchdog,
          false,   std::move(row)};
}

/// Whether a lane exists, and so what is defined, depends on the device's size of subgroup.
void Examiner::fit_subgroups(Case& test, Watchdog& watchdog) {
  watchdog.watch(0, default_timeout);
  for (Program& program : test.programs) {
    if (program.options.subgroup_size == 0)
      program.options.subgroup_size = devices_.get(0).info().subgroup_size;
  }
}

Verdict Examiner::judge(Case test, const Request& request, Watchdog& watchdog) {
  const auto last = static_cast<Stage>(request.number);
  if (last == Stage::reading) return {last};
  test.may_run_alone = true;
  Case fitted = test;
  fit_subgroups(fitted, watchdog);
  Attempt first = attempt(true, request, watchdog);
  first.judging.plan_for(fitted);
  first.on(0, [&](const Device& device) {
    watchdog.watch(reference_stage, request.patience);
    Execution(fitted, device).run(false);
  });
  const Cell& cell = first.cell(0);
  if (cell.status != Status::pass || last == Stage::reference)
    return verdict_of(Stage::reference, cell);
  if (cell.reference->groups_run != cell.reference->groups)
    return {Stage::reference, Status::unchecked, "",
            "the reference cannot run all of it; try --reference-budget all"};

  Attempt second = attempt(false, request, watchdog);
  if (!request.dispute.empty()) {
    second.on(0, [&](const Device& device) {
      Execution execution(test, device);
      execution.run(false);
      if (from_dispute(test, unpack_dispute(request.dispute), execution))
        second.cell(0).status = Status::wrong;
    });
    return verdict_of(Stage::device, second.cell(0));
  }
  run_case(test, second, {});
  for (const Cell& each : second.row.cells) {
    if (each.status != Status::pass && each.status != Status::unchecked)
      return verdict_of(Stage::device, each);
  }
  if (second.row.disagree)
    return {Stage::device, Status::wrong, "disagreement", second.row.message};
  return {};
}

std::vector<Expected> Examiner::expected(const Case& test, const Request& request,
                                         Watchdog& watchdog) {
  if (!request.dispute.empty()) {
    Execution execution(test, devices_.get(0));
    execution.run(false);
    const std::optional<Expected> kept =
        from_dispute(test, unpack_dispute(request.dispute), execution);
    return kept ? std::vector{*kept} : std::vector<Expected>();
  }
  Case fitted = test;
  fit_subgroups(fitted, watchdog);
  Attempt first = attempt(true, request, watchdog);
  Attempt second = attempt(false, request, watchdog);
  const std::map<std::size_t, Outcome> right = gather_results(fitted, first);
  const std::map<std::size_t, Outcome> given = gather_results(test, second);
  if (!right.contains(0) || !given.contains(0)) return {};
  return from_reference(test, right.at(0), given.at(0));
}

}  // namespace crosskern::conformance::shrink
