#include "transfers.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "conformance/kernels/checks.hpp"
#include "support/timer.hpp"

namespace crosskern::bench {

Subject transfer_subject(const Device& device, std::size_t bytes, bool upward, bool mapped) {
  std::vector<std::uint32_t> numbers(bytes / sizeof(std::uint32_t));
  std::iota(numbers.begin(), numbers.end(), 1);
  const auto far = device.buffer<std::uint32_t>(numbers.size());
  const auto near = device.buffer<std::uint32_t>(numbers.size(), {.mapped = true});
  const auto ordinary = std::make_shared<std::vector<std::uint32_t>>(numbers.size());
  const std::span<std::uint32_t> host = mapped ? near.mapped() : std::span(*ordinary);
  Commands copy = device.commands();
  copy.copy(upward ? near : far, upward ? far : near);
  const auto transfer = [device, far, copy, ordinary, host, upward, mapped] {
    if (mapped) {
      device.submit(copy);
    } else if (upward) {
      far.write(host);
    } else {
      far.read(host);
    }
    device.wait();
  };

  if (upward) {
    std::ranges::copy(numbers, host.begin());
  } else {
    far.write(numbers);
  }
  transfer();
  if (far.read() != numbers || !std::ranges::equal(host, numbers))
    throw conformance::Mismatch("the transfer changed the numbers");
  return {[transfer] { return support::wall_seconds(transfer); }};
}

Subject eager_subject(const Device& device, std::uint32_t calls) {
  const auto kernel = device.kernel<Increment>(Shader::from_source(increment_source));
  const auto counter = device.buffer<std::uint32_t>(1);
  const auto run_all = [=] {
    for (std::uint32_t i = 0; i < calls; ++i) device.run(kernel, Groups{}, {counter});
    device.wait();
  };
  return counted_subject({run_all, [=] { return counter.read()[0]; }}, calls, 1);
}

}  // namespace crosskern::bench
