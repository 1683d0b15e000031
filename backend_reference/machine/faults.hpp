// Undefined behaviour, and undefined values on their way to becoming it.
#pragma once

#include "backend_reference/executor.hpp"

namespace crosskern::reference {

/// Thrown to end a group early.
struct Halt {
  enum class Cause : std::uint8_t { hang, budget, memory };
  Cause cause;
};

/// A number to show in a message.
struct Shown {
  Number number;
  std::uint64_t bits = 0;
};

/// The faults of one group.
class Faults {
 public:
  using Kind = Finding::Kind;

  /// `groups` names the groups that are in memory already.
  Faults(const Program& program, const std::vector<Triple>& groups)
      : program_(program), groups_(groups) {}

  void begin_group(Triple group);
  std::vector<Fault> take() { return std::exchange(found_, {}); }

  /// Returns the doubt of a value that is undefined. That is no fault until it is used. `pattern`
  /// has a `{}` for each number, and must be a literal.
  Doubt undefined(const Op& op, Lane lane, Kind kind, const char* pattern,
                  std::initializer_list<Shown> numbers);
  /// The same for a pointer that is out of range.
  Doubt outside(const Op& op, Lane lane, std::int64_t index, std::int64_t bound,
                bool in_bytes = false);
  /// The same for a read of what was never set.
  static Doubt unset(const Op& op, Doubt doubt) {
    return (doubt & undecided) | (2 + 2 * op.index) << cause_shift;
  }

  /// Returns a doubt that means the same in every group.
  Doubt keep_for_constant(Program& program, Doubt doubt);

  /// Reports the cause of an undefined value. `use` completes "which", as in "decides a branch".
  void use(const Op& op, Lane lane, Doubt doubt, std::string_view use);
  /// Reports an access through a pointer that is out of range. `action` is as in "write to".
  void access_outside(const Op& op, Lane lane, Doubt pointer, std::string_view action,
                      bool is_harmless);
  void access_outside(const Op& op, Lane lane, Kind kind, std::string_view action, bool is_harmless,
                      std::vector<std::int64_t> index, std::vector<std::int64_t> bound,
                      bool in_bytes = false);
  /// `group` is that of the earlier access, if it is another one.
  void race(const Stamp& earlier, const Stamp& later, bool is_harmless,
            std::optional<std::uint32_t> group);
  /// Counts a fault. If it is the first of its kind here, returns it for the caller to describe.
  Fault* add(Kind kind, const Op& op, const Op* other, Lane lane, bool is_harmless = false);

 private:
  struct Cause {
    Kind kind;
    const Op* op;  ///< Null for a constant.
    Lane lane;
    const char* pattern;  ///< Null for a pointer, whose numbers are the index and the bound.
    std::array<Shown, 3> numbers;
  };

  static std::string text_of(const Cause& cause);
  static Doubt doubt_for(std::size_t cause) {
    return static_cast<Doubt>(3 + 2 * cause) << cause_shift;
  }
  [[nodiscard]] const Cause& cause_of(Doubt doubt) const {
    return causes_[((doubt >> cause_shift) - 3) / 2];
  }

  const Program& program_;
  const std::vector<Triple>& groups_;
  Triple group_{};
  std::vector<Cause> causes_;
  std::map<std::uint32_t, Doubt> last_causes_;
  std::vector<Fault> found_;
  std::map<std::tuple<Kind, const Op*, const Op*, bool>, std::size_t> index_;
};

/// Folds faults of the same kind and lines into the first.
void merge(std::vector<Fault>& all, std::vector<Fault> more);

}  // namespace crosskern::reference
