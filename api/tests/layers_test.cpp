#include <fmt/format.h>

#include "helpers.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

using detail::Step;
using detail::StepName;

// Notes the first byte of each dispatch's first buffer, and objects to a 3.
class Watcher : public detail::Layer {
 public:
  Watcher(detail::DeviceState& device, std::vector<std::string>& seen)
      : Layer(device.queue, device.findings), seen_(seen) {}

  bool needs_each_step(std::span<const Step> /*steps*/) const override { return true; }
  void before(Step& step, const StepName& name) override {
    seen_.push_back(fmt::format("{} before {}", first_byte(step), name.text));
  }
  void after(const Step& step, const StepName& name) override {
    seen_.push_back(fmt::format("{} after", first_byte(step)));
    if (first_byte(step) == 3)
      report_in_shader(findings(), {.message = "three", .file = "a.comp", .line = 7}, name);
  }
  void end() override { seen_.emplace_back("end"); }

 private:
  int first_byte(const Step& step) const {
    return static_cast<int>(
        contents(std::get<detail::DispatchStep>(step.work).bindings[0].region)[0]);
  }
  std::vector<std::string>& seen_;
};

using Layers = ApiTest;

TEST_P(Layers, SeeEachStepsMemoryAndReportFindings) {
  std::vector<std::string> seen;
  const Device watched = open_device({.backend = GetParam()});
  detail::DeviceState& state = *detail::Handles::state(watched);
  state.layers.add(std::make_unique<Watcher>(state, seen));

  const auto kernel = watched.kernel(glsl("buffer B { uint v; }; void main() { v += 1; }"));
  const Arguments arguments = Arguments().bind("B", watched.buffer<u32>({1}));
  Commands commands = watched.commands().dispatch(kernel, Groups{}, arguments);
  commands.label("again").dispatch(kernel, Groups{}, arguments);
  EXPECT_THAT(error_of([&] { watched.submit(commands).wait(); }),
              refused(Errc::check_failed, "a.comp:7: three", "step 2 'again'"));
  EXPECT_THAT(
      seen, ElementsAre("1 before step 1", "2 after", "2 before step 2 'again'", "3 after", "end"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Layers);

}  // namespace
}  // namespace crosskern::test
