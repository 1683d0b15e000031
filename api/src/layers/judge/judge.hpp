// The layer that runs each dispatch on the reference's executor just before the device does, from
// that device's real inputs, and then holds the device's results against it.
#pragma once

#include "layers/judge/replay.hpp"
#include "layers/repeats.hpp"
#include "support/judging.hpp"
#include "support/stand_in.hpp"

namespace crosskern::detail {

struct OrderCheck {
  Dependence dependence = Dependence::unknown;
  bool holds = true;  ///< The device has what both orders have in common.
};

/// `second` ran in another order than `first`.
OrderCheck check_order(const Result& first, const Result& second, std::size_t input,
                       std::span<const std::byte> actual);

/// A dispatch that has been judged.
struct Judgement {
  std::shared_ptr<const Replay> replay;
  std::shared_ptr<const Result> result;  ///< Null if the executor did not run it.
  reference::Job job;
  std::vector<Bytes> outputs;  ///< The device's, for each input that is written.
  std::vector<std::vector<reference::Judged>> numbers;
  std::vector<OrderCheck> orders;
};

class Judge : public Layer {
 public:
  Judge(Queue& queue, Findings& findings, Repeats& repeats, const Checks& checks)
      : Layer(queue, findings), repeats_(repeats), checks_(checks) {}

  [[nodiscard]] bool needs_each_step(std::span<const Step> steps) const override;
  /// A dispatch that would hang the device gets no groups.
  void before(Step& step, const StepName& name) override;
  void after(const Step& step, const StepName& name) override;
  void writing(const Region& target, std::span<const std::byte> data) override;

  void begin_case(JudgeOptions options);
  void stand_in(std::shared_ptr<const StandIn> results) { stand_in_ = std::move(results); }
  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<Judgement>& kept() const { return kept_; }

 private:
  std::shared_ptr<const Decoded> decode(const std::shared_ptr<Program>& kernel,
                                        std::uint32_t subgroup_size);
  void replay(Replay replay);
  void try_other_widths();
  void report(const reference::Fault& fault, const reference::Program& program,
              std::string_view suffix = {});
  void note_gap(const StepName& name, const std::string& shader, const std::string& why);
  void take_results(const DispatchStep& dispatch);
  void judge_output(std::size_t index);
  void try_another_order();
  void remember();

  Repeats& repeats_;
  Checks checks_;
  std::optional<JudgeOptions> case_;
  std::shared_ptr<const StandIn> stand_in_;
  std::uint64_t budget_ = 0;  ///< What is left for this step.
  std::uint64_t step_ = 0;
  std::map<std::pair<std::shared_ptr<Program>, std::uint32_t>, std::shared_ptr<const Decoded>>
      decoded_;
  Judgement current_;
  std::vector<Finding> found_;  ///< In the current dispatch.
  Tally tally_;
  std::vector<Judgement> kept_;
};

/// The first operation whose result makes an output differ between two runs at different subgroup
/// sizes, as a fault. Nothing if their outputs agree.
std::optional<reference::Fault> find_width_dependence(const Replay& replay,
                                                      const reference::Job& job,
                                                      const Result& first, const Result& second);

}  // namespace crosskern::detail
