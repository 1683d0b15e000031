// The layer that repeats all work on a second device, and compares what each step wrote. Every
// storage and program of the first device has a twin on the second.
#pragma once

#include "layers/layer.hpp"

namespace crosskern::detail {

class DeviceState;

class Comparison : public Layer {
 public:
  /// Narrows the first device's features and limits to what both have.
  Comparison(DeviceState& first, std::shared_ptr<DeviceState> second, CompareOptions options);

  [[nodiscard]] bool needs_each_step(std::span<const Step> /*steps*/) const override {
    return true;
  }
  [[nodiscard]] bool keeps_contents() const override { return true; }
  void begin(std::span<const Step> steps, bool step_by_step) override;
  /// After a divergence the second device takes the first one's contents, so that each fault is
  /// reported once.
  void after(const Step& step, const StepName& name) override;
  void end() override;
  void writing(const Region& target, std::span<const std::byte> data) override;
  void made(Storage& storage) override;
  void made(Program& program) override;
  void waited() override;

 private:
  std::optional<Divergence> compare(const Resource& resource, const Bound& bound);

  std::shared_ptr<DeviceState> second_;
  CompareOptions options_;
};

}  // namespace crosskern::detail
