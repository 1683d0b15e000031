// A layer watches the work that passes through a device. To add one, derive from Layer and add a
// line to the constructor of DeviceState.
//
// A list of steps runs in one of two ways:
//   as one batch:   begin
//   step by step:   begin, then for each step: before, the device runs it, after; and at last end
// It runs step by step if any layer asks for that. Layers are called in the order they were added.
#pragma once

#include <crosskern/checks.hpp>

#include "execute/queue.hpp"
#include "layers/findings.hpp"

namespace crosskern::detail {

/// A step, and how findings refer to it.
struct StepName {
  std::uint64_t number = 0;
  std::string label;
  std::string text;  ///< For messages, such as `step 3 'blur'`.
};

class Layer {
 public:
  Layer(Queue& queue, Findings& findings) : queue_(queue), findings_(findings) {}
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  /// Whether these steps must run one by one. The answer must depend only on the steps.
  [[nodiscard]] virtual bool needs_each_step(std::span<const Step> steps) const = 0;
  /// Whether other threads' lists and writes must wait while this layer watches a step. If no layer
  /// needs that, they may come between `before` and `after`, and call `begin` and `writing` at
  /// once.
  [[nodiscard]] virtual bool needs_order() const { return true; }
  /// Whether it keeps track of what memory holds, so that `writing` must get every change.
  [[nodiscard]] virtual bool keeps_contents() const { return false; }

  /// The queue has none of the steps yet. They include timestamps, which `before` does not get.
  virtual void begin(std::span<const Step> /*steps*/, bool /*step_by_step*/) {}
  /// contents() gives what the step will read.
  virtual void before(Step& /*step*/, const StepName& /*name*/) {}
  /// contents() gives what the step has written.
  virtual void after(const Step& /*step*/, const StepName& /*name*/) {}
  /// It is also called when a step has thrown.
  virtual void end() {}
  /// The host is about to write.
  virtual void writing(const Region& /*target*/, std::span<const std::byte> /*data*/) {}

  // Any thread may call the rest at any time.
  virtual void made(Storage& /*storage*/) {}
  virtual void made(Program& /*program*/) {}
  /// Memory is about to be imported, by this device or from it. Throw to refuse.
  virtual void sharing(const Storage& /*storage*/) {}
  /// A thread has waited for the device, and is about to get its failures.
  virtual void waited() {}

 protected:
  [[nodiscard]] Queue& queue() const { return queue_; }
  [[nodiscard]] Findings& findings() const { return findings_; }
  /// What a buffer's range or an image holds once all submitted work has ended.
  [[nodiscard]] Bytes contents(const Region& region) const {
    Bytes bytes(region.size);
    queue_.read(region, bytes);
    return bytes;
  }

 private:
  Queue& queue_;
  Findings& findings_;
};

/// Reports a finding in a shader's code. Its `message` says only what went wrong: this adds the
/// place, the invocation, the step and the count.
void report_in_shader(Findings& findings, Finding finding, const StepName& step);

/// The layers of one device.
class Layers {
 public:
  explicit Layers(Queue& queue) : queue_(queue) {}

  /// It must come before anything is made on the device.
  void add(std::unique_ptr<Layer> layer) { layers_.push_back(std::move(layer)); }

  /// Calls `visit` with each layer.
  template <class Visit>
  void each(const Visit& visit) const {
    for (const auto& layer : layers_) visit(*layer);
  }
  [[nodiscard]] bool need_each_step(std::span<const Step> steps) const;
  [[nodiscard]] bool need_order() const;
  [[nodiscard]] bool keep_contents() const;

  /// Runs one step to its end, between `before` and `after`. Returns its time on the GPU if
  /// `timed`.
  double run(Step step, const StepName& name, bool timed);

 private:
  Queue& queue_;
  std::vector<std::unique_ptr<Layer>> layers_;
};

}  // namespace crosskern::detail
