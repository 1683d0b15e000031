// Runs the candidates of a shrink in a worker process: on the reference first, and on a device only
// if the reference has run all of it and found nothing undefined.
#pragma once

#include <optional>
#include <string>

#include "conformance/session/session.hpp"
#include "conformance/shrink/expected.hpp"

namespace crosskern::conformance::shrink {

/// How a case ends.
struct Verdict {
  enum class Stage : std::uint8_t { reading, reference, device };

  Stage stage = Stage::device;
  Status status = Status::pass;
  std::string kind;  ///< What the failure is, without places and numbers.
  std::string message;

  [[nodiscard]] bool is_like(const Verdict& other) const {
    return stage == other.stage && status == other.status && kind == other.kind;
  }
};

class Examiner {
 public:
  /// How closely the reference looks, from the closest. A loop that goes on for long ends a try
  /// soon at first, and at last the faults that change no output pass.
  static constexpr unsigned scrutinies = 3;

  /// The targets are those on which the case fails. `file` names the candidates in messages.
  Examiner(SessionOptions options, std::string file);

  /// The text from flatten(), and if `disputed` only up to the dispute, which it then keeps.
  std::string flatten(const std::string& text, const ReadOptions& options, bool disputed);
  /// A case that only compiles this shader of the text, or nothing if there are not so many.
  std::optional<std::string> single_shader(const std::string& text, const ReadOptions& options,
                                           std::size_t index);

  /// With `last`, it goes no further than that stage.
  Verdict examine(const std::string& text, Verdict::Stage last = Verdict::Stage::device);
  /// Entries for the table `expect`.
  std::string expectations(const std::string& text);
  std::string amber(const std::string& text, const Verdict& failure);

  unsigned scrutiny = 0;
  /// Seconds for reading and for the reference.
  double patience = 0;
  /// Seconds for a device, whose fault can make a sound loop endless. 0 leaves its time-out as it
  /// is.
  double device_patience = 0;

 private:
  struct Request;

  WorkerPool::Reply call(const Request& request);
  std::string ask(const Request& request);
  std::string serve(std::string_view packed, Watchdog& watchdog);
  std::string answer(const Request& request, Watchdog& watchdog);
  Attempt attempt(bool on_reference, const Request& request, Watchdog& watchdog);
  void fit_subgroups(Case& test, Watchdog& watchdog);
  Verdict judge(Case test, const Request& request, Watchdog& watchdog);
  std::vector<Expected> expected(const Case& test, const Request& request, Watchdog& watchdog);

  std::string file_;
  std::string dispute_;  ///< Packed, or empty.
  SessionOptions options_;
  Devices devices_;
  std::vector<SessionOptions> reference_options_;  ///< By scrutiny, like the next.
  std::vector<std::unique_ptr<Devices>> references_;
  WorkerPool pool_;
};

}  // namespace crosskern::conformance::shrink
