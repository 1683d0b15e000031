#include "subjects.hpp"

#include <fmt/format.h>

#include "conformance/kernels/checks.hpp"
#include "conformance/kernels/jobs.hpp"
#include "examples/resnet/network.hpp"
#include "support/timer.hpp"

namespace crosskern::bench {
namespace {

// As many runs in a row as the peers' CUDA graphs hold.
constexpr int runs_in_a_row = 20;

Chain our_chain(const Device& device, std::uint32_t dispatches) {
  const auto kernel = device.kernel<Increment>(Shader::from_source(increment_source));
  const auto counter = device.buffer<std::uint32_t>(1);
  Commands commands = device.commands();
  for (std::uint32_t i = 0; i < dispatches; ++i) commands.dispatch(kernel, Groups{}, {counter});
  return {[=] { device.submit(commands).wait(); }, [=] { return counter.read()[0]; }};
}

}  // namespace

Subject conv_subject(const kernels::Context& context, const kernels::Conv2dShape& shape, bool half,
                     kernels::Precision precision) {
  const auto job = conformance::conv2d_job(
      context, conformance::random_conv(shape, {.precision = precision}, half), half);
  job.run_and_check(context.device());
  return {support::Timer(context.device(), job.record, runs_in_a_row), job.plan};
}

Subject workload_subject(const Device& device, const std::string& name, WorkloadSize size) {
  for (const Workload& workload : workloads(size)) {
    if (workload.name != name) continue;
    const PreparedWorkload prepared = workload.prepare(device);
    const support::Timer timer(device, prepared.record, runs_in_a_row);
    timer();
    prepared.check();
    return {timer, prepared.plan, {{"bytes", workload.bytes}, {"flops", workload.flops}}};
  }
  throw Error(Errc::invalid_argument, "no workload is named " + name);
}

Subject resnet_subject(const kernels::Context& context, const std::filesystem::path& folder,
                       bool half, kernels::Precision precision, bool host_to_host) {
  const Device& device = context.device();
  const examples::Tensor input =
      examples::read_safetensors(folder / "input.safetensors").at("input");
  device.wait();
  const std::size_t before = device.memory_in_use();
  const examples::Network network =
      examples::build_resnet(context, examples::read_safetensors(folder / "model.safetensors"),
                             half, input.shape.at(0), precision);
  Commands commands = device.commands();
  network.record(commands);
  const auto infer = [=] {
    network.input.write(input.values);
    device.submit(commands);
    return network.read_logits();
  };
  Subject subject{.logits = infer()};
  device.wait();
  subject.facts["device_bytes"] = static_cast<double>(device.memory_in_use() - before);
  if (host_to_host) {
    subject.sample = [=] {
      return support::median_of(runs_in_a_row, [&] { return support::wall_seconds(infer); });
    };
  } else {
    subject.sample =
        support::Timer(device, network.record, input.shape[0] == 1 ? runs_in_a_row : 1);
  }
  return subject;
}

Subject chain_subject(const Device& device, std::uint32_t dispatches, bool raw) {
  const DeviceInfo& info = device.info();
  const auto make_raw = info.backend == Backend::vulkan ? raw_vulkan_chain : raw_gl_chain;
  const Chain chain = raw ? make_raw(info, dispatches) : our_chain(device, dispatches);
  return counted_subject(chain, dispatches, dispatches < 100 ? 201 : info.software ? 1 : 11);
}

Subject counted_subject(const Chain& chain, std::uint32_t dispatches, int runs) {
  return {[=] {
    const std::uint32_t before = chain.read_counter();
    const double seconds =
        support::median_of(runs, [&] { return support::wall_seconds(chain.submit_and_wait); });
    const std::uint32_t counted = chain.read_counter() - before;
    if (counted != runs * dispatches) {
      throw conformance::Mismatch(
          fmt::format("{} dispatches counted {}", runs * dispatches, counted));
    }
    return seconds;
  }};
}

}  // namespace crosskern::bench
